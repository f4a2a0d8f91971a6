"""A model for each known person, and the population model for anyone else, as one model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.metrics.inner import probabilities
from foldwise.model.model import Model
from foldwise.prepare.preparation import Preparation


def raw_scores(values: Floats) -> Floats:
    """Numbers or probabilities as the raw scores that would give them."""
    if values.ndim == 1:
        return values[:, None]
    logs = np.log(np.maximum(values, 1e-15))
    return logs if values.shape[1] > 2 else np.diff(logs)


@stored
@dataclass(frozen=True, eq=False)
class Personal:
    """A linear model for each person. `weights` is (people, 1 + features, outputs), intercept first.

    Its raw scores are added to those of a `constant` or, with none, to the population model's.
    """

    preparation: Preparation
    weights: Floats
    constant: Floats | None

    def values(self, X: Floats, people: Ints, population: Floats) -> Floats:
        """Probabilities or numbers, given the `population` model's for the same rows."""
        features = self.preparation.apply(X)
        shared = raw_scores(population if self.constant is None else self.constant[None])
        scores = shared + self.weights[people, 0]
        for place in range(features.shape[1]):
            scores += features[:, place, None] * self.weights[people, place + 1]
        return probabilities(scores) if population.ndim == 2 else scores[:, 0]


@stored
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IndividualModel(Model):
    """`estimate` covers later rows of known people, and `population.estimate` covers newcomers.

    The last column of `schema` names the person. `ensemble` and `leaderboard` are the population model's.
    """

    population: Model
    personal: Personal

    def knows(self, rows: Any) -> Bools:
        """Which rows get an individual model. A new or blank person gets the population model."""
        return self._known(self.schema.encode(rows))

    def values(self, X: Floats) -> Floats:
        features, known = np.ascontiguousarray(X[:, :-1]), self._known(X)
        values = self.population.values(features)
        if known.any():
            values[known] = self.personal.values(features[known], X[known, -1].astype(np.intp), values[known])
        return values

    def bounds(self, X: Floats, values: Floats, level: float) -> Array:
        bounds = self.population.bounds(np.ascontiguousarray(X[:, :-1]), values, level)
        if (known := self._known(X)).any():
            bounds[known] = super().bounds(X[known], values[known], level)
        return bounds

    def to_dict(self) -> dict[str, Any]:
        newcomers = self.population.estimate.to_dict()
        return super().to_dict() | {"people": len(self.personal.weights), "newcomer_estimate": newcomers}

    def _known(self, X: Floats) -> Bools:
        return X[:, -1] < len(self.personal.weights)

    def __repr__(self) -> str:
        return (
            f"IndividualModel({self.target.name!r}, {self.metric} {self.estimate.value:.4g} for "
            f"{len(self.personal.weights):,} known people, "
            f"{self.population.estimate.value:.4g} for newcomers)"
        )
