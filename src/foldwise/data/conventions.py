"""Settle what 1,234 and 03/04/2021 mean, or say that nothing settles it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.data.cells import matches
from foldwise.data.dates import parse_dates
from foldwise.data.numbers import Parse, parse_numbers
from foldwise.data.options import DATE_ORDERS, DECIMAL_MARKS
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

_CHOICES = {"dates": DATE_ORDERS, "decimal": DECIMAL_MARKS}
_DOUBTS = {"dates": "day/month or month/day", "decimal": "written with a decimal point or a decimal comma"}


@dataclass(frozen=True)
class Habit:
    """How a column was written in training."""

    convention: str | None = None
    #: Whether its numbers held commas. If not, training says nothing on what a comma means.
    commas: bool = False


def expected_mark(table: Table, habit: Habit | None) -> str | None:
    """The decimal mark that is expected before any cell is seen. Proof of the other needs a closer look."""
    remembered = habit.convention if habit and (habit.commas or habit.convention == "comma") else None
    return table.reading.decimal or remembered or ("point" if table.delimiter == "," else None)


def settle(
    option: str, parse: Parse, text: pa.Array, table: Table, name: str, habit: Habit | None
) -> tuple[Floats, str | None]:
    """A column's values, and the convention that gave them.

    In training, where `habit` is None, the cells decide. Later the habit decides, and a table that
    contradicts it is refused: following the table would let one row change the reading of another.
    """
    chosen = getattr(table.reading, option)
    if not (doubtful := parse.doubtful()).size:
        return parse.first, _only(parse.shown) or chosen
    if chosen is None:
        cells = text.take(doubtful)
        expected, usual = habit.convention if habit else None, None
        if option == "decimal":
            expected, usual = _likely_marks(cells, table, habit)
        shown = parse.shown or _shown_by_table(option, table)
        if habit and (expected := expected or usual):
            contradicted = parse.shown - {expected} or _only(shown) not in (None, expected)
            chosen = None if contradicted else expected
        elif len(parse.shown) < 2:
            chosen = _only(shown) or usual
            # Where commas part the cells, the "1,2" of another column may be a list, and so is no proof.
            if chosen == "comma" and table.delimiter == "," and not parse.shown and not _has_commas(cells):
                chosen = None
        if chosen is None:
            first, second = _CHOICES[option]
            examples = "; ".join(cell.strip() for cell in cells.unique()[:2].to_pylist())
            clash = f" The model expects {expected}, but other cells disagree." if expected else ""
            raise FoldwiseError(
                f"{name!r} in {table.name} could be {_DOUBTS[option]} ({table.place(doubtful[0])}: "
                f"{examples}).{clash} Say which with --{option} {first} or --{option} {second}."
            )
    return parse.first if chosen == _CHOICES[option][0] else parse.second, chosen


def _only(conventions: frozenset[str]) -> str | None:
    return next(iter(conventions)) if len(conventions) == 1 else None


def _has_commas(cells: pa.Array) -> bool:
    return bool(matches(cells, ",").any())


def _likely_marks(cells: pa.Array, table: Table, habit: Habit | None) -> tuple[str | None, str | None]:
    """The decimal mark that training points to, and the one that is usual in a file like this."""
    commas = _has_commas(cells)
    learned = habit.convention if habit and (habit.commas or not commas) else None
    if learned == "comma" and not commas and table.delimiter == ",":
        # Training says that 1.234 is a thousand, and commas between cells say that it is not.
        return None, None
    # Semicolons between cells, and euros, are signs of a place where 1.234 may be a thousand.
    if not commas and matches(cells, "€|EUR").any():
        return learned, None
    if table.delimiter == "," or matches(cells, r"^[\s(-]*[$£]").all():
        return learned, "point"
    return learned, None if commas or table.delimiter == ";" else "point"


def _shown_by_table(option: str, table: Table) -> frozenset[str]:
    """One program wrote the whole table, so a column with no proof of its own goes by the others."""
    if option not in table.shown:
        shown: frozenset[str] = frozenset()
        for name in table.names:
            if len(sample := table.glimpse(name)):
                parse = parse_dates(sample) if option == "dates" else parse_numbers(sample)
                if np.count_nonzero(parse.strays) <= len(sample) // 10:
                    shown |= parse.shown
        table.shown[option] = shown
    return table.shown[option]
