"""Score a model of one target on a table. A training row is scored as it was while held out."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.findings import Finding, counted, listed
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError
from foldwise.evaluation.asked import Asked
from foldwise.evaluation.corrected import WIDEN
from foldwise.evaluation.coverage import MOST_ROWS, Coverage
from foldwise.evaluation.rows import ScoredRows
from foldwise.evaluation.scorecard import Scorecard
from foldwise.explain.probe import some_rows
from foldwise.metrics.given import with_new_classes
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import find_measure
from foldwise.model.model import Model


def score_model(model: Model, table: Table, asked: Asked) -> Scorecard:
    named = replace(model.target, name=table.find(asked.one("target") or model.target.name))
    roles, findings = asked.roles(table, model.roles)
    rows = ScoredRows.of(table, with_new_classes(named, table), roles)
    X = model.schema.encode(rows.table, report=findings.append)
    held = model.held_out(X, rows.y)
    rows = rows.noting(*findings, *model.profile.drift(X)).held_out(held.usable)
    decisions = None if held.decisions is None else held.decisions[held.usable]
    ours, recognised = rows.predictions(held.values[held.usable], decisions), held.recognised[held.usable]

    classes, own = len(model.target.classes), _own_measure(model)
    asked, unmet = _with_own_goal(asked, model, own)
    rows = rows.noting(
        *_training_rows(int(recognised.sum()), len(ours)), *_unseen_classes(model, rows, ours), *unmet
    )
    measures = asked.measures(model.task, classes)

    def constant(measure: Measure) -> Floats | float:
        if classes or (own and measure.inner == own.inner):
            return rows.padded(model.constant)
        return measure.inner.best_constant(model.held.y)

    evidence = asked.evidence(rows, ours, measures[0], model.rule.threshold)
    if not classes and (new := np.flatnonzero(~recognised)).size:
        new = new[some_rows(len(new), MOST_ROWS, np.random.default_rng(asked.seed))]
        bounds = partial(model.bounds, X[np.flatnonzero(held.usable)[new]], ours.values[new])
        evidence = replace(evidence, coverage=Coverage.of(ours.take(new), evidence.units.take(new), bounds))
    share = float(recognised.mean())
    widen, hidden = 1 + (WIDEN - 1) * share, model.held.hidden * share
    return Scorecard.of(
        replace(evidence, constant=constant, widen=widen, hidden=hidden), measures, asked.seed
    )


def _own_measure(model: Model) -> Measure | None:
    try:
        return find_measure(model.metric, model.task, len(model.target.classes), model.costs)
    except FoldwiseError:
        return None


def _with_own_goal(asked: Asked, model: Model, own: Measure | None) -> tuple[Asked, list[Finding]]:
    """The model's metric and costs stand in for any that were not given."""
    metrics, costs, findings = asked.metrics, asked.costs, []
    if not metrics and not costs and own:
        metrics = [own]
    elif not metrics and not costs:
        message = (
            f"The model's metric, {model.metric}, is a function, and functions are not saved with a model."
        )
        findings.append(Finding("metric_not_saved", (), message, {}, "Pass it again as metric=."))
    if costs and costs != model.costs:
        message = f"The model decides by its own threshold, which was not set for the costs {costs}."
        findings.append(
            Finding("other_costs", (), message, {}, f"Fit with --costs {costs} to lower the cost.")
        )
    return replace(asked, metrics=metrics, costs=costs or model.costs), findings


def _training_rows(count: int, rows: int) -> list[Finding]:
    message = (
        f"{count:,} of {counted(rows, 'row')} are training rows. "
        "Each is scored out of fold, by the prediction made while it was held out."
    )
    remedy = "Only new rows give a second opinion."
    return [Finding("training_rows", (), message, {"count": count, "rows": rows}, remedy)] if count else []


def _unseen_classes(model: Model, rows: ScoredRows, ours: Predictions) -> list[Finding]:
    known, classes = model.target.classes, rows.target.classes
    if len(classes) == len(known):
        return []
    sizes = np.bincount(ours.y, minlength=len(classes))[len(known) :].tolist()
    counts = dict(zip(classes[len(known) :], sizes, strict=True))
    if sum(sizes) == len(ours):
        raise FoldwiseError(
            f"{rows.target.name!r} in {rows.table.name} holds {listed(counts)}, but the model knows only "
            f"{listed(known)}. Spell the classes as in training."
        )
    message = (
        f"Training never saw {listed(counts)}, the class of {counted(sum(sizes), 'row')}. "
        "They count as wrong, with a probability of zero, which weighs heavily on log loss."
    )
    evidence, remedy = (
        {"count": sum(sizes), "classes": counts},
        "Correct the spelling, or fit again with them.",
    )
    return [Finding("unseen_class", (rows.target.name,), message, evidence, remedy)]
