"""A small model of how large the error is likely to be, which lets intervals widen where they should."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.combine.conformal import Conformal
from foldwise.combine.ensemble import Ensemble, fold_members
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import catalogue
from foldwise.metrics.inner import InnerLoss
from foldwise.metrics.predictions import Predictions
from foldwise.trials.problem import Problem
from foldwise.trials.train import train

FEWEST_ROWS = 150
_MOST_CELLS = 300_000
# No row is trusted to have less than this share of the mean error.
_FLOOR = 0.05


@stored
@dataclass(frozen=True, eq=False)
class ErrorSize:
    """Predicts the square root of the relative error from the features and the prediction itself."""

    ensemble: Ensemble

    def predict(self, X: Floats, values: Floats) -> Floats:
        return _size(self.ensemble.scores(np.column_stack([X, values])))


def _size(scores: Floats) -> Floats:
    return np.maximum(scores[:, 0], 0) ** 2 + _FLOOR


def fit_error_size(
    problem: Problem, rows: Ints, held_out: Predictions, seconds: float = math.inf
) -> tuple[ErrorSize, Conformal] | None:
    """Learn from held-out errors, and calibrate each row on a model that never saw its error.

    Gives None where the errors' size cannot be told from the features.
    """
    most = max(2000, _MOST_CELLS // (problem.X.shape[1] + 10))
    some = np.sort(np.random.default_rng(problem.seed).permutation(len(rows))[:most])
    rows, held_out = rows[some], held_out.take(some)
    errors = np.abs(held_out.y - held_out.values)
    sizes = problem.derived(rows, held_out.values[:, None], keep_columns=True)
    if not len(sizes.folds) or not errors.any():
        return None
    sizes = replace(sizes, y=np.sqrt(errors / errors.mean()), loss=InnerLoss("squared"))
    trial, models = train(sizes, _candidate(), time.time() + seconds)
    assert trial.scores is not None
    if sizes.held_out_loss(trial.scores) > 0.99 * np.var(sizes.scored_y):
        return None
    scored = sizes.folds.scored
    conformal = Conformal.of(held_out.take(scored), problem.units(rows[scored]), _size(trial.scores))
    return ErrorSize(Ensemble(tuple(fold_members(trial.name, 1.0, models)))), conformal


def _candidate() -> Candidate:
    if catalogue()["lightgbm"].lacks():
        return Candidate("error size", catalogue()["extra-trees"], {"trees": 20, "leaf_rows": 25})
    return Candidate(
        "error size",
        catalogue()["lightgbm"],
        {"leaves": 6, "rate": 0.15, "leaf_rows": 30, "bins": 63, "timeless": True},
    )
