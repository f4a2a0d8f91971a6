"""How an assessment turns predictions for some rows of a problem into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.combine.threshold import Rule, choose_rule, goal_of
from foldwise.data.findings import Finding
from foldwise.evaluation.blind import blind_constant, blind_predictions
from foldwise.evaluation.corrected import Scored, corrected_estimate
from foldwise.evaluation.rows import few_moments
from foldwise.metrics.costs import Costs
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.inner import probabilities
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.trials.problem import Problem

# A difference under this share of the error that remains is not worth acting on, however sure it is.
_WORTHWHILE = 0.02


@dataclass(frozen=True, eq=False)
class Scoring:
    """A problem with the measure that it is judged by. `time` names its column of times."""

    problem: Problem
    measure: Measure
    positive: int | None = None
    costs: Costs | None = None
    time: str | None = None

    def values(self, scores: Floats) -> Floats:
        """Raw scores as probabilities or numbers."""
        return probabilities(scores) if self.problem.classes else scores[:, 0]

    def predictions(self, rows: Ints, values: Floats, rule: Rule | None = None) -> Predictions:
        problem = self.problem
        decisions = rule.decide(values) if rule and problem.classes else None
        weights = problem.weights_of(rows)
        return Predictions(problem.y[rows], values, decisions, weights, self.positive)

    def rule(self, rows: Ints, values: Floats) -> Rule:
        if not self.problem.classes:
            return Rule()
        return choose_rule(self.measure, self.predictions(rows, values), self.costs, self.problem.units(rows))

    def blind(self, held: Predictions) -> Predictions:
        """The same rows, predicted without the features."""
        return blind_predictions(blind_constant(self.problem), held, self.measure, self.costs)

    def estimate(self, rows: Ints, ours: Predictions, rival: Predictions | None = None) -> Estimate:
        """The score with its 95% interval or, given a `rival` on the same rows, the advantage over it."""
        problem, structure = self.problem, self.problem.structure
        if self.too_brief(rows):
            problem = replace(problem, structure=replace(structure, times=None))
        return corrected_estimate(problem, self.measure, Scored(ours, rows, np.full(len(rows), -1)), rival)

    def too_brief(self, rows: Ints) -> list[Finding]:
        times = self.problem.structure.times
        return [] if times is None else few_moments(str(self.time), times[rows])

    def has_skill(self, rows: Ints, held: Predictions) -> bool:
        """Recall and precision can be won without the features, so their stand-ins are the judge."""
        judge = replace(self, measure=goal_of(self.measure, held.positive))
        return judge.estimate(rows, held, judge.blind(held)).low > 0

    def error(self, predictions: Predictions) -> float:
        """How far the score lies from a perfect one, or from zero where the measure has no best."""
        score, best = self.measure.score(predictions), self.measure.bounds[self.measure.higher_is_better]
        return abs(score - best) if np.isfinite(best) else abs(score)

    def worthwhile(self, predictions: Predictions) -> float:
        """The least difference from these predictions that a verdict takes notice of."""
        return _WORTHWHILE * self.error(predictions)

    def is_clear(self, gain: Estimate, over: Predictions) -> bool:
        return gain.low > 0 and gain.value > self.worthwhile(over)


def joined(parts: Sequence[Predictions]) -> Predictions:
    """Several folds' predictions, one after another."""
    first = parts[0]
    y, values, decisions, weights = (
        None if getattr(first, name) is None else np.concatenate([getattr(part, name) for part in parts])
        for name in ("y", "values", "decisions", "weights")
    )
    assert y is not None and values is not None
    return Predictions(y, values, decisions, weights, first.positive)
