"""A forest's exact interventional Shapley values, leaf by leaf.

On the way to a leaf, a row fails the splits of some players. Take a row that fails q players and a background
row that fails p others. Their mixture reaches the leaf when it takes the p from the row and the q from the
background. Each of the p then gains (p - 1)! q! / (p + q)! of the leaf, and each of the q loses p! (q - 1)! /
(p + q)!. Rows that fail the same players get the same shares, so these are worked out once for each pattern.
"""

import math
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numba import int64, uint64

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.form import require
from foldwise.forms.marking import mark, trailing_zeros
from foldwise.forms.nodes import NODE
from foldwise.kernels import filled, given, kernel

if TYPE_CHECKING:
    from foldwise.forms.forest import Forest

_MOST_PLAYERS = 64
_SLOT_BITS = 11
_SLOTS = 2**_SLOT_BITS


def forest_shapley(
    forest: "Forest", X: Floats, background: Floats, players: Ints, count: int
) -> Floats | None:
    """Values of shape (rows, count, outputs), or None if one path tests more than 64 players."""
    require(X.shape[1] == background.shape[1] == len(players) == forest.inputs, "width of input")
    require(((players >= 0) & (players < count)).all(), "players")
    depth, level = 1, forest.roots
    while len(level := forest.nodes["children"][level[level >= 0]].ravel()):
        depth += 1
    out = np.zeros((forest.outputs, len(X), count))
    cells = np.concatenate([X, background]).T.ravel()
    trees = (forest.nodes, forest.sets, forest.roots, forest.columns, forest.leaves)
    if not _shapley.run(cells, *trees, players.astype(np.int64), depth, _gains(), out):
        return None
    return out.transpose(1, 2, 0) / len(background)


@cache
def _gains() -> Floats:
    """(p - 1)! q! / (p + q)! at [p, q]."""
    sizes = range(_MOST_PLAYERS + 1)
    return np.array([[1 / (p * math.comb(p + q, p)) if p else 0.0 for q in sizes] for p in sizes])


@kernel(
    given("f8"),
    given(NODE),
    given("u4"),
    given("i4"),
    given("i4"),
    given("f8", 2),
    given("i8"),
    int64,
    given("f8", 2),
    filled("f8", 3),
)
def _shapley(
    cells: Floats,
    nodes: Array,
    sets: Ints,
    roots: Ints,
    columns: Ints,
    leaves: Floats,
    players: Ints,
    depth: int,
    gains: Floats,
    out: Floats,
) -> bool:
    """`cells` runs feature by feature, over the rows and then the background. Bit k stands for `path[k]`."""
    rows, total, one, none = out.shape[1], len(cells) // len(players), uint64(1), uint64(0)
    failed = np.empty(depth * total, np.uint64)
    path, stack = np.empty(_MOST_PLAYERS, np.uint64), np.empty((depth, 3), np.int64)
    patterns, sizes, copies = np.empty(total, np.uint64), np.empty(total, np.int64), np.empty(total)
    fitting = np.empty(total, np.int64)
    # A cache of patterns with one place for each hash. An entry counts only if it bears the current `stamp`.
    tags, stamps, places = np.empty(_SLOTS, np.uint64), np.empty(_SLOTS, np.int64), np.empty(_SLOTS, np.int64)
    shares, stamp = np.empty(_SLOTS * _MOST_PLAYERS), 0
    for i in range(_SLOTS):
        stamps[i] = 0
    for i in range(total):
        failed[i] = 0
    for tree in range(len(roots)):
        level = 0
        # The node, its next side, and the players so far.
        stack[0, 0], stack[0, 1], stack[0, 2] = roots[tree], 0, 0
        while level >= 0:
            at, side, width = stack[level, 0], stack[level, 1], stack[level, 2]
            here = uint64(level * total)
            if at >= 0 and side < 2:
                node, bit = nodes[at], 0
                while bit < width and path[bit] != uint64(players[node.feature]):
                    bit += 1
                if bit == _MOST_PLAYERS:
                    return False
                path[bit], stack[level, 1] = players[node.feature], side + 1
                level += 1
                stack[level, 0], stack[level, 1] = node.children[side], 0
                stack[level, 2] = width + (bit == width)
                for i in range(total):
                    failed[here + uint64(total + i)] = failed[here + uint64(i)]
                flag = one << uint64(bit)
                left, right = flag if side else none, none if side else flag
                mark(node, sets, cells, node.feature * total, total, left, right, failed, level * total)
                continue
            level -= 1
            if at >= 0:
                continue
            mixer = one << uint64(64 - _SLOT_BITS) if width <= _SLOT_BITS else uint64(0x1E3779B97F4A7C15)
            stamp += 2
            kinds = 0
            for turn in range(total):
                row = total - 1 - turn  # the background comes first
                pattern, now = failed[here + uint64(row)], stamp + (row < rows)
                slot = (pattern * mixer) >> uint64(64 - _SLOT_BITS)
                first = slot * uint64(width)
                if stamps[slot] != now or tags[slot] != pattern:
                    stamps[slot], tags[slot], size, bits = now, pattern, 0, pattern
                    while bits:
                        size, bits = size + 1, bits & (bits - one)
                    if row >= rows:
                        patterns[kinds], sizes[kinds], copies[kinds], places[slot] = pattern, size, 0.0, kinds
                        kinds += 1
                    else:
                        found, lost = 0, 0.0
                        for kind in range(kinds):
                            fitting[uint64(found)] = kind
                            found += patterns[kind] & pattern == none
                        for k in range(width):
                            shares[first + uint64(k)] = 0.0
                        for place in range(found):
                            kind = fitting[place]
                            gain, bits = copies[kind] * gains[sizes[kind], size], patterns[kind]
                            lost += copies[kind] * gains[size, sizes[kind]]
                            while bits:
                                shares[first + trailing_zeros(bits)] += gain
                                bits &= bits - one
                        for k in range(width):
                            shares[first + uint64(k)] -= lost * ((pattern >> uint64(k)) & one)
                        places[slot] = found
                if row >= rows:
                    copies[places[slot]] += 1.0
                elif places[slot]:
                    for output in range(leaves.shape[1]):
                        value, column = leaves[uint64(~at), output], uint64(columns[tree] + output)
                        for k in range(width):
                            out[column, uint64(row), path[k]] += value * shares[first + uint64(k)]
    return True
