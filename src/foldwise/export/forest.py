"""The forest form, as a TreeEnsemble in double precision. In float32 a value could cross its threshold."""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.export.graph import Value, upright
from foldwise.forms.forest import Forest
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT

_AT_MOST, _MEMBER = 0, 6


def forest(form: Forest, X: Value) -> Value:
    trees, split = _tree_of_each_leaf(form), form.roots >= 0
    leaves, base = form.leaves, form.base.copy()
    for leaf, column in zip(~form.roots[~split], form.columns[~split], strict=True):
        base[column : column + leaves.shape[1]] += leaves[leaf]
    if not split.any():
        return X.repeated(base)
    if leaves.shape[1] == 1:
        return _walked(form, X, leaves[:, 0], form.columns[trees], form.outputs).transpose() + upright(base)
    # A leaf in ONNX holds one number. So that no tree is repeated for each output, it names a row of a table.
    wide = np.zeros((len(leaves), form.outputs))
    np.put_along_axis(wide, form.columns[trees, None] + np.arange(leaves.shape[1]), leaves, axis=1)
    table, rows = np.unique(wide, axis=0, return_inverse=True)
    targets = np.maximum(np.cumsum(split) - 1, 0)[trees]
    reached = _walked(form, X, rows.ravel().astype(float), targets, int(split.sum()))
    return X.like(table)[reached.cast(np.int64)].sum(axis=1, keep=False).transpose() + upright(base)


def _walked(form: Forest, X: Value, weights: Floats, targets: Ints, width: int) -> Value:
    """Of shape (rows, width): the sums of the `weights` of the leaves reached, each under its target."""
    nodes, roots = form.nodes, form.roots[form.roots >= 0].astype(np.int64)
    # Leaves that are alike are written once.
    leaves, numbers = np.unique(targets + 1j * weights, return_inverse=True)
    children = nodes["children"].astype(np.int64)
    ends = children < 0
    children[ends] = numbers[~children[ends]]
    # onnxruntime may take a root for a leaf if its children have one number, though only one is a leaf.
    for root in roots[(children[roots, 0] == children[roots, 1]) & (ends[roots, 0] != ends[roots, 1])]:
        leaves = np.append(leaves, leaves[children[root, 0]])
        children[root, ends[root]] = len(leaves) - 1
    categorical = nodes["flags"] & CATEGORICAL > 0
    sets = [_members(form.sets, int(start)) for start in nodes["threshold"][categorical]]
    return X.transpose().op(
        "TreeEnsemble",
        n_targets=width,
        tree_roots=roots,
        nodes_modes=np.where(categorical, _MEMBER, _AT_MOST).astype(np.uint8),
        nodes_featureids=nodes["feature"].astype(np.int64),
        nodes_splits=np.where(categorical, 0.0, nodes["threshold"]),
        nodes_missing_value_tracks_true=nodes["flags"] & MISSING_RIGHT == 0,
        nodes_truenodeids=children[:, 0],
        nodes_trueleafs=ends[:, 0],
        nodes_falsenodeids=children[:, 1],
        nodes_falseleafs=ends[:, 1],
        leaf_targetids=leaves.real.astype(np.int64),
        leaf_weights=leaves.imag.copy(),
        **({"membership_values": np.concatenate(sets)} if sets else {}),
    )


def _members(sets: Ints, start: int) -> Floats:
    """A set's codes, and the NaN that ends them. An empty set gets a code that no category has."""
    words = sets[start + 1 : start + 1 + sets[start]].astype("<u4")
    codes = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
    return np.append(codes if len(codes) else 2**30, np.nan)


def _tree_of_each_leaf(form: Forest) -> Ints:
    owners = np.zeros(len(form.leaves), np.int64)
    level, trees = form.roots, np.arange(len(form.roots))
    while len(level):
        owners[~level[level < 0]] = trees[level < 0]
        level, trees = form.nodes["children"][level[level >= 0]].ravel(), np.repeat(trees[level >= 0], 2)
    return owners
