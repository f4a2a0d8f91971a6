"""Predictions that a user already has: find them among the columns of a table, or make a table of arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.findings import listed
from foldwise.data.inference import infer
from foldwise.data.memory import from_memory, is_column
from foldwise.data.table import Table
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.metrics.given import (
    class_of_column,
    label_of_column,
    read_probabilities,
    read_values,
    with_new_classes,
)

OUTPUT = "prediction"


def with_arrays(table: Table | None, given: Mapping[str, Any]) -> tuple[Table, dict[str, list[str]]]:
    """The table with each option that is an array added to it, and the names of every option's columns.

    An option is None, a column's name, a list of names, or an array with a value or a row for each row.
    """
    names: dict[str, list[str]] = {}
    arrays: dict[str, Any] = {}
    for option, value in given.items():
        if value is None or (is_column(value) and not len(value)):
            names[option] = []
        elif table is not None and (isinstance(value, str) or _are_names(value, table)):
            names[option] = table.find_all([value] if isinstance(value, str) else value)
        elif is_column(value):
            columns = _columns_of(option, value)
            if table is not None:
                columns = {
                    f"{name} (given)" if name in table.columns else name: cells
                    for name, cells in columns.items()
                }
            names[option] = list(columns)
            arrays |= columns
        else:
            raise FoldwiseError(
                f"{option}={value!r} is not an array, and there is no table to find it in. Pass table=."
            )
    if table is None:
        return from_memory(arrays, "the given arrays"), names
    for name, cells in arrays.items():
        if len(cells) != len(table):
            raise FoldwiseError(
                f"{name} has {len(cells):,} values, but {table.name} has {len(table):,} rows."
            )
    if arrays and table.chosen is not None:
        table = from_memory({name: table.original(name) for name in table.names}, table.name)
    return replace(table, columns=table.columns | arrays), names


def _are_names(value: Any, table: Table) -> bool:
    if not isinstance(value, list | tuple) or not all(isinstance(each, str) for each in value):
        return False
    return len(value) != len(table) or all(map(table.has, value))


def _columns_of(option: str, value: Any) -> dict[str, Any]:
    if hasattr(value, "columns"):
        frame = from_memory(value)
        return {name: frame.columns[name] for name in frame.names}
    if np.ndim(value) == 1:
        return {option: value}
    grid = np.asarray(value)
    if grid.ndim != 2:
        raise FoldwiseError(
            f"{option} must have a value or a row for each row, but its shape is {grid.shape}."
        )
    return {f"{option}[{at}]": column for at, column in enumerate(grid.T)}


def output_columns(table: Table) -> tuple[list[str], str | None]:
    """Among the columns that `foldwise predict` writes: those of the values, and that of any decisions."""
    if not table.has(OUTPUT):
        raise FoldwiseError(f"say which column of {table.name} holds the predictions, with --predicted.")
    first = table.find(OUTPUT)
    chances = list(takewhile(lambda name: name.startswith("p_"), table.names[table.names.index(first) + 1 :]))
    return (chances, first) if len(chances) > 1 else ([first], None)


def read_predicted(table: Table, columns: Sequence[str], target: Target) -> tuple[Target, Floats]:
    """The values, and the target with any class that is predicted but never occurs."""
    if len(columns) == 1:
        if target.classes and _are_other_labels(table, columns[0], target):
            target = with_new_classes(target, table, columns[0])
        return target, read_values(table, columns[0], target)
    if not target.classes:
        raise FoldwiseError(
            f"{target.name!r} is a number, so it takes one predicted column, not {len(columns)}."
        )
    places = [class_of_column(name, target) for name in columns]
    if len(columns) == len(target.classes) and columns[0] == "predicted[0]":
        return target, read_probabilities(table, columns, target)
    if sorted(place for place in places if place is not None) != list(range(len(target.classes))):
        raise FoldwiseError(
            f"{listed(columns)} cannot be matched to the classes {listed(target.classes)}. "
            "Give one column of probabilities for each class, named p_<class> or in sorted order in an array."
        )
    labels = Table(table.name, {target.name: list(map(label_of_column, columns))}, len(columns))
    target = with_new_classes(target, labels)
    if len(target.classes) > 2:
        target = replace(target, positive=None)
    return target, read_probabilities(
        table, [columns[at] for at in np.argsort(target.encode(labels))], target
    )


def _are_other_labels(table: Table, column: str, target: Target) -> bool:
    """Whether cells that match no class are labels too, and not probabilities or another coding."""
    known = target.encode(table, column) >= 0
    found = infer(table, column)
    if found.column.kind == "number":
        values = found.values[~np.isnan(found.values)]
        if (values != np.round(values)).any() or (
            target.positive is not None and np.isin(values, (0, 1)).all()
        ):
            return False
    return bool(known.mean() >= 0.5)
