"""How one column was read in training, and so how it is read ever after."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from foldwise.archive import stored
from foldwise.arrays import Bools, Floats
from foldwise.data.cells import among, as_text, floats, has_byte, is_flag, is_moment, is_number, is_text
from foldwise.data.conventions import Habit, expected_mark, settle
from foldwise.data.dates import days_of_moments, days_of_serials, parse_dates
from foldwise.data.findings import Finding, counted, listed
from foldwise.data.levels import NO, YES, Lookup
from foldwise.data.numbers import comparable, named_unit, parse_numbers
from foldwise.data.table import Table
from foldwise.data.words import encode_text

Report = Callable[[Finding], object]


@stored
@dataclass(frozen=True)
class Column:
    """A column's kind ("number", "category", "date" or "text") and the spelling it came in."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    width: int = 1
    #: How a cell finds its level: "loose", "case", "yes-no" or "exact".
    match: str = "loose"
    #: The decimal mark of a number, or the order of day and month in a date.
    convention: str | None = None
    commas: bool = False
    unit: str = ""

    def __repr__(self) -> str:
        return f"Column({self.name!r}, {self.kind}{f', {len(self.levels)} levels' if self.levels else ''})"

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.levels, self.match)

    @cached_property
    def known_cells(self) -> dict[str | None, float] | None:
        """A category's levels by their exact spelling."""
        return self.lookup.known if self.kind == "category" else None

    def encode(self, table: Table, name: str, report: Report) -> Floats:
        """The table's column `name` as one value for each row, or `width` values for text."""
        cells = table.cells(name)
        if self.kind == "category":
            return self.lookup(cells)
        if self.kind == "text":
            return encode_text(cells, self.width)
        if self.kind == "number" and (is_number(cells) or is_flag(cells)):
            return self._checked(floats(cells), False, name, report)
        if self.kind == "date" and is_moment(cells):
            return days_of_moments(cells)
        text = cells if is_text(cells) else as_text(cells)
        habit = Habit(self.convention, self.commas)
        if self.kind == "date":
            parse = parse_dates(text)
            values, _ = settle("dates", parse, text, table, name, habit)
        else:
            parse = parse_numbers(text, self.unit or named_unit(self.name), expected_mark(table, habit))
            values, _ = settle("decimal", parse, text, table, name, habit)
            values = self._checked(values, has_byte(text, "%"), name, report)
        strays = parse.strays
        if self.kind == "number" and strays.any():
            values, strays = with_truth_values(values, strays, text)
        elif strays.any():
            values = np.where(strays, days_of_serials(text), values)
            strays = strays & np.isnan(values)
        if strays.any():
            report(stray_cells(table, name, self.kind, text, strays, "Correct them, or leave them blank."))
        return values

    def _checked(self, values: Floats, percent_signs: bool, name: str, report: Report) -> Floats:
        """12% is read as 12, but a spreadsheet stores it as 0.12."""
        if percent_signs and self.unit != "%":
            seen = "has percent signs, which it lacked in training"
            report(_percent_signs(name, seen, "If training had 0.12 for 12%, write these that way too."))
        elif self.unit == "%" and not percent_signs and 0 < np.fmax.reduce(np.abs(values), initial=0) <= 1:
            seen = "had percent signs in training, and now has only numbers up to 1"
            report(_percent_signs(name, seen, "If 0.12 stands for 12% here, write 12% or 12."))
        return finite(values)


def finite(values: Floats) -> Floats:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def with_truth_values(values: Floats, strays: Bools, text: pa.Array) -> tuple[Floats, Bools]:
    """Among numbers, yes and true are 1 and no and false are 0, as booleans themselves are."""
    words = comparable(text)
    yes, no = (among(words, [word for word in side if len(word) > 1]) for side in (YES, NO))
    return np.where(yes, 1.0, np.where(no, 0.0, values)), strays & ~yes & ~no


def stray_cells(table: Table, name: str, kind: str, text: pa.Array, strays: Bools, remedy: str) -> Finding:
    rows = np.flatnonzero(strays)
    values = [cell[:60] for cell in text.take(rows[:5]).to_pylist()]
    where = ", ".join(
        f"{listed([cell])} at {table.place(row)}" for cell, row in zip(values, rows[:3], strict=False)
    )
    return Finding(
        "stray_values",
        (name,),
        f"{name!r} holds {kind}s, apart from {counted(len(rows), 'cell')} read as missing: "
        f"{where}{', ...' if len(rows) > 3 else '.'}",
        {"count": len(rows), "lines": tuple(table.line(row) for row in rows[:5]), "values": tuple(values)},
        remedy,
    )


def _percent_signs(name: str, seen: str, remedy: str) -> Finding:
    return Finding("percent_signs", (name,), f"{name!r} {seen}. 12% is read as 12.", {}, remedy)
