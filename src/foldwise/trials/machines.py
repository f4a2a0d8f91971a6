"""A Dask worker as the coordinator sees it. Coroutines here run on the client's own event loop."""

import asyncio
import hashlib
import math
import pickle
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any
from weakref import WeakValueDictionary

import dask.config
from distributed import Client, KilledWorker

from foldwise.trials.job import Broken, ClusterLost, Ending, Job, attempt, describe
from foldwise.trials.outpost import Report
from foldwise.trials.parcel import call_of, pieces_of

# The workers hold this many of the things that jobs share, such as the tables of a benchmark.
_MOST_PARCELS = 4
_MACHINE_LOST = "its machine was lost"


def in_background(client: Client, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
    return asyncio.run_coroutine_threadsafe(coroutine, client.loop.asyncio_loop)  # type: ignore[union-attr]


def lost(address: str) -> ClusterLost:
    return ClusterLost(
        f"lost the Dask scheduler at {address}. A run folder keeps all that had finished: "
        "once the cluster is back, or without it, the same command carries on."
    )


class _Piece:
    """Bytes that leave this machine once. Workers get them from one another, and Dask frees them after."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._source: Any = None
        self._copies: dict[Machine, Any] = {}

    def on(self, machine: "Machine") -> Any:
        """Dask would drop a mere replica between jobs, so each machine has the bytes under its own key."""
        if self._source is None:
            # As a task and not scattered, they outlive the first worker to hold them.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                self._source = machine.submit("table", bytes, self._data, allow_other_workers=True)
            self._data = b""
        if machine not in self._copies:
            self._copies[machine] = machine.submit("copy", bytes, self._source)
        return self._copies[machine]


class Parcels:
    """The latest things that jobs have shared, each as a name and pieces."""

    def __init__(self) -> None:
        self._latest: OrderedDict[int, tuple[Any, str, list[_Piece]]] = OrderedDict()
        self._pieces: WeakValueDictionary[bytes, _Piece] = WeakValueDictionary()

    def of(self, shared: Any) -> tuple[str, list[_Piece]]:
        if id(shared) not in self._latest:
            self._latest[id(shared)] = shared, uuid.uuid4().hex, list(map(self._piece, pieces_of(shared)))
        self._latest.move_to_end(id(shared))
        if len(self._latest) > _MOST_PARCELS:
            self._latest.popitem(last=False)
        return self._latest[id(shared)][1:]

    def clear(self) -> None:
        self._latest.clear()

    def _piece(self, data: bytes | memoryview) -> _Piece:
        digest = hashlib.sha256(data).digest()
        return self._pieces.get(digest) or self._pieces.setdefault(digest, _Piece(bytes(data)))


class Machine:
    """It has a seat for each thread once it is ready, or else a `fault`. Its clock is `ahead` of ours."""

    def __init__(self, client: Client, address: str, scheduler: str) -> None:
        self.client, self.address, self.scheduler = client, address, scheduler
        self.seats: list[Seat] = []
        self.fault: str | None = None
        self.gone, self.ahead, self.compiling = False, -math.inf, 0.0

    def submit(self, kind: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        key = f"foldwise-{kind}-{uuid.uuid4().hex}"
        return self.client.submit(function, *arguments, key=key, workers=[self.address], **options)

    async def ask(self, name: str, *arguments: Any) -> Report:
        """Call a function of `outpost`. It goes by name, so that the scheduler need not have foldwise."""

        def call(name: str, *arguments: Any) -> Any:
            import importlib

            return getattr(importlib.import_module("foldwise.trials.outpost"), name)(*arguments)

        task = self.submit(name, call, name, *arguments)
        try:
            report: Report = await task
        except KilledWorker:
            return None, _MACHINE_LOST, True, -math.inf
        finally:
            task.release()
        # The report took time to arrive, so this errs low, and deadlines err early.
        self.ahead = max(self.ahead, report[3] - time.time())
        return report


class Seat:
    """One process on a machine."""

    memory = 0.0

    def __init__(self, machine: Machine, number: int, parcels: Parcels) -> None:
        self._machine, self._number, self._parcels = machine, number, parcels
        self.future: Future[Any] = Future()

    def start(self, job: Job) -> None:
        try:
            packed = *self._parcels.of(job.shared), call_of(job, self._machine.ahead)
        except Exception as error:
            self.future = Future()
            self.future.set_result((None, f"it could not be sent to a worker ({describe(error)})", False, 0))
        else:
            self.future = in_background(self._machine.client, self._work(*packed, job.may_idle))

    async def _work(self, name: str, pieces: list[_Piece], call: bytes, may_idle: bool) -> Report:
        held = [piece.on(self._machine) for piece in pieces]
        return await self._machine.ask("work", self._number, name, call, may_idle, *held)

    def ending(self) -> Ending | None:
        if not self.future.done():
            if self._machine.gone:
                raise Broken(_MACHINE_LOST, lost=True)
            return None
        try:
            value, error, process_lost, _ = self.future.result()
        except Exception as failure:  # Dask's own, since a job's come back as text
            raise lost(self._machine.scheduler) from failure
        if process_lost:
            raise Broken(str(error), lost=True)
        return (None, error) if error else attempt(pickle.loads, value, ())

    def stop(self) -> None:
        self.future.cancel()
