"""A deep forest's answer to a variation of few columns, from one bit for each varied row.

With leaves in depth-first order, let P(k) be the set of rows whose leaf is the k-th or a later one. A split
parts the leaves from `start` to `end` at `target`, so P(target) is P(end) with those of P(start) that pass
its test: one instruction for 512 rows. The test itself is made once for all the points of the other groups.
Step k of a Gray code flips one bit, so flipping that bit in the rows of each P(k) spells out their leaves.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba.extending import register_jitable

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.lanes import LANES, aligned, load, repeated, store
from foldwise.forms.marking import trailing_zeros
from foldwise.forms.sweep import BLOCK, STEP, Sweep
from foldwise.forms.variation import Variation
from foldwise.kernels import filled, given, kernel

if TYPE_CHECKING:
    from foldwise.forms.forest import Forest

# A vector holds a block of the sweep, which here is two points for each of half as many rows.
_BITS, ROWS = BLOCK // LANES, BLOCK // 2
# The sets of rows: first one for each bit of a leaf's code, then these, and then a stack of P(k).
_SPARE, _NOBODY, _EVERYBODY = range(_BITS, _BITS + 3)
# For each digit of a channel, the index holds the rows in which that digit is at least 0, 1, ... 16.
_DIGITS, _ENTRIES = 4, 17


def vary_by_slices(forest: "Forest", sweep: Sweep, X: Floats, variation: Variation) -> Floats:
    pairs = (variation.points + 1) // 2
    starts = np.append(0, np.cumsum(pairs))
    groups = np.repeat(
        variation.groups[sweep.sources["feature"]], np.diff(sweep.sources["channel"], append=sweep.channels)
    )
    spans = np.stack([starts[groups], starts[groups + 1]], axis=1) * (groups >= 0)[:, None]
    places = np.concatenate([2 * at + np.arange(n) for at, n in zip(starts, variation.points, strict=False)])
    donors = np.broadcast_to(variation.donors[: variation.points.max()], (variation.points.max(), *X.shape))
    channels = aligned((1 + pairs.max()) * sweep.channels * _BITS).reshape(-1, sweep.channels, BLOCK)
    sets = aligned((_EVERYBODY + int(np.diff(sweep.ends[:, 1]).max())) * starts[-1] + _BITS)
    index = aligned(len(channels) * sweep.channels * _DIGITS * _ENTRIES)
    out = np.empty((len(places), len(X), forest.outputs))
    for first in range(0, len(X), ROWS):
        rows, count = slice(first, first + ROWS), min(ROWS, len(X) - first)
        cells = np.zeros((2 * len(channels), ROWS, X.shape[1]))
        cells[:2, :count], cells[2 : 2 + len(donors), :count] = X[rows], donors[:, rows]
        for block, into in zip(cells.reshape(len(channels), BLOCK, -1), channels, strict=True):
            sweep.fill(block, into)
        sums = np.tile(forest.base[:, None, None], (1, starts[-1], BLOCK))
        trees = (sweep.steps, sweep.ends, forest.columns, sweep.leaves)
        _slice.run(channels.ravel(), spans, *trees, index, sets, sums)
        out[:, rows] = sums.reshape(forest.outputs, -1, ROWS)[:, places, :count].transpose(1, 2, 0)
    return out


@register_jitable(_nrt=False, forceinline=True)
def _tested(channels: Ints, channel: int, mask: int, level: int) -> Any:
    """The rows in which `channel & mask > level`. Bit j of lane i is for the row at j * LANES + i."""
    bits = repeated(0)
    for bit in range(_BITS):
        passes = (load(channels, channel * _BITS + bit) & repeated(mask)) > repeated(level)
        bits = bits | (passes & repeated(1 << bit))
    return bits


@register_jitable(_nrt=False, forceinline=True)
def _passing(channels: Ints, index: Ints, channel: Any, mask: Any, level: Any) -> Any:
    """The same, but a rank is compared one hexadecimal digit at a time, from the `index`."""
    if mask != 0xFFFF:
        return _tested(channels, channel, mask, level)
    bits = repeated(0)
    for digit in range(_DIGITS):
        at = (channel * _DIGITS + digit) * _ENTRIES + ((level >> 4 * digit) & 15)
        bits = load(index, at + 1) | (load(index, at) & bits)
    return bits


@register_jitable(_nrt=False, forceinline=True)
def _split(sets: Ints, places: tuple[int, int, int, int], at: int, passing: Any) -> None:
    begin, end, target, code = places
    later = load(sets, end + at) | (load(sets, begin + at) & passing)
    store(sets, target + at, later)
    store(sets, code + at, load(sets, code + at) ^ later)


@kernel(
    given("u2"),
    given("i8", 2),
    given(STEP),
    given("i8", 2),
    given("i4"),
    given("f8", 2),
    filled("u2"),
    filled("u2"),
    filled("f8", 3),
)
def _slice(
    channels: Ints,
    spans: Ints,
    steps: Array,
    ends: Ints,
    columns: Ints,
    leaves: Floats,
    index: Ints,
    sets: Ints,
    sums: Floats,
) -> None:
    """`channels` has the rows' own block, then the donors'. A channel varies in the vectors of its span."""
    vectors, held, one = sums.shape[1], sets[len(sets) - BLOCK :], repeated(1)
    set_of, end_of = np.empty(len(leaves), np.int64), np.empty(len(leaves) + _EVERYBODY, np.int64)
    set_of[0] = _EVERYBODY
    for at in range(vectors):
        store(sets, _NOBODY * vectors + at, repeated(0))
        store(sets, _EVERYBODY * vectors + at, repeated(0xFFFF))
    for entry in range(len(index) // LANES):
        shift, least = 4 * (entry // _ENTRIES % _DIGITS), entry % _ENTRIES
        found = _tested(channels, entry // (_ENTRIES * _DIGITS), 15 << shift, (least << shift) - 1)
        store(index, entry, found if least else repeated(0xFFFF))
    for tree in range(len(columns)):
        bits, last = 0, ends[tree + 1, 0] - 1
        while 1 << bits < ends[tree + 1, 1] - ends[tree, 1]:
            bits += 1
        for at in range(bits * vectors):
            store(sets, at, repeated(0))
        end_of[_EVERYBODY], fresh = _NOBODY, True
        for place in range(ends[tree, 0], last + 1):
            step = steps[place]
            begin = set_of[step.start]
            end = end_of[begin]
            top = max(begin, end) + fresh  # the sets above these two are done with
            if fresh:
                set_of[step.target], end_of[top] = top, end
            # A split on a category takes several steps, which add to one set.
            end_of[begin], fresh = top, place == last or steps[place + 1].target != step.target
            code = trailing_zeros(np.int64(step.target)) if fresh else _SPARE
            channel, mask, level = np.int64(step.channel), np.int64(step.mask), np.int64(step.level)
            low, varied = spans[channel, 0], spans[channel, 1] - spans[channel, 0]
            places = (begin * vectors, end * vectors, top * vectors, code * vectors)
            for at in range(varied):
                _split(
                    sets,
                    places,
                    low + at,
                    _passing(channels, index, (at + 1) * len(spans) + channel, mask, level),
                )
            own = _passing(channels, index, channel, mask, level)
            for at in range(vectors - varied):
                _split(sets, places, at + varied * (at >= low), own)
        first = np.uint64(ends[tree, 1])
        for at in range(vectors):
            for part in range(_BITS):
                number, binary, lane_bit = repeated(0), repeated(0), repeated(part)
                for bit in range(bits):
                    binary = binary ^ load(sets, (bits - 1 - bit) * vectors + at)
                    number = (number << one) | ((binary >> lane_bit) & one)
                store(held, part, number)
            for output in range(leaves.shape[1]):
                column = np.uint64(columns[tree] + output)
                for row in range(BLOCK):
                    sums[column, at, row] += leaves[first + held[row], output]
