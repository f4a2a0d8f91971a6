"""Trees given as one array for each field of their nodes, as scikit-learn and Treelite give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.forms.forest import Forest
from foldwise.forms.nodes import MISSING_RIGHT, NODE


@dataclass(frozen=True)
class Tree:
    """Numeric splits. Node 0 is the root, and a leaf has a negative `left`."""

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    values: Floats
    column: int = 0


def join_trees(trees: Sequence[Tree], inputs: int, base: Floats) -> Forest:
    sizes = [len(tree.left) for tree in trees]
    first = np.cumsum(sizes) - sizes
    left, right, feature, threshold, missing_left = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("left", "right", "feature", "threshold", "missing_left")
    )
    flags = np.where(missing_left, 0, MISSING_RIGHT)
    splits: Bools = left >= 0
    renamed = np.where(splits, np.cumsum(splits) - 1, -np.cumsum(~splits, dtype=np.int64)).astype(np.int32)
    nodes = np.empty(splits.sum(), NODE)
    nodes["feature"], nodes["threshold"], nodes["flags"] = feature[splits], threshold[splits], flags[splits]
    nodes["children"] = renamed[(np.stack([left, right], axis=1) + np.repeat(first, sizes)[:, None])[splits]]
    leaves = np.concatenate([tree.values[tree.left < 0] for tree in trees]).astype(np.float64)
    columns = np.array([tree.column for tree in trees], np.int32)
    return Forest(
        inputs, nodes, np.empty(0, np.uint32), renamed[first], columns, leaves, base.astype(np.float64)
    )


def for_float32_inputs(threshold: Floats) -> Floats:
    """The t' for which `x <= t'` exactly when `float32(x) <= threshold`."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = threshold.astype(np.float32)
        below = np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = below.astype(np.float64) / 2 + np.nextafter(below, np.float32(np.inf)).astype(np.float64) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def from_sklearn_trees(estimators: Sequence[Any], outputs: slice = slice(None)) -> Forest:
    """The mean of scikit-learn trees: their class shares, or their values."""
    trees = [
        Tree(
            tree.children_left,
            tree.children_right,
            tree.feature,
            for_float32_inputs(tree.threshold),
            tree.missing_go_to_left,
            tree.value.reshape(tree.node_count, -1)[:, outputs] / len(estimators),
        )
        for tree in (estimator.tree_ for estimator in estimators)
    ]
    return join_trees(trees, estimators[0].n_features_in_, np.zeros(trees[0].values.shape[1]))
