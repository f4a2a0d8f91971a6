"""Several models' predictions for one test set, read from the columns of a table or from arrays."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.inference import infer
from foldwise.data.reading import Reading, open_table
from foldwise.data.roles import Roles
from foldwise.data.table import Table
from foldwise.data.target import Target, learn_target
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.comparison.one_test_set import one_test_set
from foldwise.evaluation.comparison.pairs import Question
from foldwise.evaluation.comparison.score_layouts import Layout, likely_learners
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.evaluation.rows import ScoredRows
from foldwise.evaluation.sources import read_predicted, with_arrays
from foldwise.metrics.given import answered, only_labels, read_probabilities
from foldwise.metrics.ranking import Ranked
from foldwise.metrics.registry import find_measure, names_for

ROLES = ("group", "time", "weight")


def judge_predictions(
    source: Any, about: Mapping[str, Any], layout: Layout, question: Question, reading: Reading
) -> Verdict:
    """`about` holds the `target`, `task`, `positive` and roles, with a name or an array for each column."""
    notes: list[str] = []
    table, named, columns = _columns(source, about, layout, reading, notes)
    task = about["task"] or ("classification" if layout.metric in names_for("classification") else None)
    target = learn_target(table, str(named["target"]), task, about["positive"])[0]
    rows = ScoredRows.of(table, target, Roles(*(named[role] for role in ROLES)))
    binary = target.positive is not None
    ranked = binary and isinstance(find_measure(layout.metric or "auc", target.task, 2).formula, Ranked)
    values = {}
    for name, own in columns.items():
        if ranked and (order := _order_only(rows.table, own, target)) is not None:
            values[name] = order
            notes.append(f"{name!r} holds no probabilities, so higher values are taken as likelier positive.")
        else:
            target, values[name] = _read(rows.table, name, own, target)
    given = np.logical_and.reduce([answered(each) for each in values.values()])
    rows = replace(rows, target=target).without(
        ~given, "missing_prediction", "a prediction is missing", "No learner is scored on them."
    )
    field = {name: rows.predictions(each[given], None) for name, each in values.items()}

    bare = [name for name, held in field.items() if only_labels(held)]
    default = None if not target.classes else "accuracy" if bare else "auc"
    measure = find_measure(layout.metric or default, target.task, len(target.classes))
    if bare and measure.needs == "probabilities":
        raise FoldwiseError(
            f"{measure.name} needs probabilities, but {bare[0]!r} holds labels. Try accuracy."
        )
    if measure.needs == "decisions" and len(bare) < len(field):
        notes.append("Where probabilities are given, the likeliest class is taken as the decision.")
    units = rows.units(measure, next(iter(field.values())))
    notes += [finding.message for finding in (*rows.findings, *rows.too_brief())]
    return one_test_set(table.name, field, measure, units, question, notes)


def _columns(
    source: Any, about: Mapping[str, Any], layout: Layout, reading: Reading, notes: list[str]
) -> tuple[Table, dict[str, str | None], dict[str, list[str]]]:
    """The table, the column of the target and of each role, and each learner's columns."""
    blocks: dict[str, list[str]] = {}
    if isinstance(source, Mapping):
        table, blocks = with_arrays(None, {str(name): values for name, values in source.items()})
    else:
        table = open_table(source, reading)
    blocks = blocks or {name: [name] for name in table.names}
    table, found = with_arrays(table, {part: about[part] for part in ("target", *ROLES)})
    named = {part: next(iter(names), None) for part, names in found.items()}
    spare = [name for name in blocks if name not in named.values()]
    for name in layout.learners or ():
        if name not in spare:
            raise FoldwiseError(f"{table.name} has no predictions named {name!r}. {suggest(name, spare)}")
    chosen = layout.learners or likely_learners(spare, notes)
    if len(chosen) < 2:
        raise FoldwiseError(f"{table.name} needs a column of predictions for each of two or more learners.")
    return table, named, {name: blocks[name] for name in chosen}


def _order_only(table: Table, columns: list[str], target: Target) -> Floats | None:
    """A margin or a measurement is neither a label nor a probability, but its order gives an area."""
    from scipy.stats import rankdata

    found = infer(table, columns[0])
    if (
        len(columns) > 1
        or found.column.kind != "number"
        or not (target.encode(table, columns[0]) == -1).any()
    ):
        return None
    if not ((found.values < 0) | (found.values > 1)).any():
        return None
    places = rankdata(found.values, nan_policy="omit") / (len(table) + 1)
    return np.column_stack([1 - places, places] if target.positive else [places, 1 - places])


def _read(table: Table, name: str, columns: list[str], target: Target) -> tuple[Target, Floats]:
    if columns[0] != f"{name}[0]" or len(columns) == 1:
        return read_predicted(table, columns, target)
    if len(columns) != len(target.classes):
        raise FoldwiseError(
            f"{name!r} has {len(columns)} columns, and the target has {len(target.classes)} classes. "
            "Give one column of probabilities for each class, in sorted order."
        )
    return target, read_probabilities(table, columns, target)
