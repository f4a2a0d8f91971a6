"""Which candidates of a run cannot be told apart from the best."""

from collections.abc import Callable

import numpy as np

from foldwise.evaluation.corrected import WIDEN
from foldwise.metrics.estimate import advantage
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.stats.corrected_t import corrected_t
from foldwise.trials.problem import Problem
from foldwise.trials.train import MOST_AVERAGED

ALPHA = 0.05


def near_best(
    problem: Problem, measure: Measure, best: Predictions, rivals: int
) -> Callable[[Predictions], bool | None]:
    """A test of whether a candidate's held-out predictions could be as good as those that scored `best`.

    The leader was picked from the data, so each one-sided test runs at ALPHA over the number of `rivals`.
    The truly best candidate is then ruled out at most that often. None means that there was no test.
    """
    alpha, folds = min(2 * ALPHA / max(rivals, 1), ALPHA), problem.folds
    if not measure.custom:
        units = problem.units(folds.scored)
        return lambda other: not advantage(measure, best, other, units, level=1 - alpha, widen=WIDEN).low > 0
    if not 1 < len(folds) <= MOST_AVERAGED:
        return lambda other: None

    # A user's function has no formula for its error, and a bootstrap for each candidate would take seconds.
    def fold_losses(held: Predictions) -> np.ndarray:
        return np.array([measure.loss(held.take(folds.scored_by == fold)) for fold in range(len(folds))])

    try:
        least, share = fold_losses(best), float(np.mean([fold.test_share for fold in folds.folds]))
    except ValueError:  # a fold lacks a class that the function cannot do without
        return lambda other: None
    return lambda other: not corrected_t(fold_losses(other) - least, share, alpha).effect.low > 0
