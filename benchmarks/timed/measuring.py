"""An entry of the benchmark, and how a call is timed."""

import _thread
import ctypes
import math
import signal
import statistics
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
import pyarrow as pa

from timed.inputs import Input, sized

SMALL_ROWS, COLUMNS = 1000, 10
# A quick call is repeated for this long. A peer is stopped once it is this far behind, and this slow.
_ENOUGH_SECONDS, _MOST_REPEATS = 0.1, 50
_BEHIND, _PATIENCE_SECONDS = 3, 0.4
_SAMPLE_SECONDS, _SAMPLES_PER_SEARCH = 0.005, 20

#: Makes an input ready, and gives the call to time.
Side = Callable[[Input], Callable[[], Any]]


@dataclass(frozen=True)
class Entry:
    """`covers` lists the public names that it runs besides its own. The long input has ten times `rows`.

    A job that no table's size bears on has no `rows`. A `process` needs no first call to load its libraries.
    Peers are not `stoppable` if that would cost them their workers.
    """

    name: str
    ours: Side
    peers: dict[str, Side] = field(default_factory=dict)
    rows: int | None = SMALL_ROWS
    covers: tuple[str, ...] = ()
    process: bool = False
    stoppable: bool = True

    @property
    def inputs(self) -> dict[str, Input]:
        shapes = {"small": (SMALL_ROWS, COLUMNS)}
        if rows := self.rows:
            shapes |= {"base": (rows, COLUMNS), "long": (10 * rows, COLUMNS), "wide": (rows, 10 * COLUMNS)}
        return {size: sized(*shape) for size, shape in shapes.items()}


def measure(entry: Entry) -> dict[str, Any]:
    """For each size, our figures and those of the fastest peer."""
    if not entry.process:
        for side in entry.ours, *entry.peers.values():
            side(sized(200, COLUMNS))()
    found, known = {}, {}
    for size, given in entry.inputs.items():
        if given not in known:
            known[given] = ours = timed(entry.ours(given))
            limit = max(_BEHIND * ours["seconds"], _PATIENCE_SECONDS) if entry.stoppable else math.inf
            peers = {} if size == "base" else entry.peers
            rivals = [timed(side(given), limit) | {"name": name} for name, side in peers.items()]
            ours |= {"rows": given.rows, "peer": min(rivals, key=lambda each: each["seconds"], default=None)}
        found[size] = known[given]
    return found


def timed(call: Callable[[], Any], limit: float = math.inf) -> dict[str, Any]:
    """The median time, and the memory that the first call adds to this process and all that it started."""
    _release_memory()
    # A shell starts a background job with Ctrl-C ignored, and then a peer could not be stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watch, started = _Watch(limit), time.perf_counter()
    try:
        with watch:
            started, result = time.perf_counter(), call()
            times = [time.perf_counter() - started]
        del result
    except KeyboardInterrupt:
        if not watch.stopped:
            raise
    if watch.stopped:
        return {"seconds": limit, "stopped": True, "mb": watch.rise / 1e6}
    while sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return {"seconds": statistics.median(times), "stopped": False, "mb": watch.rise / 1e6}


def _release_memory() -> None:
    """Or a call would seem to need none, where it reuses what an earlier one freed."""
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux":
        with suppress(AttributeError):
            ctypes.CDLL(None).malloc_trim(0)


class _Watch(threading.Thread):
    """Samples resident memory, and interrupts the main thread at the limit."""

    def __init__(self, limit: float) -> None:
        super().__init__(daemon=True)
        self._limit, self._over, self.stopped, self.rise = limit, threading.Event(), False, 0
        self._search()
        self._before = dict(self._sizes())

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.join()

    def run(self) -> None:
        deadline, samples = time.perf_counter() + _SAMPLE_SECONDS + self._limit, 0
        while not self._over.wait(_SAMPLE_SECONDS):
            if (samples := samples + 1) % _SAMPLES_PER_SEARCH == 0:
                self._search()
            self._sample()
            if time.perf_counter() > deadline:
                self.stopped = True
                _thread.interrupt_main()
                break
        self._sample()

    def _search(self) -> None:
        self._processes = [psutil.Process(), *psutil.Process().children(recursive=True)]

    def _sizes(self) -> Any:
        for process in self._processes:
            with suppress(psutil.Error):
                yield process.pid, process.memory_info().rss

    def _sample(self) -> None:
        self.rise = max(self.rise, sum(size - self._before.get(pid, 0) for pid, size in self._sizes()))
