"""Score a model, or predictions made elsewhere, on a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.combine.threshold import Rule
from foldwise.data.findings import Finding, counted, listed
from foldwise.data.reading import Reading, Table, open_table
from foldwise.data.roles import Roles
from foldwise.data.target import learn_target
from foldwise.errors import FoldwiseError
from foldwise.evaluation.corrected import WIDEN
from foldwise.evaluation.coverage import MOST_ROWS, Coverage
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.joint_card import JointCard
from foldwise.evaluation.rows import ScoredRows
from foldwise.evaluation.scorecard import Scorecard
from foldwise.evaluation.sources import output_columns, read_predicted, with_arrays
from foldwise.explain.probe import some_rows
from foldwise.metrics.costs import Costs
from foldwise.metrics.given import answered, only_labels, with_new_classes
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import find_measure, names_for
from foldwise.metrics.rival import rival_predictions
from foldwise.model.folder import load
from foldwise.model.many import ManyTargets, one_target
from foldwise.model.model import Model
from foldwise.workflows.jointly import score_jointly

Metric = str | Measure
Columns = dict[str, list[str]]
_ROLES = ("group", "time", "weight", "baseline")


def evaluate(
    model: Model | ManyTargets | str | os.PathLike[str] | None = None,
    table: Any = None,
    *,
    target: Any = None,
    predicted: Any = None,
    metrics: Metric | Sequence[Metric] | None = None,
    costs: str | Mapping[str, float] | Costs | None = None,
    by: Any = None,
    baseline: Any = None,
    group: Any = None,
    time: Any = None,
    weight: Any = None,
    task: str | None = None,
    positive: Any = None,
    sheet: str | int | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
) -> Any:
    """Every measure with its 95% interval, beside a baseline that ignores the features.

    Give a model or its run folder, and a table. Or give `target` and `predicted`, which may be numbers,
    labels, the positive class's probability, or one probability for each class. Any option that names a
    column may be an array instead. The first of `metrics` is the headline, `by` scores subgroups, and
    `baseline` is an existing rule to compare with. A model brings its own metric, costs, threshold and roles.

    It gives a `Scorecard`. A model of several targets gives a `JointCard`, unless `target` picks one.

    >>> card = evaluate(target=["no", "no", "yes", "yes"], predicted=[0.1, 0.4, 0.35, 0.8])
    >>> card["auc"].value
    0.75
    """
    if model is not None and not isinstance(model, Model | ManyTargets | str | os.PathLike):
        raise FoldwiseError(
            f"a {type(model).__name__} is not a foldwise model or a run folder. "
            "To score predictions, call evaluate(target=y, predicted=p)."
        )
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if model is None and target is None:
        raise FoldwiseError(
            "give a model and a table, or the outcomes as target= and their predictions as predicted=."
        )
    if model is not None and (table is None or any(each is not None for each in (predicted, task, positive))):
        raise FoldwiseError(
            "a model needs a table to score, and brings its own predictions, task and positive class."
        )
    opened = None if table is None else open_table(table, Reading(sheet, dates, decimal))
    roles = dict(zip(_ROLES, (group, time, weight, baseline), strict=True))
    opened, columns = with_arrays(opened, {"target": target, "predicted": predicted, "subgroup": by, **roles})
    if not len(opened):
        raise FoldwiseError(f"{opened.name} has no rows to score.")
    asked = [metrics] if isinstance(metrics, str | Measure) or callable(metrics) else list(metrics or ())
    stakes = None if costs is None else Costs.parse(costs)
    if model is None:
        return _score_predictions(opened, columns, asked, stakes, task, positive, seed)
    if isinstance(model, ManyTargets) and target is None:
        cards = {
            name: _score_model(model[name], opened, columns, asked, stakes, seed) for name in model.targets
        }
        roles_now = _roles(columns, opened, model.models[0].roles)[0]
        return JointCard(*score_jointly(model, opened, roles_now, seed), cards)
    return _score_model(one_target(model, _one(columns, "target")), opened, columns, asked, stakes, seed)


def _score_model(
    model: Model, table: Table, columns: Columns, asked: list[Metric], costs: Costs | None, seed: int
) -> Scorecard:
    named = replace(model.target, name=table.find(_one(columns, "target") or model.target.name))
    target = with_new_classes(named, table)
    roles, findings = _roles(columns, table, model.roles)
    rows = ScoredRows.of(table, target, roles)
    X = model.schema.encode(rows.table, report=findings.append)
    held = model.held_out(X, rows.y)
    rows = rows.noting(*findings, *model.profile.drift(X)).without(
        ~held.usable,
        "never_held_out",
        "a training row that no fold held out is recognised",
        "Score rows that it has not seen.",
    )
    decisions = None if held.decisions is None else held.decisions[held.usable]
    ours, recognised = rows.predictions(held.values[held.usable], decisions), held.recognised[held.usable]
    rows = rows.noting(*_training_rows(int(recognised.sum()), len(ours)), *_unseen_classes(model, rows, ours))

    classes, own = len(model.target.classes), _own_measure(model)
    if not asked and not costs and own:
        asked = [own]
    elif not asked and not costs:
        message = (
            f"The model's metric, {model.metric}, is a function, and functions are not saved with a model."
        )
        rows = rows.noting(Finding("metric_not_saved", (), message, {}, "Pass it again in metrics=."))
    if costs and costs != model.costs:
        message = f"The model decides by its own threshold, which was not set for the costs {costs}."
        rows = rows.noting(
            Finding("other_costs", (), message, {}, f"Fit with --costs {costs} to lower the cost.")
        )
    costs = costs or model.costs
    measures = _measures(asked, target.task, classes, costs)

    def constant(measure: Measure) -> Floats | float:
        if classes or (own and measure.inner == own.inner):
            return rows.padded(model.constant)
        return measure.inner.best_constant(model.held.y)

    evidence = _evidence(rows, ours, measures[0], columns, costs, model.rule.threshold)
    if not classes and (new := np.flatnonzero(~recognised)).size:
        new = new[some_rows(len(new), MOST_ROWS, np.random.default_rng(seed))]
        bounds = partial(model.bounds, X[np.flatnonzero(held.usable)[new]], ours.values[new])
        evidence = replace(evidence, coverage=Coverage.of(ours.take(new), evidence.units.take(new), bounds))
    share = float(recognised.mean())
    widen, hidden = 1 + (WIDEN - 1) * share, model.held.hidden * share
    return Scorecard.of(replace(evidence, constant=constant, widen=widen, hidden=hidden), measures, seed)


def _score_predictions(
    table: Table,
    columns: Columns,
    asked: list[Metric],
    costs: Costs | None,
    task: str | None,
    positive: Any,
    seed: int,
) -> Scorecard:
    names, deciding = (columns["predicted"], None) if columns["predicted"] else output_columns(table)
    if task is None and (len(names) > 1 or (asked and asked[0] in names_for("classification"))):
        task = "classification"
    target = learn_target(table, str(_one(columns, "target")), task, positive)[0]
    rows = ScoredRows.of(table, target, _roles(columns, table, Roles())[0])
    target, values = read_predicted(rows.table, names, target)
    given = answered(values)
    rows = replace(rows, target=target).without(
        ~given,
        "missing_prediction",
        "the prediction is missing",
        "If these are the hard rows, the score flatters.",
    )
    ours, threshold = rows.predictions(values[given], None), None
    if deciding:
        ours = replace(ours, decisions=read_predicted(rows.table, [deciding], target)[1].argmax(axis=1))
    elif ours.positive is not None and not only_labels(ours):
        threshold = costs.fp / (costs.fp + costs.fn) if costs else 0.5
        ours = replace(ours, decisions=Rule(threshold, ours.positive).decide(ours.values))
    classes = ours.n_classes if ours.positive is None else 2
    measures = _measures(asked, target.task, classes, costs, labels=only_labels(ours))
    return Scorecard.of(_evidence(rows, ours, measures[0], columns, costs, threshold), measures, seed)


def _evidence(
    rows: ScoredRows,
    ours: Predictions,
    measure: Measure,
    columns: Columns,
    costs: Costs | None,
    threshold: float | None,
) -> Evidence:
    rival = None
    if rows.roles.baseline:
        try:
            rival = rival_predictions(rows.table, rows.roles.baseline, rows.target, ours)
        except FoldwiseError as error:
            if columns["baseline"]:
                raise
            rows = rows.noting(
                Finding("baseline_unread", (rows.roles.baseline,), f"No comparison: {error}", {}, "")
            )
    by = {name: rows.levels(name) for name in columns["subgroup"]}
    units, rows = rows.units(measure, ours), rows.noting(*rows.too_brief())
    return Evidence(
        rows.target,
        ours,
        units,
        threshold=threshold,
        costs=costs,
        rival=rival,
        by=by,
        findings=rows.findings,
        source=rows.table.name,
        columns=rows.table.names,
    )


def _measures(
    asked: list[Metric], task: str, classes: int, costs: Costs | None, labels: bool = False
) -> list[Measure]:
    """Those asked for, or else the default, and then every other that applies."""
    default = "accuracy" if labels and not costs else None
    first = [find_measure(metric, task, classes, costs) for metric in asked]
    first = first or [find_measure(default, task, classes, costs)]
    if labels and (unfit := [each.name for each in first if each.needs == "probabilities"]):
        raise FoldwiseError(
            f"{unfit[0]} needs probabilities, but the predictions are labels. Try accuracy or f1."
        )
    rest = [find_measure(name, task, classes, costs) for name in names_for(task) if costs or name != "cost"]
    measures: dict[str, Measure] = {}
    for measure in first + [each for each in rest if not (labels and each.needs == "probabilities")]:
        measures.setdefault(measure.name, measure)
    return list(measures.values())


def _own_measure(model: Model) -> Measure | None:
    try:
        return find_measure(model.metric, model.task, len(model.target.classes), model.costs)
    except FoldwiseError:
        return None


def _one(columns: Columns, option: str) -> str | None:
    if len(columns[option]) > 1:
        raise FoldwiseError(f"{option} takes one column, not {listed(columns[option])}.")
    return next(iter(columns[option]), None)


def _roles(columns: Columns, table: Table, trained: Roles) -> tuple[Roles, list[Finding]]:
    """The columns that were asked for, or else those that had the role in training."""
    roles, findings = {}, []
    for role in _ROLES:
        roles[role], before = _one(columns, role), getattr(trained, role)
        if roles[role] or not before:
            continue
        if table.has(before):
            roles[role] = table.find(before)
        elif role != "baseline":
            effect = "all rows count alike" if role == "weight" else "the intervals may be too narrow"
            message = f"{table.name} lacks the {role} column {before!r}, so {effect}."
            findings.append(
                Finding(
                    "missing_role", (before,), message, {"role": role}, f"Add it, or name it with --{role}."
                )
            )
    return Roles(**roles), findings


def _training_rows(count: int, rows: int) -> list[Finding]:
    message = (
        f"{count:,} of {counted(rows, 'row')} are training rows. "
        "Each is scored out of fold, by the prediction made while it was held out."
    )
    finding = Finding(
        "training_rows", (), message, {"count": count, "rows": rows}, "Only new rows give a second opinion."
    )
    return [finding] if count else []


def _unseen_classes(model: Model, rows: ScoredRows, ours: Predictions) -> list[Finding]:
    known, classes = model.target.classes, rows.target.classes
    if len(classes) == len(known):
        return []
    counts = dict(
        zip(
            classes[len(known) :],
            np.bincount(ours.y, minlength=len(classes))[len(known) :].tolist(),
            strict=True,
        )
    )
    if sum(counts.values()) == len(ours):
        raise FoldwiseError(
            f"{rows.target.name!r} in {rows.table.name} holds {listed(counts)}, but the model knows only "
            f"{listed(known)}. Spell the classes as in training."
        )
    message = (
        f"Training never saw {listed(counts)}, the class of {counted(sum(counts.values()), 'row')}. "
        "They count as wrong, with a probability of zero, which weighs heavily on log loss."
    )
    evidence = {"count": sum(counts.values()), "classes": counts}
    return [
        Finding(
            "unseen_class",
            (rows.target.name,),
            message,
            evidence,
            "Correct the spelling, or fit again with them.",
        )
    ]
