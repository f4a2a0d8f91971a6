"""Measures of decisions. Each is a function of three counts for each class, and gets its interval free."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.costs import Costs
from foldwise.metrics.predictions import Predictions
from foldwise.stats.intervals import Interval, Spread, effective_count, skewed_t, t_quantile, wilson
from foldwise.stats.units import Units

# Imagined rows, half of them wrong, that keep a variance above zero when a kind of mistake was never seen.
PHANTOM_ROWS = 2.0


def confusion_counts(predictions: Predictions) -> Floats:
    """The weight of each pair of true class (row) and predicted class (column)."""
    k = predictions.n_classes
    cells = np.bincount(predictions.y * k + predictions.decided, predictions.weights, k * k)
    return cells.reshape(k, k).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Tally:
    """For each class, on the last axis: the weight rightly put in it, truly in it and predicted as it."""

    hits: Floats
    actual: Floats
    predicted: Floats
    positive: int | None

    @classmethod
    def of(cls, matrix: Floats, positive: int | None) -> "Tally":
        return cls(matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), positive)

    @property
    def total(self) -> Floats:
        return self.actual.sum(axis=-1)

    def average(self, scores: Floats) -> Floats:
        """The positive class's score, or else the plain mean over the classes that occur."""
        if self.positive is not None:
            return scores[..., self.positive]
        return _ratio(scores.sum(axis=-1), (self.actual + self.predicted > 0).sum(axis=-1))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """A ratio whose top is zero wherever its bottom is, and which counts as zero there."""
    return top / np.where(bottom > 0, bottom, 1)


def accuracy(tally: Tally) -> Floats:
    return tally.hits.sum(axis=-1) / tally.total


def balanced_accuracy(tally: Tally) -> Floats:
    return _ratio(tally.hits, tally.actual).sum(axis=-1) / (tally.actual > 0).sum(axis=-1)


def precision(tally: Tally) -> Floats:
    return tally.average(_ratio(tally.hits, tally.predicted))


def recall(tally: Tally) -> Floats:
    return tally.average(_ratio(tally.hits, tally.actual))


def f_score(beta: float, tally: Tally) -> Floats:
    return tally.average(_ratio((1 + beta**2) * tally.hits, beta**2 * tally.actual + tally.predicted))


def mcc(tally: Tally) -> Floats:
    """The correlation between the true and predicted class indicators. Zero if either is constant."""
    actual = tally.actual / tally.total[..., None]
    predicted = tally.predicted / tally.total[..., None]
    covariance = accuracy(tally) - (actual * predicted).sum(axis=-1)
    variances = (1 - np.square(actual).sum(axis=-1)) * (1 - np.square(predicted).sum(axis=-1))
    varied = ((actual > 0).sum(axis=-1) > 1) & ((predicted > 0).sum(axis=-1) > 1)
    return _ratio(covariance * varied, np.sqrt(np.maximum(variances, 0)))


def expected_cost(costs: Costs, tally: Tally) -> Floats:
    """The mean cost of a row. Every mistake that is not a missed positive costs `fp`."""
    misses = tally.actual - tally.hits
    false_negatives = misses[..., tally.positive]
    return (costs.fn * false_negatives + costs.fp * (misses.sum(axis=-1) - false_negatives)) / tally.total


@dataclass(frozen=True)
class Counted:
    """A function of a tally, with scores between `worst` and `best`."""

    function: Callable[[Tally], Floats]
    worst: float = 0.0
    best: float = 1.0

    def value(self, predictions: Predictions) -> float:
        return self.of(confusion_counts(predictions), predictions.positive)

    def of(self, matrix: Floats, positive: int | None) -> float:
        return float(self.function(Tally.of(matrix, positive)))

    def partials(self, matrix: Floats, positive: int | None) -> Floats:
        """The score's derivatives in the shares of hits, actual and predicted, by central differences."""
        k = len(matrix)
        tally = Tally.of(matrix / matrix.sum(), positive)
        point = np.concatenate([tally.hits, tally.actual, tally.predicted])
        steps = 1e-5 * point

        def scores(points: Floats) -> Floats:
            return self.function(Tally(points[:, :k], points[:, k : 2 * k], points[:, 2 * k :], positive))

        rise = scores(point + np.diag(steps)) - scores(point - np.diag(steps))
        return _ratio(rise, 2 * steps).reshape(3, k)

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval:
        """Wilson's interval, on the number of trials that would give the delta method's variance.

        For accuracy on plain rows that number is the number of rows, so this is exactly Wilson's.
        """
        rows = effective_count(predictions.shares)
        padded, slopes, influence = self._linearised(predictions, rows)
        span = self.best - self.worst
        smoothed = (self.of(padded, predictions.positive) - self.worst) / span
        row_variance = float(np.sum(padded * np.square(slopes - np.sum(padded * slopes)))) / span**2
        if row_variance < 1e-18 or not 0 < smoothed < 1:
            return min(self.worst, self.best), max(self.worst, self.best)
        independent = rows * _precision_kept(influence, predictions.shares, units, rows)
        trials = independent * smoothed * (1 - smoothed) / row_variance
        df = math.inf if units.kind == "rows" else Spread.of(influence, predictions.shares, units).df
        ends = wilson((self.value(predictions) - self.worst) / span, trials, t_quantile(level, df))
        low, high = sorted(self.worst + span * end for end in ends)
        return low, high

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        rows = effective_count(ours.shares)
        _, slopes, on_ours = self._linearised(ours, rows)
        spread = Spread.of(on_ours - self._linearised(theirs, rows)[2], ours.shares, units)
        # Two rules that agree on a few rows may still differ, so imagine rows on which they disagree.
        flips = (slopes.diagonal()[:, None] - slopes)[~np.eye(len(slopes), dtype=bool)] / rows
        error = math.sqrt(spread.error**2 + PHANTOM_ROWS * float(np.mean(flips**2)))
        spread = replace(spread, error=error, skew=spread.skew * (spread.error / error) ** 3 if error else 0)
        return skewed_t(self.value(ours) - self.value(theirs), spread, level)

    def _linearised(self, predictions: Predictions, rows: float) -> tuple[Floats, Floats, Floats]:
        """The cells' shares with the phantom rows, the slopes there, and each row's term in the error."""
        padded = with_phantoms(confusion_counts(predictions), rows, predictions.positive)
        on_hits, on_actual, on_predicted = self.partials(padded, predictions.positive)
        slopes = np.diag(on_hits) + on_actual[:, None] + on_predicted
        terms = slopes[predictions.y, predictions.decided]
        return padded, slopes, predictions.shares * (terms - predictions.mean(terms))


def with_phantoms(matrix: Floats, rows: float, positive: int | None) -> Floats:
    """The cells' shares once the phantom rows have joined that many real ones."""
    k = len(matrix)
    occurs = matrix.sum(axis=0) + matrix.sum(axis=1) > 0
    if positive is not None or occurs.sum() < 2:
        occurs[:] = True
    right, wrong = np.diag(occurs), np.outer(occurs, occurs) & ~np.eye(k, dtype=bool)
    phantoms = PHANTOM_ROWS / 2 * (right / right.sum() + wrong / max(wrong.sum(), 1))
    return (matrix * (rows / matrix.sum()) + phantoms) / (rows + PHANTOM_ROWS)


def _precision_kept(influence: Floats, shares: Floats, units: Units, rows: float) -> float:
    """One over the design effect: how much of the precision of independent rows the units keep."""
    plain = Spread.of(influence, shares, Units.of(len(shares))).error
    if plain < 1e-9:
        # Rows that all fared alike show nothing of how a unit hangs together, so each counts once.
        return effective_count(units.sums(shares)) / rows
    # Weights cost more than Kish's count allows when the heavy rows are the ones that vary.
    terms = np.divide(influence, shares, out=np.zeros(len(shares)), where=shares > 0)
    independent = float(influence @ terms) / max(rows - 1, 1)
    return independent / max(Spread.of(influence, shares, units).error ** 2, independent)
