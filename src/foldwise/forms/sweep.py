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
from typing import Self

import numpy as np
from numba import uint16, uint64

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT, NODE
from foldwise.kernels import filled, given, kernel

BLOCK = 512
_TOP = 0xFFFF
# A sweep costs a step for each split and a walk costs one for each level, so large trees are walked.
_MOST_STEPS_PER_TREE = 700
_ROOM_PER_TREE = 8 * _MOST_STEPS_PER_TREE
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
    """A forest laid out for the sweep. `ends` holds where each tree's steps and leaves end."""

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
        ordered = leaves[leaf_order[: ends[-1, 1]]]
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

    def fill(self, block: Floats, channels: Ints) -> None:
        _fill_channels.run(block, self.sources, self.cuts, channels)

    def predict(self, X: Floats, columns: Ints, base: Floats, out: Floats) -> None:
        channels = np.zeros((self.channels, BLOCK), np.uint16)
        sums = np.empty((len(base), BLOCK))
        for first in range(0, len(X), BLOCK):
            block = X[first : first + BLOCK]
            sums[:] = base[:, None]
            self.fill(block, channels)
            _sweep.run(channels, len(block), self.steps, self.ends, columns, self.leaves, sums)
            out[first : first + BLOCK] = sums[:, : len(block)].T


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


@kernel(given("f8", 2), given(_SOURCE), given("f8"), filled("u2", 2))
def _fill_channels(X: Floats, sources: Array, cuts: Floats, channels: Ints) -> None:
    values, ranks = np.empty(BLOCK), np.empty(BLOCK, np.uint64)
    for place in range(len(sources)):
        source = sources[place]
        for row in range(len(X)):
            values[row], ranks[row] = X[row, uint64(source.feature)], source.cuts
        if source.flags & CATEGORICAL:
            for channel in range(source.channel, source.channel + source.count):
                for row in range(len(X)):
                    channels[channel, row] = 0
            for row in range(len(X)):
                x = values[row]
                channels[source.channel + source.count, row] = x != x
                if -1.0 < x < 16.0 * source.count:
                    channels[source.channel + (np.int64(x) >> 4), row] = 1 << (np.int64(x) & 15)
            continue
        # A binary search of all the rows at once, without branches.
        span = np.int64(source.count)
        while span:
            half = uint64((span + 1) // 2)
            for row in range(len(X)):
                ranks[row] += half * uint64(cuts[ranks[row] + half - uint64(1)] < values[row])
            span //= 2
        missing = _TOP if source.flags & MISSING_RIGHT else 0
        for row in range(len(X)):
            rank = np.int64(ranks[row]) - source.cuts
            channels[source.channel, row] = rank if values[row] == values[row] else missing


@kernel(given("u2", 2), uint64, given(STEP), given("i8", 2), given("i4"), given("f8", 2), filled("f8", 2))
def _sweep(
    channels: Ints, rows: int, steps: Array, ends: Ints, columns: Ints, leaves: Floats, sums: Floats
) -> None:
    held = np.empty(BLOCK, np.uint16)
    for tree in range(len(columns)):
        for row in range(BLOCK):
            held[row] = 0
        for place in range(ends[tree, 0], ends[tree + 1, 0]):
            step = steps[uint64(place)]
            channel, mask, level, start, target = step.channel, step.mask, step.level, step.start, step.target
            if start == _ANY_LEAF:
                for row in range(BLOCK):
                    held[row] += target if uint16(channels[channel, row] & mask) > level else uint16(0)
                continue
            for row in range(BLOCK):
                moves = (held[row] == start) & (uint16(channels[channel, row] & mask) > level)
                held[row] = target if moves else held[row]
        first = uint64(ends[tree, 1])
        for output in range(leaves.shape[1]):
            column = uint64(columns[tree] + output)
            for row in range(rows):
                sums[column, row] += leaves[first + held[row], output]
