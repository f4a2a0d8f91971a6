"""The forest kernel for one row through very many small trees: a sweep turned on its side.

A walk waits on memory at every level. Here 64 trees make a panel, with a byte-wide lane for each, and take
their first steps together, then their second. A split is four bytes, and they are read straight through.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import uint8, uint64

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.forest import Forest
from foldwise.forms.lanes import aligned, equal, loader, repeater, store, where
from foldwise.forms.nodes import CATEGORICAL
from foldwise.forms.permutes import TABLE_BYTES, looked_up, permutes
from foldwise.forms.sweep import fill_channels
from foldwise.kernels import filled, given, kernel

_TREES, _BYTE = 64, 256
# Beyond this many steps a walk is quicker.
_MOST_STEPS = 400
# Its forest's `count` bytes of a row start at `table`. The first `ranks` are ranks, and the rest are bits.
_PANEL = np.dtype([(name, "<i4") for name in ("steps", "table", "count", "ranks")])
_load, _repeated = loader(_TREES), repeater(_TREES, uint8)


@dataclass(frozen=True, eq=False)
class Panelled:
    """One forest. A step is four vectors: the byte to test, its level or mask, the start and the target.

    `picks` names the bytes of the sweep's channels that the steps test: twice the channel, and one more for
    its high byte.
    """

    forest: Forest
    picks: Ints
    panels: Array
    steps: Ints

    @classmethod
    def of(cls, forest: Forest) -> Self | None:
        """None for a forest that bytes cannot describe."""
        trees = len(forest.roots)
        if forest.leaves.shape[1] > 1 or len(forest.leaves) > _BYTE * trees or not (sweep := forest.layout):
            return None
        steps, (counts, leaves) = sweep.steps, np.diff(sweep.ends, axis=0).T
        if leaves.max() > _BYTE or steps["level"].max() >= _BYTE - 1:
            return None
        # A test of a rank reads the low byte. A test of a set becomes a step for each byte that has members.
        coded = sweep.of_channels(sweep.sources["flags"] & CATEGORICAL > 0)
        picks, keys = 2 * steps["channel"].astype(np.intp), steps["level"]
        starts, targets, tree = steps["start"], steps["target"], np.repeat(np.arange(trees), counts)
        if coded.any():
            by_set = coded[steps["channel"]]
            masks = np.column_stack([steps["mask"] % _BYTE, steps["mask"] // _BYTE * by_set])
            step, high = np.nonzero(masks)
            keys, picks = np.where(by_set[step], masks[step, high], keys[step]), picks[step] + high
            starts, targets, tree = starts[step], targets[step], tree[step]
            counts = np.bincount(tree, minlength=trees)
        used = np.flatnonzero(np.bincount(picks))
        used = used[np.argsort(coded[used // 2], kind="stable")]
        if not 0 < len(used) <= _BYTE or counts.max() > _MOST_STEPS:
            return None
        numbers = np.zeros(2 * sweep.channels, np.uint8)
        numbers[used] = np.arange(len(used))

        depths = np.maximum.reduceat(counts, np.arange(0, trees, _TREES))
        panel, lane = np.divmod(np.arange(trees), _TREES)
        shifts = ((np.cumsum(depths) - depths)[panel] - (np.cumsum(counts) - counts)) * 4 * _TREES + lane
        places = np.arange(len(tree)) * 4 * _TREES + shifts[tree]
        laid = np.zeros(depths.sum() * 4 * _TREES, np.uint8)  # a step from leaf 0 to leaf 0 does nothing
        for part, values in enumerate([numbers[picks], keys, starts, targets]):
            laid[part * _TREES :][places] = values
        panels = np.zeros(len(depths), _PANEL)
        panels["steps"], panels["count"], panels["ranks"] = depths, len(used), (~coded[used // 2]).sum()
        return cls(forest, used, panels, laid)


class Panels:
    """Forests that read their inputs from their `firsts` on, and give their outputs side by side."""

    def __init__(self, forests: Sequence[Panelled], firsts: Ints) -> None:
        sources, cuts, picks, panels, leaves, trees = [], [], [], [], [], []
        self._channels = cut_count = pick_count = lane_count = leaf_count = outputs = 0
        for each, first in zip(forests, firsts, strict=True):
            forest, sweep = each.forest, each.forest.layout
            assert sweep is not None
            sources.append(sweep.sources.copy())
            for name, shift in ("feature", first), ("channel", self._channels), ("cuts", cut_count):
                sources[-1][name] += shift
            panels.append(each.panels.copy())
            panels[-1]["table"] = pick_count
            cuts.append(sweep.cuts)
            picks.append(each.picks + 2 * self._channels)
            leaves.append(sweep.leaves[0])
            lanes = lane_count + np.arange(len(forest.roots))
            trees.append(np.column_stack([outputs + forest.columns, lanes, leaf_count + sweep.ends[:-1, 1]]))
            self._channels, cut_count = self._channels + sweep.channels, cut_count + len(sweep.cuts)
            pick_count, lane_count = pick_count + len(each.picks), lane_count + _TREES * len(each.panels)
            leaf_count, outputs = leaf_count + len(leaves[-1]), outputs + forest.outputs
        self._sources, self._cuts = np.concatenate(sources), np.concatenate(cuts)
        steps = aligned(sum(len(each.steps) for each in forests), np.uint8)
        ordered = np.concatenate(trees)
        ordered = ordered[np.argsort(ordered[:, 0], kind="stable")]
        self._base = np.concatenate([each.forest.base for each in forests])
        self._arrays = (
            np.concatenate(picks).astype(np.uint32),
            np.concatenate(panels),
            np.concatenate([each.steps for each in forests], out=steps),
            ordered[:, 1:].astype(np.uint32, order="C"),
            np.searchsorted(ordered[:, 0], np.arange(outputs + 1)).astype(np.int64),
            np.concatenate(leaves),
            self._base,
        )

    def predict(self, X: Floats) -> Floats:
        channels, out = np.empty((len(X), self._channels, 1), np.uint16), np.empty((len(X), len(self._base)))
        fill_channels.run(X, self._sources, self._cuts, channels)
        _cross.run(channels, *self._arrays, out)
        return out


@kernel(
    given("u2", 3),
    given("u4"),
    given(_PANEL),
    given("u1"),
    given("u4", 2),
    given("i8"),
    given("f8"),
    given("f8"),
    filled("f8", 2),
)
def _cross(
    channels: Ints,
    picks: Ints,
    panels: Array,
    steps: Ints,
    trees: Ints,
    ends: Ints,
    leaves: Floats,
    base: Floats,
    out: Floats,
) -> None:
    """`trees` gives each tree's lane and first leaf, output by output up to their `ends`."""
    table, reached = np.empty(len(picks) + _BYTE, np.uint8), np.empty(_TREES * len(panels), np.uint8)
    for row in range(len(out)):
        for place in range(len(picks)):
            pick = uint64(picks[place])
            table[place] = channels[row, pick >> uint64(1), 0] >> (uint64(8) * (pick & uint64(1)))
        first = 0
        for number in range(len(panels)):
            panel, held = panels[number], _repeated(0)
            for at in range(first, first + 4 * panel.steps, 4):
                byte, key = _load(steps, at), _load(steps, at + 1)
                value = looked_up(table, panel.table, byte)
                if permutes() and panel.count > TABLE_BYTES:
                    later = looked_up(table, panel.table + TABLE_BYTES, byte)
                    value = where(byte > _repeated(TABLE_BYTES - 1), later, value)
                passes = value > key
                if panel.ranks < panel.count:
                    passes = where(_repeated(panel.ranks) > byte, passes, (value & key) > _repeated(0))
                held = where(passes & equal(held, _load(steps, at + 2)), _load(steps, at + 3), held)
            store(reached, number, held)
            first += 4 * panel.steps
        for output in range(len(base)):
            total = base[output]
            for tree in range(uint64(ends[output]), uint64(ends[output + 1])):
                total += leaves[uint64(trees[tree, 1]) + uint64(reached[trees[tree, 0]])]
            out[row, output] = total
