"""River's Hoeffding trees (Domingos and Hulten, 2000), with a constant in each leaf."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.forms.forest import Forest
from foldwise.forms.from_trees import Tree, join_trees
from foldwise.prepare.preparation import Read
from foldwise.streams.online.learner import Online, padded

# These bound the memory. The depth allows 1,024 leaves.
_DEPTH, _MEGABYTES, _ROWS_BETWEEN_WEIGHINGS = 10, 100, 100_000
_SPARE = 16


@stored
@dataclass(eq=False)
class HoeffdingTree(Online):
    """River's statistics have no plain form, so only the `latest` form that was asked for is saved."""

    inputs: int
    #: The features of River's tree. Those beyond `inputs` are zero until a late category takes one.
    room: int
    classes: int
    latest: Forest | None = None

    @classmethod
    def start(cls, features: Array, classes: int, seed: int) -> Self:
        has_categories = bool(np.isin(features["read"], (Read.EQUALS, Read.LOOKUP)).any())
        learner = cls(len(features), len(features) + _SPARE * has_categories, classes)
        learner.form()
        return learner

    @property
    def shares(self) -> bool:
        return self.classes > 0

    @property
    def forgot(self) -> bool:
        return self.latest is not None and "_tree" not in vars(self)

    def run(self, X: Floats, y: Array) -> Floats:
        tree, found = self._tree, []
        for cells, outcome in zip(padded(X[:, : self.room].T, self.room).T.tolist(), y.tolist(), strict=True):
            row = dict(enumerate(cells))
            found.append(self._answer(row))
            tree.learn_one(row, outcome)
        return np.array(found)

    def grow(self, features: Array, classes: int) -> None:
        self.inputs, self.classes = len(features), classes

    def form(self) -> Forest:
        if not self.forgot:
            self.latest = join_trees([self._arrays()], self.inputs, np.zeros(len(self._leaf({}))))
        assert self.latest is not None
        return self.latest

    @cached_property
    def _tree(self) -> Any:
        from river import tree

        if self.classes:
            return tree.HoeffdingTreeClassifier(max_depth=_DEPTH, leaf_prediction="mc")
        return tree.HoeffdingTreeRegressor(
            max_depth=_DEPTH,
            leaf_prediction="mean",
            max_size=_MEGABYTES,
            memory_estimate_period=_ROWS_BETWEEN_WEIGHINGS,
        )

    def _answer(self, row: dict[int, float]) -> list[float]:
        return (
            self._leaf(self._tree.predict_proba_one(row)) if self.classes else [self._tree.predict_one(row)]
        )

    def _leaf(self, counts: dict[int, float]) -> list[float]:
        if not self.classes:
            return [0.0]
        total = sum(counts.values())
        shares = [
            counts.get(label, 0) / total if total else 1 / self.classes for label in range(self.classes)
        ]
        return shares if self.classes > 2 else shares[1:]

    def _arrays(self) -> Tree:
        """River lists the nodes level by level, so a split's two children stand side by side."""
        if (nodes := self._tree.to_dataframe()) is None:
            leaf, only = np.array([-1]), self._answer(dict.fromkeys(range(self.room), 0.0))
            return Tree(leaf, leaf, leaf, np.zeros(1), np.ones(1, bool), np.array([only]))
        splits = ~nodes["is_leaf"].to_numpy(bool)
        left = np.where(splits, 2 * np.cumsum(splits) - 1, -1)
        values = [self._leaf(stats) if self.classes else [stats.mean.get()] for stats in nodes["stats"]]
        feature, threshold = nodes["feature"].fillna(0).to_numpy(np.int64), nodes["threshold"].to_numpy(float)
        return Tree(left, left + 1, feature, threshold, splits, np.array(values))
