"""The estimate that allows for having chosen the best of many."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints
from foldwise.combine.combination import Combination, Combiner
from foldwise.metrics.estimate import Estimate, advantage, estimate
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.splits.schemes import STRATIFIED
from foldwise.stats.units import Units
from foldwise.trials.problem import Problem

# Held-out losses share training rows, and the saved model is not quite the one that was scored. Neither shows
# in their own spread, so the plain interval is stretched. benchmarks/honesty.py measures the outcome.
WIDEN = 1.25
# Blocks of time were scored by different models, so their spread already holds some of that.
_WIDEN_BLOCKS = 1.15


@dataclass(frozen=True, eq=False)
class Scored:
    """Predictions that no choice was fitted to, with each one's row in the task and its fold (-1
    for none).
    """

    predictions: Predictions
    rows: Ints
    folds: Ints


def cross_fit(combiner: Combiner, chosen: Combination) -> Scored:
    """Repeat every choice without a fifth of the held-out rows, and score that fifth under it, in turn."""
    problem = combiner.problem
    scored = problem.folds.scored
    if splits := problem.rechecks:
        places = np.concatenate([check for _, check in splits])
        parts = [combiner.apply(combiner.choose(fit), check) for fit, check in splits]
    else:
        # One group or one moment cannot be split, so it is scored with no choice made at all.
        places, count = np.arange(len(scored)), len(chosen.weights)
        parts = [combiner.plain(combiner.blended(np.full(count, 1 / count), places), places)]
    order = np.argsort(scored[places], kind="stable")
    places, values = places[order], np.concatenate([part.values for part in parts])[order]
    decisions = np.concatenate([part.decided for part in parts])[order] if problem.classes else None
    plain = combiner.predictions(values, places)
    predictions = Predictions(plain.y, values, decisions, plain.weights, plain.positive)
    return Scored(predictions, scored[places], problem.folds.scored_by[places])


def corrected_estimate(
    problem: Problem, measure: Measure, scored: Scored, rival: Predictions | None = None
) -> Estimate:
    """The score with its interval or, given a `rival` on the same rows, the advantage over it."""
    ways = [problem.units(scored.rows)]
    if problem.structure.grouped and problem.structure.times is not None:
        ways.append(Units.of(len(scored.rows), times=problem.structure.times[scored.rows]))
    found = [
        estimate(measure, scored.predictions, units, seed=problem.seed, widen=_widening(units))
        if rival is None
        else advantage(measure, scored.predictions, rival, units, seed=problem.seed)
        for units in ways
    ]
    return max(found, key=lambda each: each.high - each.low)


def headline(problem: Problem, measure: Measure, scored: Scored) -> Estimate:
    """The corrected estimate, with an allowance for what stratified folds hide."""
    return allowing(corrected_estimate(problem, measure, scored), measure, hidden_loss(problem, scored))


def hidden_loss(problem: Problem, scored: Scored) -> float:
    """The log loss that stratified folds hide.

    They give the held-out rows the class shares of the training rows, which new rows will not quite have. To
    first order that hides the sum over classes of E[p (1 - p)] / share, divided by the number of rows.
    """
    if not problem.classes or problem.folds.scheme not in STRATIFIED or problem.structure.times is not None:
        return 0.0
    held, counts = scored.predictions, np.bincount(problem.y, problem.weights, problem.classes)
    return float((held.shares @ (held.values * (1 - held.values)) / np.maximum(counts, 1)).sum())


def allowing(found: Estimate, measure: Measure, hidden: float) -> Estimate:
    return found.shifted(hidden) if measure.name == "log_loss" and not measure.custom else found


def _widening(units: Units) -> float:
    return _WIDEN_BLOCKS if units.kind == "blocks of time" else WIDEN
