"""A score with its interval, and the paired advantage of one set of predictions over another."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.plain import picked
from foldwise.stats.intervals import UNBOUNDED, Interval, Spread, skewed_t
from foldwise.stats.units import Units

LEVEL = 0.95


@stored
@dataclass(frozen=True)
class Estimate:
    """A value in the metric's own units, and the ends of its interval."""

    metric: str
    value: float
    low: float
    high: float

    @classmethod
    def within(
        cls, metric: str, value: float, ends: Interval, bounds: Interval, widen: float = 1
    ) -> "Estimate":
        """Stretch the arms about the value, and keep everything inside the bounds."""
        if not math.isfinite(value):
            return cls(metric, value, math.nan, math.nan)
        low, high = value - widen * max(value - ends[0], 0), value + widen * max(ends[1] - value, 0)
        return cls(metric, *(float(np.clip(number, *bounds)) for number in (value, low, high)))

    def shifted(self, by: float) -> "Estimate":
        return Estimate(self.metric, self.value + by, self.low + by, self.high + by)

    def to_dict(self) -> dict[str, Any]:
        return picked(self)

    def __repr__(self) -> str:
        return f"Estimate({self.metric} {self.value:.4g}, {self.low:.4g} to {self.high:.4g})"


def estimate_columns(estimates: Collection[Estimate], value: str = "value") -> dict[str, list[float]]:
    """As three columns of a table: `value`, `low` and `high`."""
    ends = {end: [getattr(each, end) for each in estimates] for end in ("low", "high")}
    return {value: [each.value for each in estimates]} | ends


def estimate(
    measure: Measure, predictions: Predictions, units: Units, *, seed: int = 0, widen: float = 1.0
) -> Estimate:
    """Score fixed predictions, with an interval for new units like these. One unit bounds nothing."""
    value, ends = measure.score(predictions), UNBOUNDED
    if _has_interval(value, predictions, units):
        ends = measure.formula.interval(predictions, units, LEVEL, seed)
    return Estimate.within(measure.name, value, ends, measure.bounds, widen)


def advantage(
    measure: Measure,
    ours: Predictions,
    theirs: Predictions,
    units: Units,
    *,
    seed: int = 0,
    level: float = LEVEL,
    widen: float = 1.0,
) -> Estimate:
    """How much better ours is than theirs on the same rows, in the measure's units."""
    value, ends = measure.loss(theirs) - measure.loss(ours), UNBOUNDED
    if _has_interval(value, ours, units):
        low, high = measure.formula.difference(ours, theirs, units, level, seed)
        ends = (low, high) if measure.higher_is_better else (-high, -low)
    span = measure.bounds[1] - measure.bounds[0]
    return Estimate.within(measure.name, value, ends, (-span, span), widen)


def linear_estimate(name: str, value: float, influence: Floats, shares: Floats, units: Units) -> Estimate:
    """Any unbounded statistic, from each row's term in its error and each row's share of the weight."""
    ends = skewed_t(value, Spread.of(influence, shares, units), LEVEL) if units.count > 1 else UNBOUNDED
    return Estimate.within(name, value, ends, UNBOUNDED)


def _has_interval(value: float, predictions: Predictions, units: Units) -> bool:
    if not math.isfinite(value):
        return False
    weighed = units.count if predictions.weights is None else np.count_nonzero(units.sums(predictions.shares))
    return bool(weighed > 1)
