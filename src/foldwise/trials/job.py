"""A piece of work, and what an executor must offer to have it done."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from foldwise.errors import FoldwiseError

POLL_SECONDS = 0.1

#: What a job gave, and why it failed if it did.
Ending = tuple[Any, str | None]


class Deadline(float):
    """A `time.time()` among a job's arguments. Another machine is given it by its own clock."""


@dataclass(frozen=True, eq=False)
class Job:
    """`function(shared, *arguments)`.

    A worker is sent `shared` once, and is stopped at the time `kill_at`, or `kill_after` seconds into the
    job. The job goes to its `home`, the worker of an earlier job, if that is idle. One that `may_idle` is
    never taken to have hung. It waits until there is room for its `memory`, an estimate in bytes.
    """

    key: Any
    function: Callable[..., Any]
    shared: Any
    arguments: tuple[Any, ...] = ()
    kill_at: float = math.inf
    home: object = None
    may_idle: bool = False
    kill_after: float = math.inf
    memory: float = 0.0


@dataclass(frozen=True, eq=False)
class Done:
    key: Any
    seconds: float
    value: Any = None
    error: str | None = None
    worker: object = None


class Broken(Exception):
    """A worker must be stopped. If it was `lost`, its job may not be to blame."""

    def __init__(self, reason: str, lost: bool = False) -> None:
        super().__init__(reason)
        self.lost = lost


class ClusterLost(FoldwiseError):
    """No more jobs can be run. Those in progress have not failed, and nothing is recorded of them."""


class Worker(Protocol):
    """Does one job at a time. Its `future` is done when there is news of that job.

    `memory` is the bytes of this machine that its process was last seen to hold.
    """

    future: Future[Any]
    memory: float

    def start(self, job: Job) -> None: ...

    def ending(self) -> Ending | None:
        """None while the job goes on. It may raise `Broken`."""

    def stop(self) -> None: ...


class Executor(Protocol):
    """Where workers come from. A job whose worker is lost has `tries` in all."""

    tries: int

    @property
    def count(self) -> int: ...

    def open(self) -> None: ...

    def ready(self) -> float:
        """Wait until there are workers, and give the seconds that no budget should be charged for."""

    def take(self, home: object) -> Worker | None:
        """An idle worker, `home` if possible."""

    def give_back(self, worker: Any) -> None: ...

    def check(self) -> None:
        """Raises `ClusterLost` if waiting is of no use."""

    def close(self) -> None: ...


def attempt(function: Callable[..., Any], shared: Any, arguments: tuple[Any, ...]) -> Ending:
    try:
        return function(shared, *arguments), None
    except Exception as error:
        return None, describe(error)


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "it ran out of memory"
    return str(error) if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}"
