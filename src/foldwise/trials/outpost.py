"""What runs inside a Dask worker. Each of its threads watches one process, which does the jobs.

A thread could not be stopped, and would share its crashes and its interpreter's lock with Dask.
"""

import multiprocessing
import threading
import time
from concurrent.futures import wait
from typing import Any

from foldwise.trials.job import POLL_SECONDS, Broken, Job, describe
from foldwise.trials.parcel import Parcel, answer
from foldwise.trials.processes import Process

# An idle process keeps its table and its paused trainings this long.
_LINGER_SECONDS = 60.0

#: What a job gave, why it failed, whether its process was lost, and this machine's time.
Report = tuple[Any, str | None, bool, float]

_resting: dict[int, tuple[Process, threading.Timer]] = {}
_lock = threading.Lock()


def get_ready(seats: int) -> Report:
    """Start a process for each seat. It gives the seconds spent compiling kernels."""
    for seat in range(seats):
        _rest(seat, _wake(seat))
    return _watch(0, _wake(0), Job(0, _compile, None, may_idle=True))


def work(seat: int, name: str, call: bytes, may_idle: bool, *pieces: bytes) -> Report:
    process = _wake(seat)
    held: Any = process.shared
    parcel = held if held and held.name == name else Parcel(name, pieces)
    return _watch(seat, process, Job(seat, answer, parcel, (call,), may_idle=may_idle))


def _watch(seat: int, process: Process, job: Job) -> Report:
    try:
        process.start(job)
        while (ending := process.ending()) is None:
            if not _wanted():
                raise Broken("its Dask worker was closed", lost=True)
            wait([process.future], POLL_SECONDS)
    except Exception as error:
        process.stop()
        reason, lost = (str(error), error.lost) if isinstance(error, Broken) else (describe(error), True)
        return None, reason, lost, time.time()
    _rest(seat, process)
    return *ending, False, time.time()


def _wanted() -> bool:
    """Dask cancels a task whose coordinator has given it up, or has died, but cannot stop its thread."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is not None and task.state != "cancelled" and worker.status.name not in ("closing", "closed")


def _compile(_: None) -> float:
    from foldwise.kernels import compile_kernels

    return compile_kernels()


def _wake(seat: int) -> Process:
    with _lock:
        process, timer = _resting.pop(seat, (None, None))
    if timer:
        timer.cancel()
    if process and process.alive:
        return process
    # Python denies children to a daemon, such as Dask's nanny starts, lest they outlive it. Ours cannot.
    multiprocessing.current_process().daemon = False
    return Process()


def _rest(seat: int, process: Process) -> None:
    timer = threading.Timer(_LINGER_SECONDS, _dismiss, (seat, process))
    timer.daemon = True
    with _lock:
        vacant = _resting.setdefault(seat, (process, timer))[0] is process
    timer.start() if vacant else process.stop()  # another run may be using the same seat


def _dismiss(seat: int, process: Process) -> None:
    with _lock:
        if seat not in _resting or _resting[seat][0] is not process:
            return
        del _resting[seat]
    process.stop()
