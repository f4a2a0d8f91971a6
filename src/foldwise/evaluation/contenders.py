"""Which candidates of a run cannot be told apart from the best."""

import math
from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.evaluation.corrected import WIDEN
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranked
from foldwise.stats.corrected_t import corrected_t
from foldwise.stats.units import Units
from foldwise.trials.problem import Problem
from foldwise.trials.train import MOST_AVERAGED

ALPHA = 0.05
# How many rows all the tests together may sort, and the least that one needs: units, and rows of each class.
_MOST_SORTED, _FEWEST_UNITS, _FEWEST_OF_A_CLASS = 150_000, 1000, 100
_BATCHES = 10

Contest = Callable[[Predictions, float], bool | None]


def near_best(problem: Problem, measure: Measure, best: Predictions, rivals: int) -> Contest:
    """A test of whether held-out predictions, whose score trails by some gap, could be as good as the `best`.

    The leader was picked from the data, so each one-sided test runs at ALPHA over the number of `rivals`.
    The truly best candidate is then ruled out at most that often. None means that there was no test.
    """
    alpha, units = min(2 * ALPHA / max(rivals, 1), ALPHA), problem.units(problem.folds.scored)
    if units.count < 2:
        return lambda other, gap: None
    if measure.custom:
        return _by_batches(problem, measure, best, units, alpha)
    # A row can move an area only so far, so a sample shows how the areas vary. A loss may have outliers.
    rows = _sample(best, units, rivals, problem.seed) if isinstance(measure.formula, Ranked) else None
    shrink = 1.0 if rows is None else math.sqrt(len(rows) / len(best))
    leader, units = (best, units) if rows is None else (best.take(rows), units.take(rows))

    def could_match(other: Predictions, gap: float) -> bool:
        other = other if rows is None else other.take(rows)
        low, high = measure.formula.difference(leader, other, units, 1 - alpha, problem.seed)
        arm = (high - low) / 2 if rows is not None else gap - low if measure.higher_is_better else gap + high
        return not gap > WIDEN * shrink * arm

    return could_match


def _sample(held: Predictions, units: Units, rivals: int, seed: int) -> Ints | None:
    """The rows of some whole units, or None where all are needed."""
    counts = np.bincount(held.y)
    share = max(
        _MOST_SORTED / (max(rivals, 1) * len(held) * (1 if held.n_classes == 2 else held.n_classes)),
        _FEWEST_UNITS / units.count,
        _FEWEST_OF_A_CLASS / counts[counts > 0].min(),
    )
    drawn = np.random.default_rng(seed).random(units.count) < share
    return None if drawn.all() else np.flatnonzero(drawn[units.index])


def _by_batches(problem: Problem, measure: Measure, best: Predictions, units: Units, alpha: float) -> Contest:
    """A user's function has no formula for its error, and a bootstrap of each candidate takes seconds."""
    folds = problem.folds
    if 1 < len(folds) <= MOST_AVERAGED:
        batch, share = folds.scored_by, float(np.mean([fold.test_share for fold in folds.folds]))
    else:
        batch, share = units.index % _BATCHES, 0.0
    batches = [np.flatnonzero(batch == number) for number in np.unique(batch)]

    def losses(held: Predictions) -> Floats:
        try:
            return np.array([measure.loss(held.take(rows)) for rows in batches])
        except (ValueError, ZeroDivisionError):  # a batch lacks a class that the function cannot do without
            return np.full(len(batches), np.nan)

    least = losses(best)

    def could_match(other: Predictions, gap: float) -> bool | None:
        gaps = losses(other) - least
        return not corrected_t(gaps, share, alpha).effect.low > 0 if np.isfinite(gaps).all() else None

    return could_match
