"""Worker processes, each on its own, so that a crash or a hang costs only the job it was doing."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

import loky
import psutil

from foldwise.trials.job import POLL_SECONDS, Broken, Ending, Job, attempt, describe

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
# A job whose process uses no processor time for this long has hung, whether or not it has a deadline.
STALL_SECONDS = 60.0
# Idle workers stay this long, so that a series of fits pays for their start once.
_LINGER_SECONDS = 15.0


class Process:
    def __init__(self) -> None:
        self.executor = loky.ProcessPoolExecutor(
            1, initializer=_enlist, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        self.pid: Future[int] = self.executor.submit(_warm_up)
        self.owner, self.shared = os.getpid(), None

    def start(self, job: Job) -> None:
        fresh, self.shared = job.shared is not self.shared, job.shared
        self.may_idle = job.may_idle
        self.polled, self.still, self.cpu, self.memory = time.time(), 0.0, 0.0, 0.0
        try:
            self.future: Future[Ending] = self.executor.submit(
                _call, job.function, (job.shared,) if fresh else (), job.arguments
            )
        except BrokenExecutor as error:
            self.future = Future()
            self.future.set_exception(error)

    def ending(self) -> Ending | None:
        if self.future.done():
            try:
                return self.future.result()
            except BrokenExecutor:
                raise Broken("its worker crashed or ran out of memory", lost=True) from None
            except Exception as failure:
                raise Broken(describe(failure)) from failure
        if not self.may_idle and self._stalled(time.time()):
            raise Broken("it stopped making progress")
        return None

    def _stalled(self, now: float) -> bool:
        """Only watched time counts, so that a laptop's sleep or Ctrl-Z is not taken for a hang."""
        watched, self.polled = min(now - self.polled, 10 * POLL_SECONDS), now
        if not self.pid.done() or self.pid.exception():
            return False
        self.still += watched
        with suppress(psutil.Error):
            process = psutil.Process(self.pid.result())
            cpu, self.memory = sum(process.cpu_times()[:2]), process.memory_info().rss
            if cpu > self.cpu + STALL_SECONDS / 100:
                self.still, self.cpu = 0.0, cpu
        return self.still > STALL_SECONDS

    @property
    def alive(self) -> bool:
        """One may die while idle, and a forked child has no use of its parent's."""
        with suppress(RuntimeError):
            return self.owner == os.getpid() and bool(self.executor.submit(int))
        return False

    def stop(self) -> None:
        self.owner, feeder = 0, getattr(self.executor._call_queue, "_thread", None)
        self.executor.shutdown(kill_workers=True)
        if feeder:
            # It frees the queue's semaphores. An exit in the midst of that ends in a warning of a leak.
            feeder.join(0.2)


_lingering: list[tuple[Process, threading.Timer]] = []
_lingering_lock = threading.Lock()
_is_worker = False
_shared: Any = None


class Processes:
    """The executor of this machine."""

    tries = 1

    def __init__(self, count: int) -> None:
        self.count = count
        self._idle: list[Process] = []

    def open(self) -> None:
        """Start the processes now, so that they load their libraries while the table is read."""
        self._idle = [_hire() for _ in range(self.count)]

    def ready(self) -> float:
        return 0.0

    def take(self, home: object) -> Process:
        self._idle.sort(key=lambda worker: worker is home)
        return self._idle.pop() if self._idle else _hire()

    def give_back(self, worker: Process) -> None:
        if worker.owner:
            self._idle.append(worker)

    def renew(self) -> None:
        """Stop the idle processes, and so free whatever earlier jobs left in them."""
        while self._idle:
            self._idle.pop().stop()

    def check(self) -> None:
        """A process that is lost is replaced."""

    def close(self) -> None:
        while self._idle:
            _linger(self._idle.pop())


def may_start_processes() -> bool:
    return not (_is_worker or multiprocessing.current_process().daemon)


def dismiss_workers(only: Process | None = None) -> None:
    """Stop the workers that linger after a run."""
    with _lingering_lock:
        leaving = [entry for entry in _lingering if only in (None, entry[0])]
        _lingering[:] = [entry for entry in _lingering if entry not in leaving]
    for worker, timer in leaving:
        timer.cancel()
        if worker.owner == os.getpid():
            worker.stop()


def _hire() -> Process:
    with _lingering_lock:
        while _lingering:
            worker, timer = _lingering.pop()
            timer.cancel()
            if worker.alive:
                return worker
    return Process()


def _linger(worker: Process) -> None:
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
    gc.disable()  # it would walk the libraries again and again as they load
    for module in ("foldwise.trials.train", "lightgbm"):
        with suppress(ImportError, OSError):
            importlib.import_module(module)
    gc.freeze()
    gc.enable()
    return os.getpid()


def _call(function: Callable[..., Any], fresh: tuple[Any, ...], arguments: tuple[Any, ...]) -> Ending:
    global _shared
    if fresh:
        (_shared,) = fresh
    return attempt(function, _shared, arguments)
