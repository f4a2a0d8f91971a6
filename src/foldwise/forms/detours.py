"""A deep forest's answer to a variation, from the few places where a varied row leaves its own path.

Each row is walked once. A varied row follows it down to the first split on the varied group that sends the
donor's value the other way, and only the rest of that way is walked. Most varied rows never leave the path.
"""

from typing import TYPE_CHECKING

import numpy as np
from numba import uint64

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.nodes import NODE
from foldwise.forms.variation import Variation
from foldwise.forms.walk import goes_right
from foldwise.kernels import filled, given, kernel

if TYPE_CHECKING:
    from foldwise.forms.forest import Forest

_LANES = 256
# `own` and `donor` are where the two rows start in the cells, and `leaf` is the one that the row left behind.
_LANE = np.dtype([(name, "<i4") for name in ("at", "own", "donor", "group", "answer", "leaf")])


def vary_by_detours(forest: "Forest", X: Floats, variation: Variation) -> Floats:
    points, rows = int(variation.starts[-1]), len(X)
    changes = np.zeros((rows, points + 1, forest.outputs))
    cells = np.concatenate([X.ravel(), variation.donors.transpose(1, 0, 2).ravel()])
    trees = (forest.nodes, forest.sets, forest.roots, forest.columns, forest.leaves)
    stride = 0 if variation.shared else variation.donors[:, 0].size
    lanes, groups = np.empty(_LANES + points + 1, _LANE), variation.groups.astype(np.int64)
    _detour.run(cells, stride, groups, variation.starts, *trees, lanes, changes.reshape(-1, forest.outputs))
    return (changes[:, :points] + (changes[:, points:] + forest.base)).transpose(1, 0, 2)


@kernel(
    given("f8"),
    uint64,
    given("i8"),
    given("i8"),
    given(NODE),
    given("u4"),
    given("i4"),
    given("i4"),
    given("f8", 2),
    filled(_LANE),
    filled("f8", 2),
)
def _detour(
    cells: Floats,
    stride: int,
    groups: Ints,
    starts: Ints,
    nodes: Array,
    sets: Ints,
    roots: Ints,
    columns: Ints,
    leaves: Floats,
    lanes: Array,
    changes: Floats,
) -> None:
    """For each row, add what each point changes, and then its own score. Detours advance in lockstep."""
    width, points = len(groups), starts[len(starts) - 1]
    rows, visit = len(changes) // (points + 1), 0
    left_at, walking = np.empty(points, np.int64), np.empty(len(lanes), np.int64)
    for point in range(points):
        left_at[point] = 0
    for tree in range(len(roots)):
        count, column = 0, uint64(columns[tree])
        for row in range(rows):
            at, first_lane, visit = roots[tree], count, visit + 1
            while at >= 0:
                node = nodes[uint64(at)]
                side = goes_right(node, sets, cells[uint64(row * width + node.feature)])
                group, at = groups[uint64(node.feature)], node.children[uint64(side)]
                donor, other = rows * width + row * np.int64(stride), node.children[uint64(not side)]
                for point in range(starts[group], starts[group + 1] if group >= 0 else 0):
                    turns = goes_right(node, sets, cells[uint64(donor + node.feature)]) != side
                    lane, before = lanes[uint64(count)], left_at[uint64(point)]
                    lane.at, lane.donor, lane.group, lane.answer = other, donor, group, point
                    count += turns & (before != visit)
                    left_at[uint64(point)] = max(before, visit * turns)
                    donor += width
            for place in range(first_lane, count):
                lane = lanes[uint64(place)]
                lane.own, lane.leaf, lane.answer = row * width, ~at, lane.answer + row * (points + 1)
            for output in range(leaves.shape[1]):
                changes[row * (points + 1) + points, column + uint64(output)] += leaves[~at, output]
            if count < _LANES and row < rows - 1:
                continue
            active = 0
            for place in range(count):
                walking[uint64(active)] = place
                active += lanes[uint64(place)].at >= 0
            while active:
                kept = 0
                for place in range(active):
                    current = walking[uint64(place)]
                    lane = lanes[uint64(current)]
                    node = nodes[uint64(lane.at)]
                    varied = groups[uint64(node.feature)] == lane.group
                    x = cells[uint64(lane.own + varied * (lane.donor - lane.own) + node.feature)]
                    lane.at = node.children[uint64(goes_right(node, sets, x))]
                    walking[uint64(kept)] = current
                    kept += lane.at >= 0
                active = kept
            for output in range(leaves.shape[1]):
                for place in range(count):
                    lane = lanes[uint64(place)]
                    change = leaves[uint64(~lane.at), output] - leaves[uint64(lane.leaf), output]
                    changes[uint64(lane.answer), column + uint64(output)] += change
            count = 0
