"""The kernel that slides filters over images. It is compiled only when a convolution is first used."""

from typing import Any

import numpy as np
from numba import int64, uint64
from numba.extending import register_jitable

from foldwise.arrays import Floats, Ints
from foldwise.kernels import filled, given, kernel

_RUN = 512


@kernel(given("f4"), given("i8"), int64, given("f4", 2), filled("f4", 3))
def correlate(cells: Floats, offsets: Ints, line: int, weights: Floats, out: Floats) -> None:
    """`out[filter, top, i]` is the sum over taps of `weights[tap, filter] * cells[top * line + i + offset]`.

    It takes four taps of four filters at a time. Unlike BLAS it adds in one order, whatever the batch.
    """
    sums = np.empty((4, _RUN), np.float32)
    for top in range(out.shape[1]):
        for first in range(0, out.shape[2], _RUN):
            count, start = uint64(min(_RUN, out.shape[2] - first)), top * line + first
            for made in range(0, len(out), 4):
                sums[:] = 0
                for tap in range(0, len(offsets), 4):
                    at0, at1 = uint64(start + offsets[tap]), uint64(start + offsets[tap + 1])
                    at2, at3 = uint64(start + offsets[tap + 2]), uint64(start + offsets[tap + 3])
                    a, b = _four(weights, tap, made), _four(weights, tap, made + 1)
                    c, d = _four(weights, tap, made + 2), _four(weights, tap, made + 3)
                    for i in range(count):
                        x = cells[at0 + i], cells[at1 + i], cells[at2 + i], cells[at3 + i]
                        sums[0, i], sums[1, i] = _add(sums[0, i], a, x), _add(sums[1, i], b, x)
                        sums[2, i], sums[3, i] = _add(sums[2, i], c, x), _add(sums[3, i], d, x)
                for each in range(4):
                    for i in range(count):
                        out[made + each, top, uint64(first) + i] = sums[each, i]


@register_jitable(_nrt=False, forceinline=True)
def _four(weights: Floats, tap: int, made: int) -> tuple[Any, ...]:
    return weights[tap, made], weights[tap + 1, made], weights[tap + 2, made], weights[tap + 3, made]


@register_jitable(fastmath={"contract"}, forceinline=True)
def _add(total: Any, weights: Any, x: Any) -> Any:
    return total + weights[0] * x[0] + weights[1] * x[1] + weights[2] * x[2] + weights[3] * x[3]
