"""A forest's answer to a variation, from one bit for each leaf.

Leaves are numbered in depth-first order and cut into pieces of 64. Each split rules out the leaves on the
side that a row does not take, and the row's leaf is the one that is left. What the other inputs rule out is
found once for each row, so a varied row costs only the splits on its own group. A piece that never tests a
group skips it, and so does a grid point that rules out the same leaves as the point before.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numba import boolean, uint64
from numba.extending import register_jitable

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.detours import vary_by_detours
from foldwise.forms.form import require
from foldwise.forms.lanes import aligned, store
from foldwise.forms.leaves import LANES, leaves_left, load, repeated
from foldwise.forms.marking import mark, trailing_zeros
from foldwise.forms.permutes import permutes
from foldwise.forms.slices import ROWS, vary_by_slices
from foldwise.forms.variation import Variation, vary_plainly
from foldwise.kernels import filled, given, kernel

if TYPE_CHECKING:
    from foldwise.forms.forest import Forest

_PIECE = 64
# `left` holds the leaves that are ruled out for a row that goes left.
_TEST = np.dtype(
    [("threshold", "<f8"), ("feature", "<i4"), ("flags", "<i4"), ("left", "<u8"), ("right", "<u8")]
)
_LOW_BITS = np.array([2**count - 1 for count in range(_PIECE + 1)], np.uint64)


def vary_forest(forest: "Forest", X: Floats, variation: Variation) -> Floats:
    require(
        X.shape[1] == len(variation.groups) == variation.donors.shape[2] == forest.inputs, "width of input"
    )
    require(
        variation.donors.shape[1] in (1, len(X)) and variation.points.max() <= len(variation.donors), "donors"
    )
    require(variation.groups.min() >= -1 and variation.groups.max() < len(variation.points), "groups")
    require(max(X.size + variation.donors.size, len(X) * (variation.starts[-1] + 1)) < 2**31, "size of chunk")
    if not forest.splits[variation.groups >= 0].any():
        return np.repeat(forest.predict(X)[None], variation.starts[-1], axis=0)
    if (way := _quickest(forest, variation, max(len(X), 1))) == "plain":
        return vary_plainly(forest.predict, X, variation, forest.outputs)
    if way == "slices" and forest.layout:
        return vary_by_slices(forest, forest.layout, X, variation)
    if way != "bits":
        return vary_by_detours(forest, X, variation)
    pieces, starts = forest.pieces, variation.starts
    rows = np.arange(-(-len(X) // LANES) * LANES).clip(max=len(X) - 1)  # the last fills its vector
    varied = variation.groups >= 0
    donors = variation.donors.transpose(2, 0, 1)[varied]
    changes = aligned((starts[-1] + 1) * forest.outputs * len(rows), np.float64)
    changes.fill(0)
    changes = changes.reshape(starts[-1] + 1, forest.outputs, len(rows))
    _vary.run(
        X[rows].T.ravel(),
        (donors if variation.shared else donors.take(rows, axis=2)).ravel(),
        np.cumsum(varied, dtype=np.int64) - 1,
        variation.shared,
        variation.groups.astype(np.int64),
        starts,
        pieces.tests,
        pieces.ends,
        forest.sets,
        pieces.columns,
        pieces.counts,
        pieces.leaves,
        changes,
    )
    changes[:-1] += changes[-1] + forest.base[:, None]
    return changes[:-1, :, : len(X)].transpose(0, 2, 1)


def _quickest(forest: "Forest", variation: Variation, rows: int) -> str:
    """By the rough nanoseconds for a row. Deep trees favour detours, or with few columns slices."""
    trees, nodes, inputs = max(len(forest.roots), 1), max(len(forest.nodes), 1), forest.inputs
    points, outputs = variation.points, forest.leaves.shape[1]
    splits = np.bincount(variation.groups + 1, forest.splits, len(points) + 1)[1:]
    depth, pieces = np.log2(1 + len(forest.leaves) / trees), max(trees, nodes / _PIECE)
    met, pairs = -pieces * np.expm1(-splits / pieces), (points + 1) // 2  # the pieces that test each group
    step = 0.0045 if pairs.sum() <= 64 else 0.007  # many points outgrow the nearest cache
    sliced = 0.034 * nodes + 0.005 * splits @ pairs + pairs.sum() * (step * nodes + 0.6 * trees * outputs)
    costs = {
        "bits": 0.2 * nodes + outputs * (0.25 * splits.sum() + 3 * met.sum())
        if variation.shared
        else 0.2 * nodes + 0.1 * splits @ points + 0.5 * outputs * met @ (points + 2),
        "detours": trees * depth * (8 + depth * (splits @ points) / nodes),
        "slices": (sliced + 12 * inputs * (points.max() + 2)) * -(-rows // ROWS) * ROWS / rows,
        "plain": points.sum() * (0.016 * nodes + 0.3 * trees * outputs + 12 * inputs) * max(1, 256 / rows),
    }
    return min(costs, key=costs.__getitem__)


@dataclass(frozen=True, eq=False)
class Pieces:
    """The tests of piece p are `tests[ends[p]:ends[p + 1]]`. It has `counts[p]` leaves, and then zeros."""

    tests: Array
    ends: Ints
    columns: Ints
    counts: Ints
    leaves: Floats

    @classmethod
    def of(cls, forest: "Forest") -> Self:
        # Leaf ~c sits at index c from the end, so that a child of either kind indexes these arrays.
        left, right = forest.nodes["children"].T.astype(np.intp)
        count = len(left)
        sizes = np.ones(count + len(forest.leaves), np.int64)
        levels = [forest.roots[forest.roots >= 0].astype(np.intp)]
        while len(levels[-1]):
            below = np.concatenate([left[levels[-1]], right[levels[-1]]])
            levels.append(below[below >= 0])
        for level in reversed(levels):
            sizes[level] = sizes[left[level]] + sizes[right[level]]
        per_tree = -(-sizes[forest.roots] // _PIECE)
        first = np.zeros_like(sizes)
        first[forest.roots] = _PIECE * (np.cumsum(per_tree) - per_tree)
        for level in levels:
            first[left[level]], first[right[level]] = first[level], first[level] + sizes[left[level]]

        start, middle, end = first[:count], first[right], first[:count] + sizes[:count]
        spans = (end - 1) // _PIECE - start // _PIECE + 1
        node = np.repeat(np.arange(count), spans)
        piece = (start // _PIECE - np.cumsum(spans) + spans)[node] + np.arange(len(node))
        order = np.argsort(piece, kind="stable")
        node, piece = node[order], piece[order]
        low, mid, high = (
            _LOW_BITS[(edge[node] - _PIECE * piece).clip(0, _PIECE)] for edge in (start, middle, end)
        )
        tests = np.empty(len(node), _TEST)
        for name in ("threshold", "feature", "flags"):
            tests[name] = forest.nodes[name][node]
        tests["left"], tests["right"] = high ^ mid, mid ^ low

        leaves = np.zeros((per_tree.sum(), forest.leaves.shape[1], _PIECE + 1))
        places = first[count:][::-1]
        leaves[places // _PIECE, :, places % _PIECE] = forest.leaves
        ends = np.searchsorted(piece, np.arange(len(leaves) + 1)).astype(np.int64)
        counts = np.bincount(places // _PIECE).astype(np.int32)
        return cls(tests, ends, np.repeat(forest.columns, per_tree), counts, leaves)


@register_jitable(_nrt=False, forceinline=True)
def _move(
    leaves: Floats,
    table: tuple[int, int, Any],
    others: Ints,
    gone: Any,
    before: Floats,
    after: Floats,
    changes: Floats,
    line: tuple[int, int],
) -> None:
    """Put in `after` the leaves that `others` and `gone` leave, and add their gain on `before` to a line."""
    (piece, output, count), (point, column), rows = table, line, changes.shape[2]
    if permutes():
        first = (piece * leaves.shape[1] + output) * leaves.shape[2]
        at = (point * changes.shape[1] + column) * (rows // LANES)
        for part in range(rows // LANES):
            value = leaves_left(leaves, first, count, load(others, part) | repeated(gone))
            store(changes, at + part, load(changes, at + part) + (value - load(before, part)))
            store(after, part, value)
        return
    for row in range(rows):
        one = leaves[uint64(piece), uint64(output), trailing_zeros(~(others[row] | gone))]
        changes[uint64(point), uint64(column), row] += one - before[row]
        after[row] = one


@kernel(
    given("f8"),
    given("f8"),
    given("i8"),
    boolean,
    given("i8"),
    given("i8"),
    given(_TEST),
    given("i8"),
    given("u4"),
    given("i4"),
    given("i4"),
    given("f8", 3),
    filled("f8", 3),
)
def _vary(
    X: Floats,
    donors: Floats,
    lines: Ints,
    shared: bool,
    groups: Ints,
    starts: Ints,
    tests: Array,
    ends: Ints,
    sets: Ints,
    columns: Ints,
    counts: Ints,
    leaves: Floats,
    changes: Floats,
) -> None:
    """Add what each point changes in each row's scores to `changes`, and the scores themselves after those.

    `X` and `donors` run feature by feature, the latter only for those that vary, at their `lines`. With
    `shared` donors, each point first gets its change from the point before, and those are summed at the end.
    """
    rows, stride, slots = changes.shape[2], len(donors) // (lines[len(lines) - 1] + 1), len(starts)
    ruled_out = np.empty(slots * rows, np.uint64)  # by each group; slot 0 is for the inputs that stay
    once, twice, others = np.empty(rows, np.uint64), np.empty(rows, np.uint64), np.empty(rows, np.uint64)
    moved, plain, before = np.empty(stride, np.uint64), np.empty(rows), np.empty(rows)
    both, nothing = np.empty(rows, np.uint64), uint64(0)
    # The tests of each slot form a chain, from its `latest` back through `earlier`.
    latest, used, earlier = (
        np.empty(slots, np.int64),
        np.empty(slots, np.int64),
        np.empty(len(tests), np.int64),
    )
    for slot in range(slots):
        latest[slot] = -1
    for piece in range(len(columns)):
        count = 0
        for place in range(ends[piece], ends[piece + 1]):
            test = tests[place]
            slot = groups[test.feature] + 1
            if latest[slot] < ends[piece]:
                used[count] = slot
                count += 1
                for row in range(rows):
                    ruled_out[uint64(slot * rows + row)] = 0
            earlier[place], latest[slot] = latest[slot], place
            mark(test, sets, X, test.feature * rows, rows, test.left, test.right, ruled_out, slot * rows)
        for row in range(rows):
            once[row], twice[row] = 0, 0
        for turn in range(count):
            at = uint64(used[turn] * rows)
            for row in range(rows):
                twice[row] |= once[row] & ruled_out[at + uint64(row)]
                once[row] |= ruled_out[at + uint64(row)]
        for output in range(leaves.shape[1]):
            column, table = columns[piece] + output, (piece, output, np.int64(counts[piece]))
            for row in range(rows):
                plain[row] = 0
            _move(leaves, table, once, nothing, plain, plain, changes, (len(changes) - 1, column))
            for turn in range(count):
                slot = used[turn]
                if slot == 0:
                    continue
                first, points, at = starts[slot - 1], starts[slot] - starts[slot - 1], uint64(slot * rows)
                size = points if shared else points * rows
                for i in range(size):
                    moved[i] = 0
                place = latest[slot]
                while place >= ends[piece]:
                    test = tests[place]
                    source, start = lines[test.feature] * stride, np.int64(0)
                    mark(test, sets, donors, source, size, test.left, test.right, moved, start)
                    place = earlier[place]
                for row in range(rows):
                    others[row] = twice[row] | (once[row] & ~ruled_out[at + uint64(row)])
                    before[row] = plain[row]
                for point in range(points):
                    line = (first + point, column)
                    if not shared:
                        at = uint64(point * rows)
                        for row in range(rows):
                            both[row] = others[row] | moved[at + uint64(row)]
                        _move(leaves, table, both, nothing, plain, before, changes, line)
                    elif point == 0 or moved[point] != moved[point - 1]:
                        _move(leaves, table, others, moved[point], before, before, changes, line)
    for slot in range(1, slots if shared else 0):
        for point in range(starts[slot - 1] + 1, starts[slot]):
            for column in range(changes.shape[1]):
                for row in range(rows):
                    changes[point, column, row] += changes[point - 1, column, row]
