"""The forest kernel for few rows or deep trees: many root-to-leaf walks advance in lockstep."""

from typing import Any

import numpy as np
from numba import uint64
from numba.extending import register_jitable

from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT, NODE
from foldwise.kernels import filled, given, kernel

_LANES = 256


@register_jitable(error_model="numpy", _nrt=False, forceinline=True)
def goes_right(node: Any, sets: Ints, x: float) -> bool:
    right = x > node.threshold
    if node.flags & CATEGORICAL:
        start, right = uint64(node.threshold), x == x
        if -1.0 < x < 32.0 * sets[start]:
            code = uint64(np.int64(x))
            word = sets[start + uint64(1) + (code >> uint64(5))]
            right = (word >> (code & uint64(31))) & uint64(1) == 0
    return right | (x != x) & (node.flags & MISSING_RIGHT != 0)


@kernel(
    given("f8", 2),
    given(NODE),
    given("u4"),
    given("i4"),
    given("i4"),
    given("f8", 2),
    given("f8"),
    filled("f8", 2),
)
def walk(
    X: Floats, nodes: Array, sets: Ints, roots: Ints, columns: Ints, leaves: Floats, base: Floats, out: Floats
) -> None:
    """A lane is one row in one tree. Lanes are independent, so the processor overlaps their memory reads.

    Indices are cast to unsigned, which spares numba's test for negative ones.
    """
    scratch = np.empty((3, _LANES), np.int32)
    at, row_of, walking = scratch[0], scratch[1], scratch[2]
    for first in range(0, len(X), _LANES):
        last = min(first + _LANES, len(X))
        for row in range(first, last):
            for output in range(len(base)):
                out[row, output] = base[output]
        together = _LANES // (last - first)
        for first_tree in range(0, len(roots), together):
            last_tree = min(first_tree + together, len(roots))
            lane, count = 0, 0
            for tree in range(first_tree, last_tree):
                for row in range(first, last):
                    at[uint64(lane)], row_of[uint64(lane)], walking[uint64(count)] = roots[tree], row, lane
                    count += roots[tree] >= 0
                    lane += 1
            while count:
                kept = 0
                for place in range(count):
                    current = uint64(walking[place])
                    node = nodes[uint64(at[current])]
                    x = X[uint64(row_of[current]), uint64(node.feature)]
                    child = node.children[uint64(goes_right(node, sets, x))]
                    at[current] = child
                    walking[uint64(kept)] = current
                    kept += child >= 0
                count = kept
            lane = 0
            for tree in range(first_tree, last_tree):
                column = uint64(columns[tree])
                for row in range(first, last):
                    leaf = uint64(~at[uint64(lane)])
                    if leaves.shape[1] == 1:
                        out[uint64(row), column] += leaves[leaf, 0]
                    else:
                        for output in range(leaves.shape[1]):
                            out[uint64(row), column + uint64(output)] += leaves[leaf, output]
                    lane += 1
