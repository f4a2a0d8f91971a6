"""The values of the leaves that many rows have reached in one tree."""

from typing import Any

from numba import float64, uint64
from numba.extending import register_jitable

from foldwise.arrays import Floats, Ints
from foldwise.forms.lanes import first_zero, loader, repeater, store, where, widened
from foldwise.forms.permutes import TABLE_BYTES, looked_up, permutes

#: How far past its last leaf a line of leaves must go on.
PADDING = TABLE_BYTES // 8
LANES = PADDING // 2
# Past this many leaves, reading each row's from memory is quicker than going through them all.
_MOST_PERMUTED = 10 * PADDING
load, repeated, _values = loader(LANES), repeater(LANES, uint64), repeater(LANES, float64)


@register_jitable(_nrt=False, forceinline=True)
def leaves_left(leaves: Floats, first: int, count: int, ruled_out: Any) -> Any:
    """For each lane, the first of `count` leaves whose bit is not set, or else zero. For `permutes` only."""
    places = first_zero(ruled_out)
    found = looked_up(leaves, first, places)
    for start in range(PADDING, count, PADDING):
        found = where(places > repeated(start - 1), looked_up(leaves, first + start, places), found)
    return where(places > repeated(count - 1), _values(0), found)


@register_jitable(_nrt=False, forceinline=True)
def add_leaves(
    leaves: Floats, first: int, end: int, reached: Ints, rows: int, sums: Floats, line: int, stride: int
) -> None:
    """Add `leaves[output, first + reached]` to `sums[line + output * stride]`, for a tree that has an `end`.

    `reached` and the lines of `sums` must go on to a multiple of 32 rows.
    """
    for output in range(len(leaves)):
        target, table = line + output * stride, output * leaves.shape[1] + first
        if not permutes() or end - first > _MOST_PERMUTED:
            for row in range(uint64(rows)):
                sums[uint64(target), row] += leaves[output, uint64(first) + reached[row]]
            continue
        for part in range(0, (rows + LANES - 1) // LANES, 4):
            p, q = widened(load(reached, part)), widened(load(reached, part + 1))
            r, s = widened(load(reached, part + 2)), widened(load(reached, part + 3))
            a, b = looked_up(leaves, table, p), looked_up(leaves, table, q)
            c, d = looked_up(leaves, table, r), looked_up(leaves, table, s)
            for start in range(PADDING, end - first, PADDING):
                last, later = repeated(start - 1), table + start
                a = where(p > last, looked_up(leaves, later, p), a)
                b = where(q > last, looked_up(leaves, later, q), b)
                c = where(r > last, looked_up(leaves, later, r), c)
                d = where(s > last, looked_up(leaves, later, s), d)
            at = target * (sums.shape[1] // LANES) + part
            store(sums, at, load(sums, at) + a)
            store(sums, at + 1, load(sums, at + 1) + b)
            store(sums, at + 2, load(sums, at + 2) + c)
            store(sums, at + 3, load(sums, at + 3) + d)
