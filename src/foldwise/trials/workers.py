"""Hand jobs to workers and gather their outcomes, on this machine or on a cluster."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import loky
from threadpoolctl import threadpool_limits

from foldwise.data.room import WORKER
from foldwise.errors import FoldwiseError
from foldwise.extras import needs_extra
from foldwise.trials.job import POLL_SECONDS, Broken, Deadline, Done, Executor, Job, Worker, attempt
from foldwise.trials.processes import Processes, dismiss_workers, may_start_processes

__all__ = ["Deadline", "Done", "Job", "Workers", "dismiss_workers"]

_OUT_OF_TIME = "it ran out of time"
_OUT_OF_MEMORY = "it needed more memory than --memory leaves it"


@dataclass(eq=False)
class _Turn:
    job: Job
    tries: int = 0
    started: float = 0.0


class Workers:
    """Up to `count` jobs at once. Inside a worker, or where no process may be started, jobs run in place.

    They do so `in_place` too, and may then use all the threads they like. With a `cluster`, which is an
    address or a Dask client, they run there, and `count` changes as its workers come and go.
    This machine runs no more than `most` at once, and keeps them within `room` together.
    """

    def __init__(
        self, count: int | None = None, in_place: bool = False, cluster: Any = None, most: int | None = None
    ) -> None:
        if count is not None and count != -1 and count < 1:
            raise FoldwiseError(f"--jobs must be at least 1, not {count}.")
        count, self._nested = None if count == -1 else count, not may_start_processes()
        self._in_place = cluster is None and (in_place or self._nested)
        #: The threads that the coordinator's own work may use.
        self.threads = 1 if self._in_place else count or loky.cpu_count()
        self._executor: Executor = Processes(min(self.threads, most or self.threads))
        self.local = cluster is None and not self._in_place
        #: The bytes that running jobs may use, beyond their libraries.
        self.room = math.inf
        if cluster is not None:
            self._executor, self.threads = _cluster(cluster, count), min(self.threads, loky.cpu_count())
        self._waiting: deque[_Turn] = deque()
        self._busy: dict[Worker, _Turn] = {}
        self._done: list[Done] = []

    def __enter__(self) -> Self:
        if not self._in_place:
            self._executor.open()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.abandon()
        finally:
            self._executor.close()

    @property
    def count(self) -> int:
        return self._executor.count

    @property
    def running(self) -> int:
        return len(self._waiting) + len(self._busy) + len(self._done)

    @property
    def free(self) -> bool:
        return self.running < self.count and not (self._waiting and self._lacks_room(self._waiting[0].job))

    def ready(self) -> float:
        """Wait for a cluster's first workers. It gives the seconds that no budget is to be charged for."""
        return self._executor.ready()

    def busy(self, worker: object) -> bool:
        return worker in self._busy

    def submit(self, job: Job) -> None:
        if self._in_place:
            started = time.time()
            with threadpool_limits(1) if self._nested else nullcontext():
                ending = attempt(job.function, job.shared, job.arguments)
            self._done.append(Done(job.key, time.time() - started, *ending))
        else:
            self.ready()
            self._waiting.append(_Turn(job))
            self._hand_out()

    def collect(self) -> list[Done]:
        """The jobs that have ended, after waiting a moment for one."""
        if not self._done:
            if self._waiting and not self._busy:
                time.sleep(POLL_SECONDS)
            wait([worker.future for worker in self._busy], POLL_SECONDS, FIRST_COMPLETED)
            try:
                self._look()
            except FoldwiseError:
                if not self._done:  # what has finished is handed over first
                    raise
        done, self._done = self._done, []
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
        self._waiting.clear()
        self._done.clear()
        for worker in list(self._busy):
            self._release(worker, stop=True)

    def _look(self) -> None:
        for worker, turn in list(self._busy.items()):
            job, now = turn.job, time.time()
            try:
                if ending := worker.ending():
                    self._done.append(Done(job.key, now - turn.started, *ending, worker))
                    self._release(worker, stop=False)
                elif now > min(job.kill_at, turn.started + job.kill_after):
                    raise Broken(_OUT_OF_TIME)
            except Broken as broken:
                self._executor.check()
                self._release(worker, stop=True)
                if broken.lost and turn.tries < self._executor.tries:
                    self._waiting.appendleft(turn)
                else:
                    self._done.append(Done(job.key, now - turn.started, error=str(broken)))
        self._executor.check()
        self._keep_within_room()
        for turn in [turn for turn in self._waiting if time.time() > turn.job.kill_at]:
            self._waiting.remove(turn)
            self._done.append(Done(turn.job.key, 0.0, error=_OUT_OF_TIME))
        self._hand_out()

    def _keep_within_room(self) -> None:
        """Stop the job that is furthest over its estimate. It has one more try, alone in a new process."""
        if sum(worker.memory - WORKER for worker in self._busy) > self.room:
            worker, turn = max(self._busy.items(), key=lambda busy: busy[0].memory - busy[1].job.memory)
            self._release(worker, stop=True)
            if turn.job.memory < math.inf:
                self._waiting.appendleft(_Turn(replace(turn.job, memory=math.inf)))
            else:
                self._done.append(Done(turn.job.key, time.time() - turn.started, error=_OUT_OF_MEMORY))

    def _lacks_room(self, job: Job) -> bool:
        needs = [turn.job.memory for turn in self._busy.values()]
        return self.local and bool(needs) and sum(needs) + job.memory > self.room

    def _hand_out(self) -> None:
        while self._waiting and not self._lacks_room(job := self._waiting[0].job):
            if job.memory == math.inf and isinstance(self._executor, Processes):
                self._executor.renew()
            if not (worker := self._executor.take(job.home)):
                return
            self._busy[worker] = turn = self._waiting.popleft()
            turn.tries, turn.started = turn.tries + 1, time.time()
            worker.start(turn.job)

    def _release(self, worker: Worker, stop: bool) -> None:
        del self._busy[worker]
        if stop:
            worker.stop()
        self._executor.give_back(worker)


def _cluster(given: Any, most: int | None) -> Executor:
    if lacking := needs_extra("distributed", "cluster"):
        raise FoldwiseError(lacking)
    from foldwise.trials.cluster import Cluster

    return Cluster(given, most)
