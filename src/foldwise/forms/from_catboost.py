"""CatBoost's JSON export as a forest."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.forms.forest import Forest
from foldwise.forms.from_trees import Tree, for_float32_inputs, join_trees

_LINKS = {
    **dict.fromkeys(
        ["RMSE", "MultiRMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh"], "identity"
    ),
    **dict.fromkeys(["Poisson", "Tweedie"], "exp"),
    **dict.fromkeys(["Logloss", "CrossEntropy"], "logistic"),
    "MultiClass": "softmax",
}


def from_catboost(model: Any) -> tuple[Forest, str]:
    """The forest and its link. Splits on categories, text and embeddings rest on hashes, and are refused."""
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        raise FoldwiseError(
            "CatBoost models with categorical or text columns cannot be converted. Encode them first."
        )
    loss = model.get_all_params().get("loss_function", "custom").partition(":")[0]
    if loss not in _LINKS:
        raise FoldwiseError(f"CatBoost's loss {loss!r} cannot be converted.")
    with tempfile.TemporaryDirectory(prefix="foldwise-") as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        export = json.loads(path.read_bytes())
    features = export["features_info"]["float_features"]
    missing_left = np.array([feature["nan_value_treatment"] != "AsTrue" for feature in features])
    scale, bias = export["scale_and_bias"]
    shapes = (
        map(_symmetric, export["oblivious_trees"])
        if "oblivious_trees" in export
        else map(_nested, export["trees"])
    )
    trees = [_tree(*shape, scale, missing_left) for shape in shapes]
    base = np.zeros(trees[0].values.shape[1]) + (bias or 0.0)
    return join_trees(trees, len(features), base), _LINKS[loss]


_Shape = tuple[Ints, Ints, Floats, Floats]  # each node's left child, feature, border and values


def _tree(
    left: Ints, feature: Ints, border: Floats, values: Floats, scale: float, missing_left: Bools
) -> Tree:
    threshold = for_float32_inputs(border.astype(np.float32).astype(np.float64))
    return Tree(
        left, np.where(left < 0, -1, left + 1), feature, threshold, missing_left[feature], scale * values
    )


def _symmetric(tree: dict[str, Any]) -> _Shape:
    """Split i gives bit i of a leaf's number, so the last split is the root."""
    splits = (tree["splits"] or [])[::-1]
    inner, widths = 2 ** len(splits) - 1, 2 ** np.arange(len(splits) + 1)
    leaves = np.reshape(tree["leaf_values"], (inner + 1, -1))
    return (
        np.append(2 * np.arange(inner) + 1, np.full(inner + 1, -1)),
        np.repeat([*(split["float_feature_index"] for split in splits), 0], widths),
        np.repeat([*(split["border"] for split in splits), 0.0], widths),
        np.vstack([np.zeros((inner, leaves.shape[1])), leaves]),
    )


def _nested(root: dict[str, Any]) -> _Shape:
    nodes, left = [root], []
    for node in nodes:  # the list grows as it is read, breadth first
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    splits = [node.get("split", {"float_feature_index": 0, "border": 0.0}) for node in nodes]
    zero = np.zeros(np.size(nodes[-1]["value"]))
    return (
        np.array(left),
        np.array([split["float_feature_index"] for split in splits]),
        np.array([split["border"] for split in splits], np.float64),
        np.array([zero + node.get("value", 0.0) for node in nodes]),
    )
