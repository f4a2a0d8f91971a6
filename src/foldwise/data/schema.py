"""The columns that a model was trained on, and the matrix that any table becomes for it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import accumulate
from math import inf, nan
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.data.column import Column, Report, finite
from foldwise.data.dates import days_of
from foldwise.data.few_rows import Rows, few_rows
from foldwise.data.findings import listed, warn
from foldwise.data.memory import UNNAMED, as_grid
from foldwise.data.options import AS_FOUND, Reading
from foldwise.data.reading import open_table
from foldwise.data.table import Table, match_names, unique_names
from foldwise.data.threads import each
from foldwise.data.words import TEXT_BUCKETS, hashed_words
from foldwise.errors import FoldwiseError

__all__ = ["TEXT_BUCKETS", "Column", "Schema", "side_by_side"]

_NUMBERS = frozenset({int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
_BLOCK_CELLS = 2**15


@stored
@dataclass(frozen=True)
class Schema:
    """Turns rows into a float matrix, each row by itself, as the training rows were turned."""

    columns: tuple[Column, ...]
    #: Every training column but the target, in order, so that an array may still hold those left out.
    inputs: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """The first matrix slot of each column."""
        return tuple(accumulate((column.width for column in self.columns), initial=0))[:-1]

    def slots(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position] + self.columns[position].width)

    def split(self, matrix: Floats) -> tuple[Floats, ...]:
        """A view of each column's part of a matrix: one slot, or a block of them for text."""
        return tuple(
            matrix[:, self.slots(at) if column.kind == "text" else self.starts[at]]
            for at, column in enumerate(self.columns)
        )

    def select(self, matrix: Floats, names: Sequence[str]) -> Floats:
        """The matrix of only these columns."""
        if tuple(names) == self.names:
            return matrix
        places = {name: place for place, name in enumerate(self.names)}
        slots = [slot for name in names for slot in range(self.width)[self.slots(places[name])]]
        return np.ascontiguousarray(matrix[:, slots])

    def without(self, names: Collection[str]) -> "Schema":
        return replace(self, columns=tuple(column for column in self.columns if column.name not in names))

    def encode(self, source: Any, reading: Reading = AS_FOUND, report: Report = warn) -> Floats:
        """A C-contiguous float64 matrix with a row for each row of the source.

        `report` is given a finding for each column with cells that could not be read. Skipped lines
        of a file are reported too, unless the source is a `Table`, which lists them itself.
        """
        if (few := few_rows(source)) and self.columns:
            return self._encode_few(few, source, reading, report)
        if (grid := as_grid(source)) is not None:
            grid = self._by_position(grid)
            if grid.dtype.kind in "fiub" and all(column.kind == "number" for column in self.columns):
                return finite(np.array(grid, dtype=np.float64, order="C"))
            source = Table(UNNAMED, dict(zip(self.names, grid.T, strict=True)), len(grid))
        table = open_table(source, reading)
        for finding in () if isinstance(source, Table) else table.findings:
            report(finding)
        if not table.columns and not len(table):
            return np.empty((0, self.width))
        pairs = zip(self.columns, table.find_all(self.names), strict=True)
        return side_by_side([column.encode(table, name, report) for column, name in pairs], len(table))

    def _by_position(self, grid: Array) -> Array:
        if grid.shape[1] == len(self.columns):
            return grid
        if grid.shape[1] == len(self.inputs):
            position = {name: at for at, name in enumerate(self.inputs)}
            return grid[:, [position[name] for name in self.names]]
        wanted = self.inputs or self.names
        raise FoldwiseError(
            f"the array has {grid.shape[1]} columns, but the model needs {len(wanted)}: {listed(wanted)}."
        )

    @cached_property
    def _plans(self) -> dict[tuple[Any, ...], list[tuple[int, dict[Any, float] | None, Column]]]:
        return {}

    def _plan(self, headers: tuple[Any, ...]) -> list[tuple[int, dict[Any, float] | None, Column]]:
        """For each column, where it stands among these headers and, for a category, its known cells."""
        if (plan := self._plans.get(headers)) is None:
            position = {name: at for at, name in enumerate(unique_names(headers))}
            found = match_names(self.names, position, UNNAMED)
            plan = [(position[name], c.known_cells, c) for name, c in zip(found, self.columns, strict=True)]
            if len(self._plans) >= 64:
                self._plans.clear()
            self._plans[headers] = plan
        return plan

    def _encode_few(self, few: Rows, source: Any, reading: Reading, report: Report) -> Floats:
        """Settle the cells that need no parsing, and hand any other column to the general path."""
        headers, rows = few
        plan = self._plan(headers)
        flat: list[float] = []
        unsettled: dict[str, int] = {}
        for row in rows:
            for position, known, column in plan:
                cell = row[position]
                kind = type(cell)
                if known is not None:
                    value = known.get(cell) if kind is str else _level_of(cell, known)
                elif column.kind == "number":
                    if (kind is float or kind in _NUMBERS) and column.unit != "%":
                        value = cell if -inf < cell < inf else nan
                    else:
                        value = nan if cell is None else None
                elif column.kind == "date":
                    value = _days_of(cell)
                else:
                    buckets = hashed_words(cell, column.width) if kind is str else []
                    padded = [*buckets, *[nan] * (column.width - len(buckets))]
                    flat += padded[:-1]
                    value = padded[-1] if kind is str or cell is None else None
                if value is None:
                    unsettled[column.name], value = position, nan
                flat.append(value)
        matrix = np.array(flat, dtype=np.float64).reshape(len(rows), self.width)
        if unsettled:
            table = open_table(source, reading)
            names = list(table.columns)
            for at, column in enumerate(self.columns):
                if column.name in unsettled:
                    values = column.encode(table, names[unsettled[column.name]], report)
                    matrix[:, self.slots(at)] = values.reshape(len(rows), -1)
        return matrix


def _level_of(cell: Any, known: dict[Any, float]) -> float | None:
    if cell is None or (type(cell) is float and cell != cell):
        return nan
    if type(cell) in (int, bool, np.int64, np.bool_):
        return known.get(str(cell))
    return (
        known.get(str(int(cell))) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else None
    )


def _days_of(cell: Any) -> float | None:
    if type(cell) is str and len(cell) == 10 and cell[4] == cell[7] == "-":
        with suppress(ValueError):
            cell = date.fromisoformat(cell)
    if type(cell) in (date, datetime):
        return days_of(cell)
    return nan if cell is None else None


def side_by_side(columns: Sequence[Floats], rows: int) -> Floats:
    """Columns as one row-major matrix, filled in blocks that stay in the processor's cache."""
    parts = [values[:, None] if values.ndim == 1 else values for values in columns]
    matrix = np.empty((rows, sum(part.shape[1] for part in parts)))
    step = max(512, _BLOCK_CELLS // max(1, matrix.shape[1]))

    def fill(first: int) -> None:
        for start in range(first, min(rows, first + 32 * step), step):
            block = slice(start, start + step)
            np.concatenate([part[block] for part in parts], axis=1, out=matrix[block])

    each(fill, range(0, rows if parts else 0, 32 * step), rows)
    return matrix
