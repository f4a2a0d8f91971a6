"""The baseline that every score stands beside: the best prediction that ignores the features."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.combine.threshold import choose_rule
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.trials.problem import Problem


def blind_constant(problem: Problem) -> Floats:
    """The class shares, or the number with the least loss, over the whole table. Hindsight favours it."""
    if problem.classes:
        return np.bincount(problem.y, problem.weights, problem.classes) / problem.weights.sum()
    return np.array(problem.loss.best_constant(problem.y, problem.weights))


def blind_predictions(
    constant: Floats, held: Predictions, measure: Measure, costs: Costs | None
) -> Predictions:
    """The rows of `held` as the constant predicts them, with the decision that suits the measure."""
    blind = replace(held, values=np.repeat(constant[None], len(held), axis=0), decisions=None)
    if not blind.n_classes:
        return blind
    return replace(blind, decisions=choose_rule(measure, blind, costs).decide(blind.values))
