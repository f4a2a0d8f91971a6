"""The neighbours form: the weighted mean of what the nearest stored rows hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import require
from foldwise.forms.plain import VariedPlainly, in_blocks

# Past this many inputs a k-d tree visits most rows anyway, and a plain scan is faster.
_MOST_TREE_INPUTS = 7


@stored
@dataclass(frozen=True, eq=False)
class Neighbours(VariedPlainly):
    """Each of the `k` nearest `rows` counts by its weight, and if `by_distance`, by one over its distance."""

    rows: Floats
    values: Floats
    weights: Floats
    k: int
    by_distance: bool

    def __post_init__(self) -> None:
        require(self.rows.ndim == self.values.ndim == 2 and self.weights.ndim == 1, "neighbours")
        require(isinstance(self.k, int | np.integer), "neighbours")
        require(1 <= self.k <= len(self.rows) == len(self.values) == len(self.weights), "neighbours")

    @property
    def inputs(self) -> int:
        return self.rows.shape[1]

    @property
    def outputs(self) -> int:
        return self.values.shape[1]

    @property
    def cost(self) -> float:
        return len(self.rows) * (0.5 + 0.05 * self.inputs)

    def predict(self, X: Floats) -> Floats:
        return in_blocks(lambda some: self.mean(*self.nearest(some)), X, self.k * self.outputs)

    def nearest(self, X: Floats) -> tuple[Floats, Ints]:
        """The distances and places of each row's `k` nearest, in order."""
        require(X.shape[1] == self.inputs, "width of input")
        distances, places = self._index.query(X, self.k)
        return distances.reshape(len(X), self.k), places.reshape(len(X), self.k)

    def mean(self, distances: Floats, places: Ints) -> Floats:
        votes = self.weights[places]
        if self.by_distance:
            # Rows at no distance at all share the whole vote.
            votes = votes / np.maximum(distances, 1e-100)
        return np.einsum("rk,rko->ro", votes / votes.sum(axis=1, keepdims=True), self.values[places])

    @cached_property
    def _index(self) -> Any:
        if self.inputs <= _MOST_TREE_INPUTS:
            from scipy.spatial import KDTree

            return KDTree(self.rows)
        from foldwise.forms.scan import Scan

        return Scan(self.rows)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_index"}
