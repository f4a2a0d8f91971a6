"""A measure: a formula, with its name, direction and inputs."""

import math
from dataclasses import dataclass
from typing import Protocol

from foldwise.metrics.inner import InnerLoss
from foldwise.metrics.predictions import Predictions
from foldwise.stats.intervals import UNBOUNDED, Interval
from foldwise.stats.units import Units


class Formula(Protocol):
    """How a measure is computed, and how sure it is. Intervals may assume two units and a defined value."""

    def value(self, predictions: Predictions) -> float: ...

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval: ...

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        """The interval of our value minus theirs, on the same rows."""
        ...


@dataclass(frozen=True)
class Measure:
    """A way to score predictions.

    `needs` is "decisions", "probabilities" or "values". `inner` is the loss that learners train on when
    this measure is the goal. `bounds` is the range of possible scores.
    """

    name: str
    formula: Formula
    higher_is_better: bool
    needs: str
    inner: InnerLoss
    bounds: Interval = UNBOUNDED
    custom: bool = False

    @property
    def task(self) -> str:
        return "regression" if self.needs == "values" else "classification"

    def score(self, predictions: Predictions) -> float:
        """The score in its own units. NaN where it is undefined, as the AUC of one class is."""
        weighed = len(predictions) and (predictions.weights is None or predictions.weights.any())
        return self.formula.value(predictions) if weighed else math.nan

    def loss(self, predictions: Predictions) -> float:
        """The score, with its sign turned so that lower is better."""
        score = self.score(predictions)
        return -score if self.higher_is_better else score

    def __repr__(self) -> str:
        return f"Measure({self.name}, {'higher' if self.higher_is_better else 'lower'} is better)"
