"""Boosted trees with numeric splits, read through Treelite."""

from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.forms.forest import Forest
from foldwise.forms.from_trees import Tree, for_float32_inputs, join_trees

_LINKS = {"identity": "identity", "sigmoid": "logistic", "softmax": "softmax", "exponential": "exp"}
_LESS_THAN = 2


def from_treelite(importer: Callable[[Any], Any], fitted: Any, float32_inputs: bool) -> tuple[Forest, str]:
    """The forest and its link, from one of Treelite's importers."""
    import treelite

    try:
        model = importer(fitted)
    except (treelite.TreeliteError, NotImplementedError, ValueError) as error:
        raise FoldwiseError(
            f"this {type(fitted).__name__} cannot be converted: {str(error).splitlines()[0]}"
        ) from error
    header = model.get_header_accessor().get_field
    if header("postprocessor") not in _LINKS or header("leaf_vector_shape").max() > 1:
        raise FoldwiseError(f"the objective of this {type(fitted).__name__} cannot be converted.")
    columns = header("target_id") * header("num_class").max() + header("class_id")
    trees = []
    for number, column in enumerate(columns):
        field = model.get_tree_accessor(number).get_field
        threshold = field("threshold")
        threshold = np.where(field("cmp") == _LESS_THAN, np.nextafter(threshold, -np.inf), threshold).astype(
            np.float64
        )
        splits = (field("cleft"), field("cright"), field("split_index"))
        threshold = for_float32_inputs(threshold) if float32_inputs else threshold
        trees.append(
            Tree(*splits, threshold, field("default_left"), field("leaf_value")[:, None], int(column))
        )
    return join_trees(trees, model.num_feature, header("base_scores")), _LINKS[header("postprocessor")]
