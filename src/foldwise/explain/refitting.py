"""Ways to train a model afresh on other rows and outcomes. Each can be sent to a worker."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.combine.ensemble import Ensemble, Member
from foldwise.data.schema import Schema
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.explain.foreign import of_anything
from foldwise.explain.frame import Frame
from foldwise.explain.held_out import steady_measure
from foldwise.explain.subject import Subject, of_blend
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import catalogue, find_learners
from foldwise.metrics.calibration import Calibration
from foldwise.metrics.inner import InnerLoss
from foldwise.model.model import Model
from foldwise.model.summary import Standing
from foldwise.splits.folds import Folds
from foldwise.splits.structure import Structure
from foldwise.trials.problem import Problem
from foldwise.trials.train import refit
from foldwise.trials.trial import Trial

Learn = Callable[[Floats, Array, Floats | None, int], Subject]  # from rows, outcomes, weights and a seed


def leading_member(model: Model) -> tuple[Learn, str]:
    """The blend's heaviest candidate, with its settings and its count of iterations, and its name."""
    board = [
        each
        for each in model.summary.leaderboard
        if each.learner.partition("(")[0] in catalogue() and math.isfinite(each.score)
    ]
    if not (board := [each for each in board if each.learner != "baseline"]):
        raise FoldwiseError(
            "no candidate of this model is of a built-in learner, so none can be fitted again."
        )
    leader = max(board, key=lambda each: each.weight)
    return partial(
        _candidate, model.schema, model.target, steady_measure(model).inner, leader
    ), leader.candidate


def _candidate(
    schema: Schema,
    target: Target,
    loss: InnerLoss,
    leader: Standing,
    X: Floats,
    y: Array,
    weights: Any,
    seed: int,
) -> Subject:
    structure = Structure(np.arange(len(y)), classes=y if target.classes else None)
    weights = np.ones(len(y)) if weights is None else weights
    problem = Problem(
        schema, X, y, weights, len(target.classes), structure, Folds("", "", ()), loss, seed, structure.units
    )
    trial = Trial(leader.candidate, leader.learner, leader.settings, 0.0, iterations=leader.iterations)
    fitted = refit(
        problem, Candidate(leader.candidate, find_learners(leader.learner)[0], leader.settings), trial
    )
    return of_blend(
        Ensemble((Member(leader.candidate, None, 1.0, fitted),)), Calibration(), target, len(schema.columns)
    )


def copies_of(
    model: Any, train: Callable[[Any, Any], Any] | None, frame: Frame, classes: tuple[Any, ...]
) -> Learn:
    """Clones of an estimator, or whatever the user's own `train(X, y)` gives."""
    if train is None:
        if not hasattr(model, "get_params"):
            raise FoldwiseError(
                "PIMP must train the model again. Give refit=, a function of X and y that does so."
            )
        from sklearn.base import clone

        model = clone(model)
    return partial(_copy, None if train else model, train, frame, classes)


def _copy(
    estimator: Any, train: Any, frame: Frame, classes: tuple[Any, ...], X: Floats, y: Array, _: Any, seed: int
) -> Subject:
    outcomes, rows = np.array(classes)[y] if classes else y, frame.rebuild(X.copy())
    if train is None:
        from sklearn.base import clone

        given = estimator.get_params()
        seeds = {
            name: seed for name, value in given.items() if name.endswith("random_state") and value is None
        }
        # Each worker has one core. LightGBM takes them all when it is given no number.
        crowding = "lightgbm" in repr([type(part) for part in (estimator, *given.values())])
        cores = {name: 1 for name, value in given.items() if name.endswith("n_jobs") and (value or crowding)}
        train = clone(estimator).set_params(**seeds, **cores).fit
    subject = of_anything(train(rows, outcomes), frame, X, outcomes)
    if len(subject.outcome.classes) != len(classes):
        raise FoldwiseError("half of the rows lack a class. Leave out or merge the rarest classes")
    return subject
