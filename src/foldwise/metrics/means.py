"""Measures made from weighted means of one loss for each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.inner import InnerLoss
from foldwise.metrics.predictions import Predictions
from foldwise.stats.intervals import Interval, Spread, skewed_t
from foldwise.stats.units import Units

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def log_losses(predictions: Predictions) -> Floats:
    """Minus the log of the true class's probability. A probability of zero costs about 36."""
    given = predictions.values[np.arange(len(predictions)), predictions.y]
    return -np.log(np.clip(given, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))


def brier_losses(predictions: Predictions) -> Floats:
    """Squared errors summed over the classes, and halved for two classes as is the custom."""
    errors = predictions.values.copy()
    errors[np.arange(len(predictions)), predictions.y] -= 1
    return np.einsum("rc,rc->r", errors, errors) / (1 if predictions.positive is None else 2)


def regression_losses(loss: InnerLoss, predictions: Predictions) -> Floats:
    return loss.rows(predictions.y, predictions.values)


@dataclass(frozen=True)
class MeanLoss:
    """The mean of the rows' losses, raised to `power`: one half for the root mean square."""

    losses: Callable[[Predictions], Floats]
    power: float = 1.0

    def value(self, predictions: Predictions) -> float:
        return float(predictions.mean(self.losses(predictions)) ** self.power)

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval:
        mean, influence = self._mean(predictions)
        low, high = skewed_t(mean, Spread.of(influence, predictions.shares, units), level)
        return max(low, 0) ** self.power, high**self.power

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        (a, on_a), (b, on_b) = self._powered(ours), self._powered(theirs)
        return skewed_t(a - b, Spread.of(on_a - on_b, ours.shares, units), level)

    def _mean(self, predictions: Predictions) -> tuple[float, Floats]:
        losses = self.losses(predictions)
        mean = predictions.mean(losses)
        return mean, predictions.shares * (losses - mean)

    def _powered(self, predictions: Predictions) -> tuple[float, Floats]:
        mean, influence = self._mean(predictions)
        return mean**self.power, influence * (self.power * mean ** (self.power - 1) if mean else 0)


@dataclass(frozen=True)
class RSquared:
    """One minus the share of the target's variance that is left in the errors."""

    def value(self, predictions: Predictions) -> float:
        error, variance = map(predictions.mean, self._squares(predictions))
        if np.ptp(predictions.y) == 0 or variance == 0:
            return math.nan
        return 1 - error / variance

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval:
        left, influence = self._left(predictions)
        if left == 0:
            return 1.0, 1.0
        low, high = skewed_t(math.log(left), Spread.of(influence / left, predictions.shares, units), level)
        return 1 - math.exp(min(high, 700)), 1 - math.exp(low)

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        (a, on_a), (b, on_b) = self._left(ours), self._left(theirs)
        return skewed_t(b - a, Spread.of(on_b - on_a, ours.shares, units), level)

    def _squares(self, predictions: Predictions) -> tuple[Floats, Floats]:
        errors, deviations = (
            predictions.y - predictions.values,
            predictions.y - predictions.mean(predictions.y),
        )
        return np.square(errors, out=errors), np.square(deviations, out=deviations)

    def _left(self, predictions: Predictions) -> tuple[float, Floats]:
        errors, deviations = self._squares(predictions)
        variance = predictions.mean(deviations)
        left = predictions.mean(errors) / variance
        return left, predictions.shares * (errors - left * deviations) / variance
