"""LightGBM's text model as a forest."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.errors import FoldwiseError
from foldwise.forms.forest import Forest
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT, NODE

_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2
_TINY = float(np.float32(1e-35))
# LightGBM writes a model out twice if its text is longer than this, so it is asked for in shorter parts.
_BUFFER = 2**20


def from_lightgbm(booster: Any, iterations: int | None = None) -> Forest:
    """The raw scores of a booster's first `iterations`, or of those that its own `predict` would use."""
    parts = _parts(booster, iterations)
    lines = pc.split_pattern(pa.array(parts, pa.large_string()), "\n").flatten()

    def field(name: str, dtype: type = np.int64) -> Array:
        found = lines.filter(pc.starts_with(lines, f"{name}="))
        words = pc.split_pattern(pc.binary_replace_slice(found, 0, len(name) + 1, ""), " ").flatten()
        return words.filter(pc.not_equal(words, "")).cast(pa.from_numpy_dtype(dtype)).to_numpy().copy()

    decision, leaf_counts = field("decision_type"), field("num_leaves")
    is_set, default_left, missing_kind = decision & 1 > 0, decision & 2 > 0, decision >> 2
    if field("is_linear").any() or (missing_kind[~is_set] == _ZERO_IS_MISSING).any():
        raise FoldwiseError("LightGBM models with linear_tree or zero_as_missing have no forest form.")

    tree_of = np.repeat(np.arange(len(leaf_counts)), leaf_counts - 1)
    first_leaf = np.cumsum(leaf_counts) - leaf_counts
    first_node = first_leaf - np.arange(len(leaf_counts))
    nodes = np.empty(len(decision), NODE)
    nodes["feature"] = field("split_feature")
    for side, child in enumerate([field("left_child"), field("right_child")]):
        nodes["children"][:, side] = np.where(
            child < 0, child - first_leaf[tree_of], child + first_node[tree_of]
        )

    threshold = field("threshold", np.float64)
    # A feature that had no missing cell in training reads one as zero.
    missing_right = np.where(missing_kind == _NAN_IS_MISSING, ~default_left, threshold < 0)
    nodes["flags"] = np.where(is_set, CATEGORICAL | MISSING_RIGHT, MISSING_RIGHT * missing_right)
    # LightGBM reads values this close to zero as zero, so the lower edge of that band goes right.
    threshold[threshold == -_TINY] = np.nextafter(-_TINY, -np.inf)

    lengths = np.diff(field("cat_boundaries"))
    lengths = lengths[lengths > 0]  # each tree's boundaries start again from zero
    starts = np.cumsum(lengths) - lengths
    set_counts = field("num_cat")
    number = (np.cumsum(set_counts) - set_counts)[tree_of[is_set]] + threshold[is_set].astype(np.int64)
    threshold[is_set] = starts[number] + number
    nodes["threshold"] = threshold

    outputs = booster.num_model_per_iteration()
    leaves = field("leaf_value", np.float64)[:, None]
    if "\naverage_output\n" in parts[0]:
        leaves /= len(leaf_counts) // outputs
    return Forest(
        inputs=booster.num_feature(),
        nodes=nodes,
        sets=np.insert(field("cat_threshold"), starts, lengths).astype(np.uint32),
        roots=np.where(leaf_counts > 1, first_node, ~first_leaf).astype(np.int32),
        columns=(np.arange(len(leaf_counts)) % outputs).astype(np.int32),
        leaves=leaves,
        base=np.zeros(outputs),
    )


def _parts(booster: Any, iterations: int | None) -> list[str]:
    """The model's text up to the end of its trees, some iterations at a time."""
    first, trained = booster.model_to_string(num_iteration=1), booster.current_iteration()
    count = min(iterations or max(booster.best_iteration, 0) or trained, trained)
    each = first.index("end of trees") - first.index("\ntree_sizes=")
    step = max(1, int(0.7 * (_BUFFER - len(first)) / each)) if 2 * len(first) < _BUFFER else count
    texts = (booster.model_to_string(min(step, count - start), start) for start in range(0, count, step))
    return [text[: text.rindex("\nend of trees")] for text in texts]
