"""A deep forest's answer to a variation of few columns, from one bit for each varied row.

With leaves in depth-first order, let P(k) be the set of rows whose leaf is the k-th or a later one. A split
parts the leaves from `start` to `end` at `target`, so P(target) is P(end) with those of P(start) that pass
its test: one instruction for 512 rows. The test itself is made once for all the points of the other groups.
Step k of a Gray code flips one bit, so flipping that bit in the rows of each P(k) spells out their leaves.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import int64, uint16
from numba.extending import register_jitable

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.lanes import aligned, loader, repeater, store
from foldwise.forms.leaves import add_leaves
from foldwise.forms.marking import trailing_zeros
from foldwise.forms.nodes import CATEGORICAL
from foldwise.forms.sweep import BLOCK, STEP, Sweep, fill_channels
from foldwise.forms.variation import Variation
from foldwise.kernels import filled, given, kernel

if TYPE_CHECKING:
    from foldwise.forms.forest import Forest

LANES = 32
load, repeated = loader(LANES), repeater(LANES, uint16)
# A vector holds a block of the sweep, which here is two points for each of half as many rows.
_BITS, ROWS = BLOCK // LANES, BLOCK // 2
# The sets of rows: first one for each bit of a leaf's code, then these, and then a stack of P(k).
_SPARE, _NOBODY, _EVERYBODY = range(_BITS, _BITS + 3)
# For each digit of a channel, the index holds the rows in which that digit is at least 0, 1, ... 16. An
# entry's blocks lie together. A missing cell's rank has every bit set, so it passes in any number of digits.
_ENTRIES = 17


def vary_by_slices(forest: "Forest", sweep: Sweep, X: Floats, variation: Variation) -> Floats:
    pairs = (variation.points + 1) // 2
    starts = np.append(0, np.cumsum(pairs))
    of_sources = variation.groups[sweep.sources["feature"]]
    groups, varied = sweep.of_channels(of_sources), sweep.sources[of_sources >= 0]
    features, varied["feature"] = varied["feature"].copy(), np.arange(len(varied))
    spans = np.stack([starts[groups], starts[groups + 1]], axis=1) * (groups >= 0)[:, None]
    places = np.concatenate([2 * at + np.arange(n) for at, n in zip(starts, variation.points, strict=False)])
    donors = variation.donors[: variation.points.max(), :, features]
    donors = np.broadcast_to(donors, (len(donors), len(X), len(features)))
    channels = aligned((1 + pairs.max()) * sweep.channels * BLOCK).reshape(-1, sweep.channels, BLOCK)
    sets = aligned((_EVERYBODY + int(np.diff(sweep.ends[:, 1]).max())) * starts[-1] * LANES + BLOCK)
    largest = np.where(sweep.sources["flags"] & CATEGORICAL, 0xFFFF, sweep.sources["count"]).max()
    digits = 2 if largest < 16**2 else 4
    index = aligned(len(channels) * sweep.channels * digits * _ENTRIES * LANES)
    sums = aligned(forest.outputs * starts[-1] * BLOCK, np.float64).reshape(-1, BLOCK)
    own, cells = np.zeros((2, ROWS, X.shape[1])), np.zeros((2 * pairs.max(), ROWS, len(features)))
    out = np.empty((len(places), len(X), forest.outputs))
    for first in range(0, len(X), ROWS):
        rows, count = slice(first, first + ROWS), min(ROWS, len(X) - first)
        own[:, :count], cells[: len(donors), :count] = X[rows], donors[:, rows]
        fill_channels.run(own.reshape(BLOCK, -1), sweep.sources, sweep.cuts, channels)
        fill_channels.run(cells.reshape(pairs.max() * BLOCK, len(features)), varied, sweep.cuts, channels[1:])
        sums[:] = np.repeat(forest.base, starts[-1])[:, None]
        trees = (sweep.steps, sweep.ends, forest.columns, sweep.leaves, sweep.quarters)
        _slice.run(channels.ravel(), spans, starts[-1], digits, *trees, index, sets, sums)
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
def _passing(channels: Ints, index: Ints, sizes: tuple[int, int, int], test: Any, block: int) -> Any:
    """The same, but a rank is compared one hexadecimal digit at a time, from the `index`."""
    (blocks, width, digits), (channel, mask, level) = sizes, test
    if mask != 0xFFFF:
        return _tested(channels, block * width + channel, mask, level)
    bits = repeated(0)
    for digit in range(4):
        if digit < 2 or digits > 2:
            at = ((channel * digits + digit) * _ENTRIES + ((level >> 4 * digit) & 15)) * blocks + block
            bits = load(index, at + blocks) | (load(index, at) & bits)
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
    int64,
    int64,
    given(STEP),
    given("i8", 2),
    given("i4"),
    given("f8", 2),
    given("u2"),
    filled("u2"),
    filled("u2"),
    filled("f8", 2),
)
def _slice(
    channels: Ints,
    spans: Ints,
    vectors: int,
    digits: int,
    steps: Array,
    ends: Ints,
    columns: Ints,
    leaves: Floats,
    quarters: Ints,
    index: Ints,
    sets: Ints,
    sums: Floats,
) -> None:
    """`channels` has the rows' own block, then the donors'. A channel varies in the vectors of its span."""
    held, one = sets[len(sets) - BLOCK :], repeated(1)
    set_of, end_of = np.empty(leaves.shape[1], np.int64), np.empty(leaves.shape[1] + _EVERYBODY, np.int64)
    set_of[0] = _EVERYBODY
    for at in range(vectors):
        store(sets, _NOBODY * vectors + at, repeated(0))
        store(sets, _EVERYBODY * vectors + at, repeated(0xFFFF))
    blocks = len(channels) // (len(spans) * BLOCK)
    sizes = blocks, len(spans), digits
    for channel in range(len(spans)):
        for block in range(1 + spans[channel, 1] - spans[channel, 0]):
            for entry in range(digits * _ENTRIES):
                shift, least = 4 * (entry // _ENTRIES), entry % _ENTRIES
                found = _tested(channels, block * len(spans) + channel, 15 << shift, (least << shift) - 1)
                at = (channel * digits * _ENTRIES + entry) * blocks + block
                store(index, at, found if least else repeated(0xFFFF))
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
            low, varied = spans[step.channel, 0], spans[step.channel, 1] - spans[step.channel, 0]
            test = np.int64(step.channel), np.int64(step.mask), np.int64(step.level)
            places = (begin * vectors, end * vectors, top * vectors, code * vectors)
            for at in range(varied):
                _split(sets, places, low + at, _passing(channels, index, sizes, test, at + 1))
            own = _passing(channels, index, sizes, test, 0)
            for at in range(low):
                _split(sets, places, at, own)
            for at in range(low + varied, vectors):
                _split(sets, places, at, own)
        span = ends[tree, 1], ends[tree + 1, 1]
        # Numbers that fit in a byte are spelt out two to a lane.
        parts, picked = (_BITS // 2, repeated(0x0101)) if bits <= 8 else (_BITS, one)
        for at in range(vectors):
            binary = repeated(0)
            for bit in range(bits - 1, -1, -1):
                binary = binary ^ load(sets, bit * vectors + at)
                store(sets, bit * vectors + at, binary)
            for part in range(parts):
                number, lane_bit = repeated(0), repeated(part)
                for bit in range(bits - 1, -1, -1):
                    number = (number << one) | ((load(sets, bit * vectors + at) >> lane_bit) & picked)
                if parts < _BITS:
                    store(held, part + parts, number >> repeated(8))
                    number = number & repeated(0xFF)
                store(held, part, number)
            add_leaves(leaves, quarters, span, held, BLOCK, sums, (columns[tree] * vectors + at, vectors))
