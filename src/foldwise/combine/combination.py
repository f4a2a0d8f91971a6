"""All that is chosen from the ledger: blend weights, then a calibration, then a rule for decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.combine.blend import greedy_blend
from foldwise.combine.ensemble import Ensemble
from foldwise.combine.threshold import Rule, choose_rule
from foldwise.metrics.calibration import Calibration, choose_calibration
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
    `how` is blend, best or vote. Only the `eligible` candidates may take part. A vote is among the best of
    each of the `families`. Where candidates keep different `sizes` of columns, the size is chosen first.
    """

    problem: Problem
    scores: Floats
    measure: Measure
    positive: int | None = None
    costs: Costs | None = None
    cells: int = 100_000
    how: str = "blend"
    eligible: Bools | None = None
    families: Ints | None = None
    sizes: Ints | None = None
    #: Each candidate's scores with its stopping point chosen on other rows, if those are not `scores`.
    apart: Sequence[Floats] | None = None
    #: Each candidate's nanoseconds to predict a row.
    work: Floats | None = None

    def choose(self, places: Ints) -> Combination:
        problem, weights = self.problem, self.blend(places)
        if not problem.classes:
            return Combination(weights, Calibration(), Rule())
        scores, structure = (
            self.blended(weights, places),
            problem.structure.take(problem.folds.scored[places]),
        )
        y, row_weights = problem.scored_y[places], problem.scored_weights[places]
        several = bool(np.count_nonzero(weights[1:]) > 1)  # the first is the baseline
        calibration = choose_calibration(
            scores, y, row_weights, structure.inner(problem.seed, parts=4), several
        )
        predictions = self.predictions(calibration.apply(scores), places)
        return Combination(
            weights, calibration, choose_rule(self.measure, predictions, self.costs, self.units(places))
        )

    def apply(self, combination: Combination, places: Ints) -> Predictions:
        """Predictions for one of the problem's `rechecks`, by choices that were made without it."""
        scores = self.blended(combination.weights, places, self.apart)
        values = combination.calibration.apply(scores) if self.problem.classes else scores[:, 0]
        return self.predictions(values, places, combination.rule)

    def predict(self, combination: Combination, ensemble: Ensemble, rows: Ints) -> Predictions:
        """Any rows of the table, through the models themselves."""
        problem, scores = self.problem, ensemble.scores(self.problem.X[rows])
        values = combination.calibration.apply(scores) if problem.classes else scores[:, 0]
        decisions = combination.rule.decide(values) if problem.classes else None
        weights = problem.weights_of(rows)
        return Predictions(problem.y[rows], values, decisions, weights, self.positive)

    def blend(self, places: Ints) -> Floats:
        """Weights that minimise the inner loss, which is steadier than counts or ranks, or the user's own
        measure.
        """
        places, shares = self._thinned(places)
        field = np.arange(len(self.scores)) if self.eligible is None else np.flatnonzero(self.eligible)
        if self.sizes is not None:
            field = field[self.sizes[field] <= self._size(field, places, shares)]
        scores, weights = self.scores[np.ix_(field, places)], np.zeros(len(self.scores))
        y, shares = self.problem.scored_y[places], shares.astype(scores.dtype)

        def losses(tried: Floats) -> Floats:
            if self.measure.custom and self.measure.needs != "decisions":
                return np.array([self.measure.loss(self.plain(each, places)) for each in tried])
            return np.einsum("cr,r->c", self.problem.row_losses(y, tried), shares)

        if self.how == "blend":
            weights[field] = greedy_blend(scores, losses, None if self.work is None else self.work[field])
            return weights
        ranked = field[np.argsort(losses(scores), kind="stable")]
        if (
            self.how == "vote"
            and self.families is not None
            and len(voters := ranked[self.families[ranked] > 0])
        ):
            weights[voters[np.unique(self.families[voters], return_index=True)[1]]] = 1
        else:
            weights[ranked[0]] = 1
        return weights / weights.sum()

    def _size(self, field: Ints, places: Ints, shares: Floats) -> int:
        """The fewest columns with which some candidate comes within one standard error of the best."""
        assert self.sizes is not None
        losses = self.problem.row_losses(self.problem.scored_y[places], self.scores[np.ix_(field, places)])
        gaps = losses - losses[np.argmin(losses @ shares)]
        errors = np.linalg.norm((gaps - (gaps @ shares / shares.sum())[:, None]) * shares, axis=1)
        return int(self.sizes[field][gaps @ shares <= errors].min())

    def blended(self, weights: Floats, places: Ints, scores: Sequence[Floats] | None = None) -> Floats:
        each = scores or self.scores
        return np.sum(
            [weights[member] * each[int(member)][places] for member in np.flatnonzero(weights)], axis=0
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
