"""Predictions made elsewhere, read from the columns of a table. A row with a blank gets NaN values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Bools, Floats
from foldwise.data.findings import listed
from foldwise.data.inference import infer
from foldwise.data.levels import new_levels
from foldwise.data.limits import MAX_CLASSES
from foldwise.data.table import Table
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.metrics.predictions import Predictions

# Probabilities that were rounded for a file still add up to one within this much for each class.
ROUNDING = 0.005


def with_new_classes(target: Target, table: Table, column: str | None = None) -> Target:
    """The target with a class added at the end for each label of the column that it lacks."""
    new = target.encode(table, column) == -1 if target.classes else None
    if new is None or not new.any() or target.column is None:
        return target
    known = target.column.levels
    added = new_levels(table.cells(column or target.name).filter(new), target.column.match)
    if len(known) + len(added) > MAX_CLASSES:
        raise FoldwiseError(
            f"{column or target.name!r} in {table.name} has {len(added):,} labels that are not among "
            f"{listed(known)}, such as {listed(added[:3])}. Is it the right column?"
        )
    return replace(
        target, classes=target.classes + added, column=replace(target.column, levels=known + added)
    )


def read_values(table: Table, column: str, target: Target) -> Floats:
    """One column of numbers, of labels, or of the positive class's probability.

    Labels become probabilities of zero and one. A column named `p_<class>` is that class's probability.
    """
    column = table.find(column)
    if not target.classes:
        return infer(table, column, "number").values
    named = class_of_column(column, target) if column.startswith("p_") else None
    labels = target.encode(table, column)
    if named is None and not (labels == -1).any():
        values = np.eye(len(target.classes))[np.nan_to_num(labels).astype(np.intp)]
        values[np.isnan(labels)] = np.nan
        return values
    found = infer(table, column)
    if target.positive is not None and found.column.kind == "number" and _are_probabilities(found.values):
        watched = target.positive if named is None else named
        values = np.zeros((len(table), len(target.classes)))
        values[:, watched], values[:, 1 - watched] = found.values, 1 - found.values
        return values
    if target.positive is None:
        wanted = "Give labels or, if the target is an amount, pass --task regression."
    else:
        wanted = f"Give labels, or probabilities of {target.classes[target.positive]!r} between 0 and 1."
    raise FoldwiseError(
        f"{column!r} in {table.name} holds {listed(list(target.unseen(table, column))[:3])}, "
        f"but the classes of {target.name!r} are {listed(target.classes)}. {wanted}"
    )


def read_probabilities(table: Table, columns: Sequence[str], target: Target) -> Floats:
    """One column for each class, in the order of the classes."""
    values = np.column_stack([infer(table, table.find(name), "number").values for name in columns])
    sums = values.sum(axis=1)
    wrong = (np.abs(sums - 1) > min(ROUNDING * len(columns), 0.1)) | (values < 0).any(axis=1)
    if wrong.any():
        row = int(wrong.argmax())
        raise FoldwiseError(
            f"the probabilities of {target.name!r} must be zero or more and add up to 1, but "
            f"{table.place(row)} of {table.name} has {listed(values[row].tolist())}. "
            "Give probabilities, not raw scores."
        )
    return values / sums[:, None]


def label_of_column(column: str) -> str:
    return column.removeprefix("p_")


def class_of_column(column: str, target: Target) -> int | None:
    """The class that a column named `p_<class>` or `<class>` stands for."""
    index = target.encode(Table(column, {column: [label_of_column(column)]}, 1), column)[0]
    return int(index) if index >= 0 else None


def answered(values: Floats) -> Bools:
    """The rows that have a prediction."""
    return ~np.isnan(values if values.ndim == 1 else values.sum(axis=1))


def only_labels(predictions: Predictions) -> bool:
    """Whether these are bare decisions, on which a measure of probabilities would mean nothing."""
    return bool(predictions.n_classes and (predictions.values.max(axis=1) == 1).all())


def _are_probabilities(values: Floats) -> bool:
    return not ((values < 0) | (values > 1)).any()
