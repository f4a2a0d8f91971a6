"""Measures of how well probabilities order the rows: AUC and average precision, from one sort."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.metrics.predictions import Predictions
from foldwise.stats.intervals import Interval, Spread, effective_count, logit_t, skewed_t, t_quantile, wilson
from foldwise.stats.units import Units


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct scores from the highest down, and the weight of positives and negatives at each."""

    scores: Floats
    positives: Floats
    negatives: Floats
    order: Ints
    starts: Ints

    @classmethod
    def of(cls, scores: Floats, is_positive: Array, weights: Floats | None = None) -> "Ranking":
        order = np.argsort(-scores)
        ordered = scores[order]
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
        positives = is_positive[order].astype(np.float64)
        negatives = 1 - positives
        if weights is not None:
            ordered_weights = weights[order]
            positives *= ordered_weights
            negatives *= ordered_weights
        if len(starts) < len(order):
            positives, negatives = np.add.reduceat(positives, starts), np.add.reduceat(negatives, starts)
            ordered = ordered[starts]
        return cls(ordered, positives, negatives, order, starts)

    @classmethod
    def of_class(cls, predictions: Predictions, index: int) -> "Ranking":
        """One class against the rest."""
        return cls.of(predictions.values[:, index], predictions.y == index, predictions.weights)

    def levels(self) -> Ints:
        """The position in `scores` of each row's score."""
        levels = np.empty(len(self.order), np.intp)
        levels[self.order] = np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(levels)))
        return levels


def auc(ranking: Ranking) -> float:
    """The chance that a positive outranks a negative, counting a tie as one half."""
    above = np.cumsum(ranking.positives) - ranking.positives / 2
    return float(ranking.negatives @ above / (ranking.positives.sum() * ranking.negatives.sum()))


def auc_slopes(ranking: Ranking, area: float) -> tuple[Floats, Floats]:
    """DeLong's placement values, less the area, for a unit of positive or negative weight at each score."""
    positives, negatives = ranking.positives.sum(), ranking.negatives.sum()
    beaten = 1 - (np.cumsum(ranking.negatives) - ranking.negatives / 2) / negatives
    beaten_by = (np.cumsum(ranking.positives) - ranking.positives / 2) / positives
    return (beaten - area) / positives, (beaten_by - area) / negatives


def precisions(ranking: Ranking) -> tuple[Floats, Floats]:
    """The precision at each score as the threshold, and the weight that it calls positive."""
    found = np.cumsum(ranking.positives)
    called = found + np.cumsum(ranking.negatives)
    called[called == 0] = 1
    return found / called, called


def average_precision(ranking: Ranking) -> float:
    """The mean, over positives, of the precision at each one's score."""
    return float(ranking.positives @ precisions(ranking)[0] / ranking.positives.sum())


def average_precision_slopes(ranking: Ranking, area: float) -> tuple[Floats, Floats]:
    """A row moves the precision of every positive at or below its score, and a positive adds its own."""
    precision, called = precisions(ranking)
    positives = ranking.positives.sum()
    pull = ranking.positives / (positives * called)
    gained = np.cumsum((pull * (1 - precision))[::-1])[::-1]
    lost = np.cumsum((pull * precision)[::-1])[::-1]
    return (precision - area) / positives + gained, -lost


@dataclass(frozen=True)
class Ranked:
    """The area for the positive class, or else the mean area of each class against the rest."""

    area: Callable[[Ranking], float]
    slopes: Callable[[Ranking, float], tuple[Floats, Floats]]

    def value(self, predictions: Predictions) -> float:
        areas = [self.area(ranking) for _, ranking in rankings(predictions)]
        return min(sum(areas) / len(areas), 1.0) if areas else math.nan

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval:
        area, spread = self.spread(predictions, units)
        if spread.error > 1e-12 and 1e-12 < area < 1 - 1e-12:
            return logit_t(area, spread, level)
        # A perfect or a flat order has no sample variance. The most that an area can have is that of a
        # proportion over the rarer class.
        return wilson(area, _rarest(predictions, units), t_quantile(level, math.inf))

    def spread(self, predictions: Predictions, units: Units) -> tuple[float, Spread]:
        """The area and its error, which for the AUC of plain rows is DeLong's."""
        area, influence = self._linearised(predictions)
        return area, _spread(influence, predictions, units)

    def gap(self, ours: Predictions, theirs: Predictions, units: Units) -> tuple[float, float, Spread]:
        """Both areas, and the error of their difference."""
        (a, on_a), (b, on_b) = self._linearised(ours), self._linearised(theirs)
        return a, b, _spread(on_a - on_b, ours, units)

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        a, b, spread = self.gap(ours, theirs, units)
        if spread.error > 1e-12 or a == b:
            return skewed_t(a - b, spread, level)
        low, high = self.interval(ours, units, level, seed)
        return low - b, high - b

    def _linearised(self, predictions: Predictions) -> tuple[float, Floats]:
        areas, influence, rows = [], np.zeros(len(predictions)), len(predictions)
        for index, ranking in rankings(predictions):
            areas.append(self.area(ranking))
            on_positive, on_negative = self.slopes(ranking, areas[-1])
            is_positive, levels = predictions.y == index, ranking.levels()
            # Each class gets its own n / (n - 1), in place of the one that `Spread` applies to all rows.
            sizes = np.array([is_positive.sum(), rows - is_positive.sum()])
            scale = np.sqrt(sizes / np.maximum(sizes - 1, 1) * (rows - 1) / rows)
            influence += np.where(is_positive, scale[0] * on_positive[levels], scale[1] * on_negative[levels])
        if predictions.weights is not None:
            influence *= predictions.weights
        return min(sum(areas) / len(areas), 1.0), influence / len(areas)


AUC = Ranked(auc, auc_slopes)
AVERAGE_PRECISION = Ranked(average_precision, average_precision_slopes)


def rankings(predictions: Predictions) -> Iterator[tuple[int, Ranking]]:
    """The positive class, or else each class, against the rest, where both sides have some weight."""
    indices = range(predictions.n_classes) if predictions.positive is None else [predictions.positive]
    for index in indices:
        ranking = Ranking.of_class(predictions, index)
        if ranking.positives.any() and ranking.negatives.any():
            yield index, ranking


def _spread(influence: Floats, predictions: Predictions, units: Units) -> Spread:
    """With two classes most of the error comes from the rarer, so its size limits the degrees of freedom."""
    spread = Spread.of(influence, predictions.shares, units)
    if predictions.positive is None:
        return spread
    return replace(spread, df=min(spread.df, max(_rarest(predictions, units) - 1, 1)))


def _rarest(predictions: Predictions, units: Units) -> float:
    """The effective number of units that hold the rarest class."""
    y = predictions.y if predictions.positive is None else predictions.y == predictions.positive
    held = (units.sums(predictions.shares * (y == index)) for index in range(int(y.max()) + 1))
    return min(effective_count(shares / shares.sum()) for shares in held if shares.any())
