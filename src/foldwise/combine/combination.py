"""All that is chosen from the ledger: blend weights, then a calibration, then a rule for decisions."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.combine.blend import greedy_blend
from foldwise.combine.calibration import Calibration, choose_calibration
from foldwise.combine.threshold import Rule, choose_rule
from foldwise.metrics.costs import Costs
from foldwise.metrics.inner import probabilities
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.stats.units import Units
from foldwise.trials.problem import Problem

_FEWEST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Combination:
    weights: Floats
    calibration: Calibration
    rule: Rule


@dataclass(frozen=True, eq=False)
class Combiner:
    """Makes the choices from any part of the held-out predictions, named by their places in `Folds.scored`.

    `scores` has shape (candidates, held-out rows, outputs). The blend looks at about `cells` scores of each.
    """

    problem: Problem
    scores: Floats
    measure: Measure
    positive: int | None = None
    costs: Costs | None = None
    cells: int = 100_000

    def choose(self, places: Ints) -> Combination:
        problem, weights = self.problem, self.blend(places)
        if not problem.classes:
            return Combination(weights, Calibration(), Rule())
        scores, structure = (
            self.blended(weights, places),
            problem.structure.take(problem.folds.scored[places]),
        )
        y, row_weights = problem.scored_y[places], problem.scored_weights[places]
        calibration = choose_calibration(scores, y, row_weights, structure.inner(problem.seed, parts=4))
        predictions = self.predictions(calibration.apply(scores), places)
        return Combination(
            weights, calibration, choose_rule(self.measure, predictions, self.costs, self.units(places))
        )

    def apply(self, combination: Combination, places: Ints) -> Predictions:
        scores = self.blended(combination.weights, places)
        values = combination.calibration.apply(scores) if self.problem.classes else scores[:, 0]
        return self.predictions(values, places, combination.rule)

    def blend(self, places: Ints) -> Floats:
        """Weights that minimise the inner loss, which is steadier than counts or ranks, or the user's own measure."""
        places, shares = self._thinned(places)
        problem, scores = self.problem, self.scores[:, places]
        if self.measure.custom and self.measure.needs != "decisions":
            return greedy_blend(
                scores, lambda field: np.array([self.measure.loss(self.plain(s, places)) for s in field])
            )
        y, shares = problem.scored_y[places], shares.astype(scores.dtype)
        return greedy_blend(scores, lambda field: np.einsum("cr,r->c", problem.row_losses(y, field), shares))

    def blended(self, weights: Floats, places: Ints) -> Floats:
        return np.sum(
            [weights[member] * self.scores[member, places] for member in np.flatnonzero(weights)], axis=0
        )

    def plain(self, scores: Floats, places: Ints, rule: Rule | None = None) -> Predictions:
        """Raw scores as predictions, uncalibrated."""
        return self.predictions(probabilities(scores) if self.problem.classes else scores[:, 0], places, rule)

    def predictions(self, values: Floats, places: Ints, rule: Rule | None = None) -> Predictions:
        problem = self.problem
        decisions = rule.decide(values) if rule and problem.classes else None
        weights = problem.scored_weights[places] if problem.weighted else None
        return Predictions(problem.scored_y[places], values, decisions, weights, self.positive)

    def units(self, places: Ints) -> Units:
        return self.problem.units(self.problem.folds.scored[places])

    def _thinned(self, places: Ints) -> tuple[Ints, Floats]:
        """A sample that keeps all the rows of rare classes, with weights that make up for those left out."""
        problem, rows = self.problem, max(_FEWEST_ROWS, self.cells // self.scores.shape[2])
        chance = np.full(len(places), rows / len(places))
        if problem.classes:
            y = problem.scored_y[places]
            chance = np.maximum(chance, rows / problem.classes / np.bincount(y)[y])
        kept = np.random.default_rng(problem.seed).random(len(places)) < chance
        return places[kept], (problem.scored_weights[places] / np.minimum(chance, 1))[kept] / len(places)
