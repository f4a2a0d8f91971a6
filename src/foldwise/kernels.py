"""How numba kernels are declared, compiled once, and spread over threads."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numba import types

from foldwise.arrays import Floats
from foldwise.kernel_cache import cached_jit

_ROWS_PER_THREAD = 512
_CHUNK_ROWS = 8192


class Kernel:
    """A serial function of one signature, compiled or read from the disk cache on its first call."""

    def __init__(self, function: Callable[..., Any], signature: tuple[Any, ...]) -> None:
        self._function, self._signature = function, signature
        self.run: Callable[..., Any] = self._first_run

    def load(self) -> float:
        """Make the kernel ready, and return the seconds spent if it had to be compiled."""
        if self.run != self._first_run:
            return 0.0
        started = time.perf_counter()
        # Contraction allows fused multiply-adds but no reordering, so a sum never depends on the batch.
        options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
        dispatcher = cached_jit(self._function, **options)
        with numba.core.event.install_listener("numba:compile", _ANNOUNCER):
            try:
                dispatcher.compile(self._signature)
            except OSError:  # a full disk costs only the cache
                if not dispatcher.signatures:
                    raise
        dispatcher.disable_compile()
        self.run = dispatcher
        return time.perf_counter() - started if dispatcher.stats.cache_misses else 0.0

    def _first_run(self, *arguments: Any) -> Any:
        self.load()
        return self.run(*arguments)


class _Announcer(numba.core.event.Listener):
    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced:
            self.announced = True
            print("Compiling kernels for this machine. It takes a few seconds, once.", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


_ANNOUNCER = _Announcer()
_KERNELS: list[Kernel] = []


def kernel(*signature: Any, ahead: bool = True) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a kernel. Its arguments are numba types, made with `given` and `filled` for arrays.

    One that no built-in learner needs is not compiled `ahead` by `compile_kernels`, but on its first call.
    """

    def declare(function: Callable[..., Any]) -> Kernel:
        declared = Kernel(function, signature)
        if ahead:
            _KERNELS.append(declared)
        return declared

    return declare


def given(dtype: Any, dimensions: int = 1) -> Any:
    """The type of a C-ordered array that a kernel only reads."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=True)


def filled(dtype: Any, dimensions: int = 1) -> Any:
    """The type of a C-ordered array that a kernel writes to."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


def compile_kernels() -> float:
    """Put every declared kernel in the disk cache, and return the seconds that compiling took."""
    return sum(declared.load() for declared in _KERNELS)


def in_chunks(function: Callable[[Floats], Floats], X: Floats, threads: int | None = None) -> Floats:
    """Apply a row-wise function a chunk at a time on several threads, so that scratch memory stays small."""
    if len(X) < 2 * _ROWS_PER_THREAD:
        return function(X)
    threads = min(threads or cores(), len(X) // _ROWS_PER_THREAD)
    rounds = -(-len(X) // (threads * _CHUNK_ROWS))
    # A pool for each call, because a kept one would be dead in a forked child.
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(function, np.array_split(X, threads * rounds))))


def cores() -> int:
    return int(numba.config.NUMBA_DEFAULT_NUM_THREADS)  # type: ignore[attr-defined]
