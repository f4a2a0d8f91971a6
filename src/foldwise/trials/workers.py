"""Worker processes, each on its own, so that a crash or a hang costs only the job it was doing."""

import atexit
import importlib
import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Self

import loky
import psutil
from threadpoolctl import threadpool_limits

from foldwise.errors import FoldwiseError

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)
# loky would take a worker that holds a large table for a leaking one, and replace it behind our back.
_ENVIRONMENT = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
_POLL_SECONDS = 0.1
# A job whose process uses no processor time for this long has hung, whether or not it has a deadline.
STALL_SECONDS = 60.0
# Idle workers stay this long, so that a series of fits pays for their start once.
_LINGER_SECONDS = 15.0


@dataclass(frozen=True, eq=False)
class Job:
    """`function(shared, *arguments)`.

    A worker is sent `shared` once, and is stopped at the time `kill_at`. The job goes to its `home`, the
    worker of an earlier job, if that is idle. One that `may_idle` is never taken to have hung.
    """

    key: Any
    function: Callable[..., Any]
    shared: Any
    arguments: tuple[Any, ...] = ()
    kill_at: float = math.inf
    home: object = None
    may_idle: bool = False


@dataclass(frozen=True, eq=False)
class Done:
    key: Any
    seconds: float
    value: Any = None
    error: str | None = None
    worker: object = None


class _Worker:
    def __init__(self) -> None:
        self.executor = loky.ProcessPoolExecutor(
            1, initializer=_enlist, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        self.pid: Future[int] = self.executor.submit(_warm_up)
        self.owner, self.shared = os.getpid(), None

    def start(self, job: Job) -> None:
        fresh, self.shared = job.shared is not self.shared, job.shared
        self.job, self.started = job, time.time()
        self.polled, self.still, self.cpu = self.started, 0.0, 0.0
        try:
            self.future = self.executor.submit(
                _call, job.function, (job.shared,) if fresh else (), job.arguments
            )
        except BrokenExecutor as error:
            self.future = Future()
            self.future.set_exception(error)

    def outcome(self) -> Done | None:
        now = time.time()
        if self.future.done():
            try:
                value, error = self.future.result()
                return Done(self.job.key, now - self.started, value, error, self)
            except BrokenExecutor:
                error = "its worker crashed or ran out of memory"
            except Exception as failure:
                error = _describe(failure)
        elif now > self.job.kill_at:
            error = "it ran out of time"
        elif not self.job.may_idle and self._stalled(now):
            error = "it stopped making progress"
        else:
            return None
        self.stop()
        return Done(self.job.key, now - self.started, error=error)

    def _stalled(self, now: float) -> bool:
        """Only watched time counts, so that a laptop's sleep or Ctrl-Z is not taken for a hang."""
        watched, self.polled = min(now - self.polled, 10 * _POLL_SECONDS), now
        if not self.pid.done() or self.pid.exception():
            return False
        self.still += watched
        with suppress(psutil.Error):
            cpu = sum(psutil.Process(self.pid.result()).cpu_times()[:2])
            if cpu > self.cpu + STALL_SECONDS / 100:
                self.still, self.cpu = 0.0, cpu
        return self.still > STALL_SECONDS

    def stop(self) -> None:
        self.owner = 0
        self.executor.shutdown(kill_workers=True)


_lingering: list[tuple[_Worker, threading.Timer]] = []
_lingering_lock = threading.Lock()
_is_worker = False
_shared: Any = None


class Workers:
    """Up to `count` jobs at once. Inside a worker, or where no process may be started, jobs run in place.

    They do so `in_place` too, and may then use all the threads they like.
    """

    def __init__(self, count: int | None = None, in_place: bool = False) -> None:
        if count is not None and count != -1 and count < 1:
            raise FoldwiseError(f"--jobs must be at least 1, not {count}.")
        self._nested = _is_worker or multiprocessing.current_process().daemon
        self._in_place = in_place or self._nested
        self.count = 1 if self._in_place else loky.cpu_count() if count is None or count == -1 else count
        self._idle: list[_Worker] = []
        self._busy: list[_Worker] = []
        self._done: list[Done] = []

    def __enter__(self) -> Self:
        """Start the processes now, so that they load their libraries while the table is read."""
        self._idle = [] if self._in_place else [_hire() for _ in range(self.count)]
        return self

    def __exit__(self, *exception: object) -> None:
        self.abandon()
        for worker in self._idle:
            _linger(worker)
        self._idle = []

    @property
    def running(self) -> int:
        return len(self._busy) + len(self._done)

    @property
    def free(self) -> bool:
        return self.running < self.count

    def busy(self, worker: object) -> bool:
        return worker in self._busy

    def submit(self, job: Job) -> None:
        if self._in_place:
            started = time.time()
            with threadpool_limits(1) if self._nested else nullcontext():
                outcome = _attempt(job.function, job.shared, job.arguments)
            self._done.append(Done(job.key, time.time() - started, *outcome))
            return
        self._idle.sort(key=lambda worker: worker is job.home)
        self._busy.append(self._idle.pop() if self._idle else _hire())
        self._busy[-1].start(job)

    def collect(self) -> list[Done]:
        """The jobs that have ended, after waiting a moment for one."""
        done, self._done = self._done, []
        wait([worker.future for worker in self._busy], _POLL_SECONDS, FIRST_COMPLETED)
        for worker in list(self._busy):
            if outcome := worker.outcome():
                done.append(outcome)
                self._busy.remove(worker)
                if worker.owner:
                    self._idle.append(worker)
        return done

    def run(self, jobs: Iterable[Job]) -> Iterator[Done]:
        """Do all the jobs, and give each outcome as it comes."""
        for job in jobs:
            while not self.free:
                yield from self.collect()
            self.submit(job)
        while self.running:
            yield from self.collect()

    def abandon(self) -> None:
        """Stop the jobs in progress."""
        while self._busy:
            self._busy.pop().stop()


def dismiss_workers(only: _Worker | None = None) -> None:
    """Stop the workers that linger after a run."""
    with _lingering_lock:
        leaving = [entry for entry in _lingering if only in (None, entry[0])]
        _lingering[:] = [entry for entry in _lingering if entry not in leaving]
    for worker, timer in leaving:
        timer.cancel()
        if worker.owner == os.getpid():
            worker.stop()


def _hire() -> _Worker:
    with _lingering_lock:
        while _lingering:
            worker, timer = _lingering.pop()
            timer.cancel()
            with suppress(RuntimeError):  # it died while idle
                if worker.owner == os.getpid():
                    worker.executor.submit(int)
                    return worker
    return _Worker()


def _linger(worker: _Worker) -> None:
    worker.shared = None
    timer = threading.Timer(_LINGER_SECONDS, dismiss_workers, (worker,))
    timer.daemon = True
    with _lingering_lock:
        _lingering.append((worker, timer))
    timer.start()


def _enlist(parent: int) -> None:
    """Leave Ctrl-C to the parent, and die with it."""
    global _is_worker
    _is_worker = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The user's script waits for this process to end, and unloading its libraries takes half a second.
    atexit.register(os._exit, 0)

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _warm_up() -> int:
    for module in ("foldwise.trials.train", "lightgbm"):
        with suppress(ImportError, OSError):
            importlib.import_module(module)
    return os.getpid()


def _call(
    function: Callable[..., Any], fresh: tuple[Any, ...], arguments: tuple[Any, ...]
) -> tuple[Any, str | None]:
    global _shared
    if fresh:
        (_shared,) = fresh
    return _attempt(function, _shared, arguments)


def _attempt(function: Callable[..., Any], shared: Any, arguments: tuple[Any, ...]) -> tuple[Any, str | None]:
    try:
        return function(shared, *arguments), None
    except Exception as error:
        return None, _describe(error)


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    return str(error) if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}"
