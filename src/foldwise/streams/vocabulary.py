"""A schema and a target that grow: late classes, late categories, and columns that start blank."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.data.column import Column, Report
from foldwise.data.findings import Finding, listed
from foldwise.data.inference import as_category, infer
from foldwise.data.levels import new_levels
from foldwise.data.limits import MAX_CLASSES, MAX_TARGET
from foldwise.data.schema import Schema, side_by_side
from foldwise.data.table import Table
from foldwise.data.target import FEW_VALUES, Target, typed_labels
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.streams.parsing import BadLine

#: Past this many, a column's new categories are all one.
MOST_LEVELS = 10_000
_MOST_REFUSED = 20


@stored
@dataclass(eq=False)
class Vocabulary:
    """A code, once given, never changes. `blank` names the columns whose kind no cell has yet shown."""

    schema: Schema
    target: Target
    blank: tuple[str, ...]
    most_classes: int

    @classmethod
    def of(cls, task: Task, asked: bool) -> Self:
        """From the first rows. Unless the task was `asked` for, numbers may be classes only while few."""
        pairs = zip(task.schema.columns, task.by_column, strict=True)
        blank = tuple(c.name for c, values in pairs if np.isnan(values).all() and c.name not in task.typed)
        columns = tuple(Column(c.name, "number") if c.name in blank else c for c in task.schema.columns)
        classes = task.target.classes
        guessed = not asked and 0 < len(classes) <= FEW_VALUES and not isinstance(classes[0], str)
        most = 3 * FEW_VALUES if guessed else MAX_CLASSES
        return cls(replace(task.schema, columns=columns), task.target, blank, most)

    def encode(self, table: Table, report: Report) -> tuple[Floats, Floats, list[BadLine]]:
        """The rows' features and targets, without the rows that would have `predict` refuse a file."""
        wanted = (*self.schema.names, self.target.name)
        if all(isinstance(cells, list) for cells in table.columns.values()):  # a record may omit its blanks
            absent = {name: [None] * len(table) for name in wanted if not table.has(name)}
            table = replace(table, columns=table.columns | absent)
        names, waiting, bad = table.find_all(wanted), [table], list[BadLine]()
        parts: list[tuple[Floats, Floats]] = [(np.empty((0, self.schema.width)), np.empty(0))]
        while waiting:
            part, found = waiting.pop(), list[Finding]()
            try:
                X, y = self._encode(part, names, found.append)
            except FoldwiseError:
                if len(bad) == _MOST_REFUSED:
                    raise
                if len(part) == 1:
                    bad.append((part.line(0), "has a cell that is too long, or could be read in two ways"))
                else:
                    waiting += map(part.take, np.array_split(np.arange(len(part)), 2)[::-1])
            else:
                parts.append((X, y))
                for finding in found:
                    report(finding)
        self._check_classes(table.name)
        return np.concatenate([X for X, _ in parts]), np.concatenate([y for _, y in parts]), bad

    def _encode(self, table: Table, names: list[str], report: Report) -> tuple[Floats, Floats]:
        target, columns, values = self.target, [], []
        for column, name in zip(self.schema.columns, names, strict=False):
            column = _first_filled(column, table, name) if column.name in self.blank else column
            column, encoded = _grown(column, table, name, report, MOST_LEVELS)
            columns.append(column)
            values.append(encoded)
        assert target.column is not None
        outcome, y = _grown(target.column, table, names[-1], report, MAX_CLASSES + 1)
        if outcome is not target.column:
            self.target = _with_levels(target, outcome)
        if tuple(columns) != self.schema.columns:
            self.schema = replace(self.schema, columns=tuple(columns))
        if self.blank:
            filled = {c.name for c, v in zip(columns, values, strict=True) if not np.isnan(v).all()}
            self.blank = tuple(name for name in self.blank if name not in filled)
        return side_by_side(values, len(table)), np.where(np.abs(y) < MAX_TARGET, y, np.nan)

    def _check_classes(self, where: str) -> None:
        if len(classes := self.target.classes) > self.most_classes:
            raise FoldwiseError(
                f"the target {self.target.name!r} began as classes, and has grown past {self.most_classes:,} "
                f"of them in {where}, such as {listed(classes[-3:])}. Start again in another --out, with "
                + (
                    "--task regression or --task classification."
                    if self.most_classes < MAX_CLASSES
                    else "fewer."
                )
            )


def _first_filled(column: Column, table: Table, name: str) -> Column:
    found = infer(table, name)
    if np.isnan(found.values).all():
        return column
    found = found if found.column.kind != "text" else as_category(name, table.cells(name))
    return replace(found.column, name=column.name)


def _grown(column: Column, table: Table, name: str, report: Report, most: int) -> tuple[Column, Floats]:
    """The column with any new levels at its end, and its values."""
    values, known = column.encode(table, name, report), len(column.levels)
    if column.kind == "category" and known < most and (new := values == known).any():
        added = new_levels(table.cells(name).filter(new), column.match)
        column = replace(column, levels=(*column.levels, *added)[:most])
        values = column.encode(table, name, report)
    return column, values


def _with_levels(target: Target, column: Column) -> Target:
    """Late labels are numbers if the others are, and one that is a word makes words of them all."""
    classes = column.levels if isinstance(target.classes[0], str) else tuple(typed_labels(column.levels))
    return replace(target, classes=classes, positive=None, column=column, dtype="")
