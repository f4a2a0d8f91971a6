"""The values of the leaves that many rows have reached in one tree."""

from typing import Any

from numba import float64, uint16, uint64
from numba.extending import register_jitable

from foldwise.arrays import Floats, Ints
from foldwise.forms.lanes import first_zero, from_quarters, loader, repeater, store, where
from foldwise.forms.permutes import TABLE_BYTES, looked_up, permutes

#: How far past its last leaf a line of leaves must go on. One look-up reaches so many 16-bit quarters.
PADDING = TABLE_BYTES // 2
_FLOATS = TABLE_BYTES // 8
LANES, _ROWS = _FLOATS // 2, PADDING // 2
# Past this many leaves, reading each row's from memory is quicker than going through them all.
_MOST_PERMUTED = 8 * PADDING
load, repeated, _values = loader(LANES), repeater(LANES, uint64), repeater(LANES, float64)
_load_rows, _for_rows = loader(_ROWS), repeater(_ROWS, uint16)


@register_jitable(_nrt=False, forceinline=True)
def leaves_left(leaves: Floats, first: int, count: int, ruled_out: Any) -> Any:
    """For each lane, the first of `count` leaves whose bit is not set, or else zero. For `permutes` only."""
    places = first_zero(ruled_out)
    found = looked_up(leaves, first, places)
    for start in range(_FLOATS, count, _FLOATS):
        found = where(places > repeated(start - 1), looked_up(leaves, first + start, places), found)
    return where(places > repeated(count - 1), _values(0), found)


@register_jitable(_nrt=False, forceinline=True)
def add_leaves(
    leaves: Floats,
    quarters: Ints,
    span: tuple[int, int],
    reached: Ints,
    rows: int,
    sums: Floats,
    lines: tuple[Any, Any],
) -> None:
    """Add the leaves that rows have `reached` in the tree's `span` to `sums[line + output * stride]`.

    `quarters` holds the leaves again, with a line for each 16 bits, since a register takes four times as
    many of those. `reached` and the lines of `sums` must go on to a multiple of 32 rows.
    """
    (first, end), (line, stride), size = span, lines, leaves.shape[1]
    for output in range(len(leaves)):
        target, table = line + output * stride, 4 * output * size + first
        if not permutes() or end - first > _MOST_PERMUTED:
            for row in range(uint64(rows)):
                sums[uint64(target), row] += leaves[output, uint64(first) + reached[row]]
            continue
        for part in range((rows + _ROWS - 1) // _ROWS):
            places = _load_rows(reached, part)
            a, b = looked_up(quarters, table, places), looked_up(quarters, table + size, places)
            c, d = (
                looked_up(quarters, table + 2 * size, places),
                looked_up(quarters, table + 3 * size, places),
            )
            for start in range(PADDING, end - first, PADDING):
                beyond, later = places > _for_rows(start - 1), table + start
                a = where(beyond, looked_up(quarters, later, places), a)
                b = where(beyond, looked_up(quarters, later + size, places), b)
                c = where(beyond, looked_up(quarters, later + 2 * size, places), c)
                d = where(beyond, looked_up(quarters, later + 3 * size, places), d)
            at = target * (sums.shape[1] // _ROWS) + part
            store(sums, at, _load_rows(sums, at) + from_quarters(a, b, c, d))
