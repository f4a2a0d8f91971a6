"""The executor of a Dask cluster, whose workers may come and go."""

import asyncio
import logging
import math
import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client

from foldwise.errors import FoldwiseError
from foldwise.trials.job import ClusterLost, describe
from foldwise.trials.machines import Machine, Parcels, Seat, in_background, lost
from foldwise.trials.parcel import own_code_by_value

_CONNECT_SECONDS = 3
_ROLL_CALL_SECONDS = 0.5
# How long to bear a cluster without workers, or a scheduler that does not answer.
PATIENCE_SECONDS = 120.0
# At the start, the first machine to be ready waits this long for the others.
_STRAGGLER_SECONDS = 2.0
_SILENT_SECONDS = 8.0


class Cluster:
    """`given` is a scheduler's address, or a client, which is left open. At `most` so many jobs run."""

    tries = 3

    def __init__(self, given: Any, most: int | None) -> None:
        if isinstance(given, Client):
            if given.asynchronous or given.status != "running" or given.scheduler is None:
                raise FoldwiseError("the Dask client is closed or asynchronous. Give an ordinary, open one.")
            self._address = str(given.scheduler.address)
        elif isinstance(given, str) and given.strip():
            self._address = given.strip()
        else:
            raise FoldwiseError(
                f"--cluster is a scheduler's address, as tcp://HOST:8786, or a Dask Client, not {given!r}."
            )
        self._given, self._most = given, most or sys.maxsize
        self._machines: dict[str, Machine] = {}
        self._seats: list[Seat] = []
        self._taken: set[Seat] = set()
        self._parcels, self._closing = Parcels(), ExitStack()
        self._ready = False

    @property
    def count(self) -> int:
        """Never zero, so that a job can wait for a worker to join."""
        return min(max(len(self._seats), 1), self._most)

    def open(self) -> None:
        """The machines start their processes while the table is read."""
        stack = self._closing
        self._client = self._given if isinstance(self._given, Client) else self._connect()
        stack.enter_context(own_code_by_value())
        stack.callback(self._parcels.clear)
        self._heard = self._manned = time.monotonic()
        self._watching = in_background(self._client, self._watch())
        stack.callback(self._watching.cancel)

    def ready(self) -> float:
        """The wait for a first worker to join, and for its first-ever compilation, is not charged."""
        if self._ready:
            return 0.0
        started, until, waited, said = time.monotonic(), math.inf, 0.0, False
        while time.monotonic() < until:
            self.check()
            if self._seats:
                if all(each.seats or each.fault for each in self._machines.values()):
                    break
                until = min(until, time.monotonic() + _STRAGGLER_SECONDS)
            elif self._heard > self._manned:
                waited = time.monotonic() - started
            if not said and (said := bool(waited) or time.monotonic() > started + _SILENT_SECONDS):
                print(f"Waiting for a worker of {self._address} to be ready.", file=sys.stderr)
            time.sleep(0.01)
        self._ready = True
        compiling = min((each.compiling for each in self._machines.values() if each.seats), default=0.0)
        return min(waited + compiling, time.monotonic() - started)

    def take(self, home: object) -> Seat | None:
        idle = [seat for seat in self._seats if seat not in self._taken]
        if not idle or len(self._taken) >= self._most or self._client.status != "running":
            return None
        self._taken.add(seat := next((each for each in idle if each is home), idle[0]))
        return seat

    def give_back(self, worker: Seat) -> None:
        self._taken.discard(worker)

    def check(self) -> None:
        now, machines = time.monotonic(), list(self._machines.values())
        if self._client.status != "running" or self._watching.done() or now > self._heard + PATIENCE_SECONDS:
            raise lost(self._address)
        if machines and all(machine.fault for machine in machines):
            raise ClusterLost(
                f"no worker of {self._address} can be used: at {machines[0].address}, {machines[0].fault}. "
                "Install the same Python and foldwise on every machine."
            )
        if self._heard > self._manned + PATIENCE_SECONDS:
            raise ClusterLost(
                f"the Dask scheduler at {self._address} has had no worker for {PATIENCE_SECONDS:.0f} s. "
                f"Start one with `dask worker {self._address}`, and repeat the command."
            )

    def close(self) -> None:
        self._closing.close()

    def _connect(self) -> Client:
        client = Client.__new__(Client)
        try:
            Client.__init__(client, self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            client.status = "closed"  # or Dask's finaliser would hang on the half-made client
            if isinstance(error, OSError):
                raise FoldwiseError(
                    f"no Dask scheduler answers at {self._address}. Check the address and any TLS settings, "
                    "or start one with `dask scheduler`."
                ) from error
            raise FoldwiseError(
                f"could not connect to {self._address} ({describe(error).rstrip('.')}). "
                "Give an address such as tcp://HOST:8786, or tls://HOST:8786 with Dask's TLS settings."
            ) from error
        self._closing.callback(_disconnect, client)
        return client

    async def _watch(self) -> None:
        """Greet the workers that have joined, and mark those that have gone."""
        greetings: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                present, machines = await self._client.nthreads(), dict(self._machines)
                for address in machines.keys() - present.keys():
                    greetings.pop(address).cancel()
                    machines.pop(address).gone = True
                for address in present.keys() - machines.keys():
                    machines[address] = Machine(self._client, address, self._address)
                    greetings[address] = asyncio.create_task(self._greet(machines[address], present[address]))
                self._machines, now = machines, time.monotonic()
                self._manned = now if present else self._manned
                self._heard = now
                self._count_seats()
                await asyncio.sleep(_ROLL_CALL_SECONDS)
        finally:
            for greeting in greetings.values():
                greeting.cancel()

    async def _greet(self, machine: Machine, threads: int) -> None:
        def software() -> str:
            import platform
            from importlib.metadata import version

            return f"foldwise {version('foldwise')} on Python {'.'.join(platform.python_version_tuple()[:2])}"

        seats = min(threads, self._most)
        try:
            if (theirs := await machine.submit("version", software)) != (ours := software()):
                machine.fault = f"it has {theirs}, and this machine has {ours}"
            else:
                machine.compiling, machine.fault, *_ = await machine.ask("get_ready", seats)
        except Exception as error:
            machine.fault = describe(error)
        if not machine.fault:
            machine.seats = [Seat(machine, number, self._parcels) for number in range(seats)]
            self._count_seats()
        elif len(self._machines) > 1:
            print(f"Not using the worker at {machine.address}: {machine.fault}.", file=sys.stderr)

    def _count_seats(self) -> None:
        self._seats = [seat for machine in self._machines.values() for seat in machine.seats]


def _disconnect(client: Client) -> None:
    """If the scheduler is gone, Dask would log its attempts to reach it again as tracebacks."""
    logger = logging.getLogger("distributed.client")
    before, logger.disabled = logger.disabled, True
    with suppress(Exception):
        client.close(timeout=_CONNECT_SECONDS)
    logger.disabled = before
