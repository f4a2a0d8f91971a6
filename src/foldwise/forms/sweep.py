"""The forest kernel for many rows: every split is tested on a whole block of rows with vector instructions.

A tree's leaves are numbered in depth-first order, and each row holds the first leaf it can still reach. A
split whose subtree starts at leaf `start` moves the rows that hold `start`, and pass its test, to the first
leaf of its second child. After one pass over the splits each row holds its leaf. Nothing branches on the
data.

Inputs are first turned into 16-bit channels, so that every test is `channel & mask > level`. A numeric
channel is the rank among the feature's thresholds. A categorical channel has one bit for each of 16 codes.

Where each level of a tree asks one question, as in CatBoost's, one step serves the whole level.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import uint16, uint64

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.lanes import aligned, equal, loader, repeater, store, where
from foldwise.forms.leaves import PADDING, add_leaves
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT, NODE
from foldwise.kernels import filled, given, kernel

BLOCK = 512
# So many rows hold their leaves in registers, and so many cells of channels stay in the cache.
_PART, _CELLS = 256, 2**18
_load, _repeated = loader(_PART), repeater(_PART, uint16)
_TOP = 0xFFFF
# A sweep costs a step for each split and a walk costs one for each level, so large trees are walked.
_MOST_STEPS_PER_TREE = 2000
_ROOM_PER_TREE = 3 * _MOST_STEPS_PER_TREE
# Fewer trees than this do not repay the ranking of the inputs.
_LEAST_TREES = 4
# The `start` of a step that adds its `target` to every row that passes, whichever leaf the row holds.
_ANY_LEAF = 0xFFFF

STEP = np.dtype([("channel", "<u2"), ("mask", "<u2"), ("level", "<u2"), ("start", "<u2"), ("target", "<u2")])
# A feature as the sweep reads it. Its `count` is of cuts if it is numeric and of channels if it is not.
_SOURCE = np.dtype(
    [("feature", "<i4"), ("flags", "<i4"), ("channel", "<i4"), ("cuts", "<i4"), ("count", "<i4")]
)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A forest laid out for the sweep. `ends` holds where each tree's steps and leaves end.

    `leaves` has a line for each output.
    """

    sources: Array
    cuts: Floats
    channels: int
    steps: Array
    ends: Ints
    leaves: Floats

    @classmethod
    def lay_out(cls, nodes: Array, sets: Ints, roots: Ints, leaves: Floats) -> Self | None:
        """A step for each split, or None for a forest that 16 bits cannot describe."""
        if not len(nodes):
            return None
        keys = nodes["feature"].astype(np.int64) * 4 + (nodes["flags"] & 3)
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # a radix sort
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        sources, all_cuts = np.zeros(len(groups), _SOURCE), [np.empty(0)]
        channel_of, level_of = np.empty(len(nodes), np.int32), np.zeros(len(nodes), np.int32)
        channels = cut_count = most_steps = 0
        for place, group in enumerate(groups):
            feature, flags = divmod(int(keys[group[0]]), 4)
            thresholds = nodes["threshold"][group]
            channel_of[group] = channels
            if flags & CATEGORICAL:
                halves = 2 * sets[thresholds.astype(np.intp)].astype(np.int64)
                sources[place] = feature, flags, channels, 0, halves.max()
                channels += int(halves.max()) + 1  # the last channel marks a missing cell
                level_of[group] = channels - 1
                most_steps += int(halves.sum()) + len(group)
            else:
                cuts, level_of[group] = np.unique(thresholds, return_inverse=True)
                sources[place] = feature, flags, channels, cut_count, len(cuts)
                all_cuts.append(cuts)
                channels, cut_count, most_steps = channels + 1, cut_count + len(cuts), most_steps + len(group)
        if max(channels, sources["count"].max()) >= _TOP or most_steps > _ROOM_PER_TREE * len(roots):
            return None
        steps, ends = np.empty(most_steps, STEP), np.zeros((len(roots) + 1, 2), np.int64)
        leaf_order = np.empty(len(leaves), np.int32)
        _order_steps.run(nodes, sets, roots, channel_of, level_of, steps, ends, leaf_order)
        if np.diff(ends[:, 1]).max() > _TOP:
            return None
        ordered = np.zeros((leaves.shape[1], len(leaves) + PADDING))
        ordered[:, : len(leaves)] = leaves[leaf_order].T
        return cls(sources, np.concatenate(all_cuts), channels, steps[: ends[-1, 0]].copy(), ends, ordered)

    @staticmethod
    def repays(steps: int, trees: int) -> bool:
        """Whether such a forest is better swept than walked."""
        return trees >= _LEAST_TREES and steps <= _MOST_STEPS_PER_TREE * trees

    def by_level(self) -> Self:
        leaves = np.diff(self.ends[:, 1])
        if (leaves & (leaves - 1)).all():
            return self
        steps, ends = _by_level(self.steps.copy(), self.ends.copy())
        return replace(self, steps=steps, ends=ends)

    @cached_property
    def quarters(self) -> Ints:
        """The leaves as `add_leaves` looks them up."""
        return self.leaves.view(np.uint16).reshape(*self.leaves.shape, 4).transpose(0, 2, 1).ravel()

    def of_channels(self, of_sources: Array) -> Array:
        """A value for each source, as one for each of its channels."""
        return np.repeat(of_sources, np.diff(self.sources["channel"], append=self.channels))

    def predict(self, X: Floats, columns: Ints, base: Floats) -> Floats:
        blocks = max(1, min(-(-len(X) // BLOCK), _CELLS // (self.channels * BLOCK)))
        channels = aligned(blocks * self.channels * BLOCK).reshape(blocks, -1, BLOCK)
        sums, out = aligned(len(base) * BLOCK, np.float64).reshape(-1, BLOCK), np.empty((len(X), len(base)))
        for first in range(0, len(X), blocks * BLOCK):
            rows = slice(first, first + blocks * BLOCK)
            fill_channels.run(X[rows], self.sources, self.cuts, channels)
            _sweep.run(
                channels, self.steps, self.ends, columns, self.leaves, self.quarters, base, sums, out[rows]
            )
        return out


def _by_level(steps: Array, ends: Ints) -> tuple[Array, Ints]:
    """One step for each level of the trees that are symmetric, and where each tree then ends."""
    counts, leaves = np.diff(ends, axis=0).T
    tree = np.repeat(np.arange(len(counts)), counts)
    jump = steps["target"].astype(np.int64) - steps["start"]
    # In a full tree, a split that leads to leaf t jumps by t's lowest set bit, and so does the one on
    # the leftmost path that is as deep. That path comes first, from the root down.
    depth = np.log2(leaves[tree] / (2 * jump)).astype(np.int64)
    leader = steps[np.minimum(ends[tree, 0] + depth, len(steps) - 1)]
    regular = (steps["start"] % (2 * jump) == 0) & (jump << (depth + 1) == leaves[tree])
    for field in "channel", "mask", "level":
        regular &= steps[field] == leader[field]
    regular &= (leader["start"] == 0) & (leader["target"] == jump)
    full = (counts == leaves - 1) & (leaves & (leaves - 1) == 0)
    symmetric = (full & (np.bincount(tree, ~regular, len(counts)) == 0))[tree]
    kept = ~symmetric | (steps["start"] == 0)
    steps["start"][symmetric] = _ANY_LEAF
    ends[1:, 0] = np.cumsum(np.bincount(tree[kept], minlength=len(counts)))
    return steps[kept], ends


@kernel(
    given(NODE),
    given("u4"),
    given("i4"),
    given("i4"),
    given("i4"),
    filled(STEP),
    filled("i8", 2),
    filled("i4"),
)
def _order_steps(
    nodes: Array,
    sets: Ints,
    roots: Ints,
    channel_of: Ints,
    level_of: Ints,
    steps: Array,
    ends: Ints,
    order: Ints,
) -> None:
    """Write each tree's steps in depth-first order. A set's members are the rows that move on."""
    stack = np.empty((len(nodes) + 1, 3), np.int64)  # a node, and the steps that move rows to it
    step_count = leaf_count = 0
    for tree in range(len(roots)):
        stack[0, 0], stack[0, 1], stack[0, 2] = roots[tree], 0, 0
        depth = 1
        while depth:
            depth -= 1
            at, start = stack[depth, 0], leaf_count - ends[tree, 1]
            for step in range(stack[depth, 1], stack[depth, 2]):
                steps[step].target = start
            if at < 0:
                order[leaf_count] = ~at
                leaf_count += 1
                continue
            node, first_step = nodes[at], step_count
            is_set = 1 if node.flags & CATEGORICAL else 0
            halves = 2 * np.int64(sets[np.int64(node.threshold)]) if is_set else 0
            for half in range(halves + 1):
                channel, mask, level = np.int64(channel_of[at]), np.int64(_TOP), np.int64(level_of[at])
                if half < halves:
                    word = np.int64(sets[np.int64(node.threshold) + 1 + half // 2])
                    channel, mask, level = channel + half, (word >> 16 * (half % 2)) & _TOP, np.int64(0)
                elif is_set:
                    channel, mask, level = level, np.int64(node.flags & MISSING_RIGHT == 0), np.int64(0)
                if mask or (half == halves and step_count == first_step):  # every split has a step
                    new = steps[step_count]
                    new.channel, new.mask, new.level, new.start = channel, mask, level, start
                    step_count += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = (
                node.children[1 - is_set],
                first_step,
                step_count,
            )
            stack[depth + 1, 0], stack[depth + 1, 1], stack[depth + 1, 2] = node.children[is_set], 0, 0
            depth += 2
        ends[tree + 1, 0], ends[tree + 1, 1] = step_count, leaf_count


@kernel(given("f8", 2), given(_SOURCE), given("f8"), filled("u2", 3))
def fill_channels(X: Floats, sources: Array, cuts: Floats, channels: Ints) -> None:
    """`channels` has the shape (blocks, channels, rows of a block)."""
    size = channels.shape[2]
    values, ranks = np.empty(size), np.empty(size, np.uint64)
    for block in range((len(X) + size - 1) // size):
        first, rows = uint64(block * size), uint64(min(size, len(X) - block * size))
        for place in range(len(sources)):
            source = sources[place]
            own = uint64(source.channel)
            for row in range(rows):
                values[row], ranks[row] = X[first + row, uint64(source.feature)], source.cuts
            if source.flags & CATEGORICAL:
                for channel in range(own, own + uint64(source.count)):
                    for row in range(rows):
                        channels[block, channel, row] = 0
                for row in range(rows):
                    x = values[row]
                    channels[block, own + uint64(source.count), row] = x != x
                    if -1.0 < x < 16.0 * source.count:
                        channels[block, own + uint64(np.int64(x) >> 4), row] = 1 << (np.int64(x) & 15)
                continue
            # A binary search of all the rows at once, without branches.
            span = np.int64(source.count)
            while span:
                half = uint64((span + 1) // 2)
                for row in range(rows):
                    ranks[row] += half * uint64(cuts[ranks[row] + half - uint64(1)] < values[row])
                span //= 2
            missing = _TOP if source.flags & MISSING_RIGHT else 0
            for row in range(rows):
                rank = np.int64(ranks[row]) - source.cuts
                channels[block, own, row] = rank if values[row] == values[row] else missing


@kernel(
    given("u2", 3),
    given(STEP),
    given("i8", 2),
    given("i4"),
    given("f8", 2),
    given("u2"),
    given("f8"),
    filled("f8", 2),
    filled("f8", 2),
)
def _sweep(
    channels: Ints,
    steps: Array,
    ends: Ints,
    columns: Ints,
    leaves: Floats,
    quarters: Ints,
    base: Floats,
    sums: Floats,
    out: Floats,
) -> None:
    reached, parts = np.empty(BLOCK, np.uint16), BLOCK // _PART
    for block in range((len(out) + BLOCK - 1) // BLOCK):
        rows = min(BLOCK, len(out) - block * BLOCK)
        used = (rows + _PART - 1) // _PART
        for output in range(len(base)):
            for row in range(BLOCK):
                sums[output, row] = base[output]
        for tree in range(len(columns)):
            begin, end = uint64(ends[tree, 0]), uint64(ends[tree + 1, 0])
            by_level = begin < end and steps[begin].start == _ANY_LEAF
            for part in range(used):
                held, first = _repeated(0), block * channels.shape[1] * parts + part
                for place in range(begin, end if by_level else begin):
                    step = steps[place]
                    tested = _load(channels, first + step.channel * parts) & _repeated(step.mask)
                    held = held | (_repeated(step.target) & (tested > _repeated(step.level)))
                for place in range(end if by_level else begin, end):
                    step = steps[place]
                    tested = _load(channels, first + step.channel * parts) & _repeated(step.mask)
                    moves = (tested > _repeated(step.level)) & equal(held, _repeated(step.start))
                    held = where(moves, _repeated(step.target), held)
                store(reached, part, held)
            span = ends[tree, 1], ends[tree + 1, 1]
            add_leaves(leaves, quarters, span, reached, rows, sums, (np.int64(columns[tree]), np.int64(1)))
        for row in range(rows):
            for output in range(len(base)):
                out[uint64(block * BLOCK + row), output] = sums[output, row]
