"""Look over a model's held-out predictions while the table is still at hand."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.combine.conformal import Conformal
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.evaluation.blind import blind_predictions
from foldwise.evaluation.corrected import Scored, corrected_estimate
from foldwise.evaluation.coverage import MOST_ROWS, USUAL, Coverage
from foldwise.evaluation.weak_spots import WeakSpots
from foldwise.explain.probe import some_rows
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.model.model import Model
from foldwise.model.review import Review
from foldwise.trials.problem import Problem

M = TypeVar("M", bound=Model)

_MOST_SCORED, _MOST_SEARCHED, _MOST_COLUMNS = 100_000, 20_000, 30


def reviewed(model: M, task: Task, problem: Problem, clock: Mapping[str, float]) -> M:
    """`task` holds the model's features, in the rows of `problem`."""
    rng, order = np.random.default_rng(problem.seed), np.argsort(task.source_rows, kind="stable")
    rows = order[np.searchsorted(task.source_rows[order], model.held.rows)]
    weights, units = problem.weights_of(rows), problem.units(rows)
    held = Predictions(model.held.y, model.held.values, model.held.decisions, weights, model.target.positive)

    some = some_rows(len(rows), _MOST_SCORED, rng)
    scored = Scored(held.take(some), rows[some], model.held.folds[some])
    measures = [MEASURES[name] for name in _everyday(held)]
    scores = {each.name: corrected_estimate(problem, each, scored) for each in measures}
    blind = blind_predictions(model.constant, scored.predictions, measures[0], None)
    if not held.n_classes:
        blind = replace(
            blind, values=np.full(len(blind), measures[0].inner.best_constant(blind.y, blind.weights))
        )
    baselines = {each.name: each.score(blind) for each in measures}
    # Guessing is given its best constant for R², and has no meaningful recall or precision.
    baselines |= {"r2": 0.0, "recall": math.nan, "precision": math.nan}
    if model.metric in scores:
        scores[model.metric], baselines[model.metric] = model.estimate, model.baseline.value

    once = np.unique(rows[some], return_index=True)[1]
    places = some[once[some_rows(len(once), _MOST_SEARCHED, rng)]]
    cells = dict(zip(task.schema.names, zip(task.schema.columns, task.by_column, strict=True), strict=True))
    columns = [cells[name] for name in _leading(model) if name in cells and cells[name][0].kind != "text"]
    spots = WeakSpots.of(
        held.take(places), units.take(places), ((column, values[rows[places]]) for column, values in columns)
    )
    coverage, reach = None, None
    if not held.n_classes:
        places = places[some_rows(len(places), 2 * MOST_ROWS, rng)]
        coverage, reach = _intervals(model, task, problem, held.take(places), rows[places], rng)
    counts = tuple(np.bincount(task.y, minlength=held.n_classes).tolist()) if held.n_classes else ()
    index = units.index.astype(np.int32)
    review = Review(
        scores, baselines, weights, units.kind, index, counts, spots, coverage, reach, dict(clock)
    )
    return replace(model, review=review)


def _everyday(held: Predictions) -> tuple[str, ...]:
    if not held.n_classes:
        return "mae", "r2"
    return (
        ("accuracy", "balanced_accuracy")
        if held.positive is None
        else ("accuracy", "recall", "precision", "auc")
    )


def _leading(model: Model) -> list[str]:
    importance = model.explanation and model.explanation.importance
    names = dict.fromkeys([*(importance.names if importance else ()), *model.features])
    return [name for name in names if name not in model.subject_columns][:_MOST_COLUMNS]


def _intervals(
    model: Model, task: Task, problem: Problem, held: Predictions, rows: Ints, rng: np.random.Generator
) -> tuple[Coverage | None, float | None]:
    """The model's own intervals were set on all these rows. So set them again on half, to check the rest."""
    sizes: Floats = np.ones(len(rows))
    reach = None
    if model.error_size:
        X = task.schema.select(task.X[rows], model.schema.names)
        sizes = model.error_size.predict(X, held.values)
    with suppress(FoldwiseError):
        reach = float(np.median(np.diff(model.conformal.intervals(held.values, sizes, USUAL))))
    units = problem.units(rows)
    if problem.structure.times is not None:
        checked = problem.structure.times[rows] > np.median(problem.structure.times[rows])
    else:
        checked = rng.permutation(units.count)[units.index] % 2 == 1
    if not checked.any() or checked.all():
        return None, reach
    conformal = Conformal.of(held.take(~checked), units.take(~checked), sizes[~checked])

    def bounds(level: float) -> Floats:
        return conformal.intervals(held.values[checked], sizes[checked], level)

    # The half that set the intervals is as much a sample as the half that checks them.
    return Coverage.of(held.take(checked), units.take(checked), bounds, math.sqrt(2)), reach
