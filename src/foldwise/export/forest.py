"""The forest form, as TreeEnsembles in double precision. In float32 a value could cross its threshold.

Some releases of onnxruntime crash on splits by a set of categories. So a table gives the side that each
category takes in each such split, and the trees see only numbers.
"""

import numpy as np

from foldwise.arrays import Array, Bools, Ints
from foldwise.export.graph import Value, joined, total, upright
from foldwise.forms.forest import Forest
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT

# Trees go in groups with about this many splits by category, which bounds the memory that a row takes.
_SETS_IN_A_GROUP = 512
_AT_MOST = 0


def forest(form: Forest, X: Value) -> Value:
    owners, split = _owners(form), form.roots >= 0
    leaves, base = form.leaves, form.base.copy()
    for leaf, column in zip(~form.roots[~split], form.columns[~split], strict=True):
        base[column : column + leaves.shape[1]] += leaves[leaf]
    if not split.any():
        return X.repeated(base)
    sets = np.bincount(owners[np.flatnonzero(form.nodes["flags"] & CATEGORICAL)], minlength=len(split))

    def walked(trees: Bools, weights: Array, apart: bool) -> list[Value]:
        groups = np.cumsum(sets * trees) // _SETS_IN_A_GROUP
        return [
            _walked(form, X, trees & (groups == at), owners, weights, apart)
            for at in np.unique(groups[trees])
        ]

    if leaves.shape[1] == 1:
        # onnxruntime has a faster way for trees that all add to one output.
        sums = [walked(split & (form.columns == at), leaves[:, 0], apart=False) for at in range(form.outputs)]
        return joined([total(own).reshape(1, -1) if own else X.repeated(0) for own in sums]) + upright(base)
    # A leaf in ONNX holds one number. So that no tree is repeated for each output, it names a row of a table.
    wide, first = np.zeros((len(leaves), form.outputs)), form.columns[owners[~np.arange(len(leaves))], None]
    np.put_along_axis(wide, first + np.arange(leaves.shape[1]), leaves, axis=1)
    table, rows = np.unique(wide, axis=0, return_inverse=True)
    reached = joined(walked(split, rows.ravel(), apart=True), axis=1).cast(np.int64)
    return X.like(table)[reached].sum(axis=1, keep=False).transpose() + upright(base)


def _walked(form: Forest, X: Value, trees: Bools, owners: Ints, weights: Array, apart: bool) -> Value:
    """The `weights` of the leaves that each row reaches in some `trees`: their sum, or each `apart`."""
    kept = trees[owners[: len(form.nodes)]]
    (nodes, rows), numbers = _numeric(form, form.nodes[kept], X), np.cumsum(kept, dtype=np.int64) - 1
    roots, children = numbers[form.roots[trees]], nodes["children"].astype(np.int64)
    ends = children < 0
    targets = (np.cumsum(trees) - 1)[owners[children[ends]]] * apart
    # Leaves that are alike are written once. A complex number makes one key of a target and a weight.
    leaves, children[ends] = np.unique(targets + 1j * weights[~children[ends]], return_inverse=True)
    children[~ends] = numbers[children[~ends]]
    # onnxruntime takes a root whose children have one number for a leaf, and then reads the wrong leaf.
    for root in roots[children[roots, 0] == children[roots, 1]]:
        side = ends[root].argmax()
        leaves = np.append(leaves, leaves[children[root, side]])
        children[root, side] = len(leaves) - 1
    return rows.op(
        "TreeEnsemble",
        n_targets=len(roots) if apart else 1,
        tree_roots=roots,
        nodes_modes=np.full(len(nodes), _AT_MOST, np.uint8),
        nodes_featureids=nodes["feature"].astype(np.int64),
        nodes_splits=nodes["threshold"],
        nodes_missing_value_tracks_true=nodes["flags"] & MISSING_RIGHT == 0,
        nodes_truenodeids=children[:, 0],
        nodes_trueleafs=ends[:, 0],
        nodes_falsenodeids=children[:, 1],
        nodes_falseleafs=ends[:, 1],
        leaf_targetids=leaves.real.astype(np.int64),
        leaf_weights=leaves.imag.copy(),
    )


def _numeric(form: Forest, nodes: Array, X: Value) -> tuple[Array, Value]:
    """The same splits by thresholds alone, and their input, of the shape (rows, inputs and sides)."""
    categorical = nodes["flags"] & CATEGORICAL > 0
    numeric, parts, width = nodes.copy(), [X.transpose()], form.inputs
    for feature in np.unique(nodes["feature"][categorical]):
        own = categorical & (nodes["feature"] == feature)
        sides, which = np.unique(_sides(form.sets, nodes[own]), axis=0, return_inverse=True)
        code, unseen = X[feature], sides.shape[1] - 2
        code = code.provided((code > -1) & (code < unseen), unseen).unless(code.missing(), unseen + 1)
        parts.append(X.graph.constant(sides.T)[code.cast(np.int64)].cast(float))
        numeric["feature"][own], numeric["threshold"][own] = width + which.ravel(), 0.5
        width += len(sides)
    return numeric, joined(parts, axis=1)


def _sides(sets: Ints, nodes: Array) -> Ints:
    """For each split, 1 under each code that goes right. The last two are any higher code, and none."""
    starts = upright(nodes["threshold"].astype(np.intp))
    places = np.arange(1, sets[starts].max() + 1)
    words = np.where(places <= sets[starts], sets.take(starts + places, mode="clip"), 0).astype("<u4")
    left = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
    left = left[:, : np.flatnonzero(left.any(axis=0)).max(initial=0) + 1]
    return np.column_stack([1 - left, np.ones(len(nodes)), nodes["flags"] & MISSING_RIGHT]).astype(np.uint8)


def _owners(form: Forest) -> Ints:
    """The tree of each node, and counting from the end as `children` does, of each leaf."""
    owners = np.zeros(len(form.nodes) + len(form.leaves), np.int64)
    level, trees = form.roots, np.arange(len(form.roots))
    while len(level):
        owners[level] = trees
        level, trees = form.nodes["children"][level[level >= 0]].ravel(), np.repeat(trees[level >= 0], 2)
    return owners
