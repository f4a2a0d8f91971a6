"""Readings of a training column that could be wrong, and so are not made in silence."""

from datetime import date
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Bools, Floats
from foldwise.data.cells import distinct, flags, floats, holds, matches, trimmed
from foldwise.data.dates import days_of
from foldwise.data.findings import Finding, counted, listed
from foldwise.data.numbers import Parse
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

#: With fewer different values than this, categories serve a column about as well as numbers do.
MANY_VALUES = 20
_SIGN = r"(?P<sign>[%\p{Sc}])"
# Other scripts become runs of Western accents and signs, and UTF-8's own accents start with this A.
_GARBLED = r"[\x{a1}-\x{ff}ŒœŠšŽžŸƒ\x{2018}-\x{2021}\x{2030}-\x{203a}]{4}|Ã[\x{a1}-\x{bf}]"
_FAR_AHEAD = days_of(date(2040, 1, 1))


def too_many_strays(table: Table, name: str, kind: str, text: pa.Array, parse: Parse) -> list[Finding]:
    """Most cells are numbers or dates, but too many are not for those to be slips."""
    read = parse.first[~np.isnan(parse.first)]
    if len(read) <= np.count_nonzero(parse.strays) or len(np.unique(read)) < MANY_VALUES:
        return []
    remedy = f"To read those cells as missing, pass --numeric {name!r}."
    if kind == "date":
        remedy = "Write the dates like 2021-03-25."
    return [_as_categories(table, name, kind, text, parse.strays, remedy)]


def few_codes(table: Table, name: str, text: pa.Array, codes: pa.Array) -> list[Finding]:
    """A leading zero in a cell or two, among numbers of several lengths, may be a slip and not a code."""
    rows = flags(pc.is_in(text, codes))
    different = trimmed(text.unique()).drop_null()
    lengths = pc.utf8_length(different).unique()
    if rows.sum() > max(1, len(text) // 200) or len(different) < MANY_VALUES or len(lengths) == 1:
        return []
    return [
        _as_categories(table, name, "number", text, rows, f"If it is an amount, pass --numeric {name!r}.")
    ]


def _as_categories(table: Table, name: str, kind: str, text: pa.Array, odd: Bools, remedy: str) -> Finding:
    seen = f"holds mostly {kind}s, but is read as categories because of {_examples(table, text, odd)}"
    return _finding("mixed_values", table, name, odd, seen, remedy)


def infinities(table: Table, name: str, infinite: Bools) -> Finding:
    where = f"{counted(int(infinite.sum()), 'cell')}, first at {table.place(int(infinite.argmax()))}"
    seen = f"is infinite in {where}. Infinity is read as missing"
    return _finding("infinite_values", table, name, infinite, seen, "Look for a division by zero.")


def two_conventions(table: Table, name: str, parse: Parse, chosen: str | None) -> list[Finding]:
    """An option settled the doubtful cells one way, while other cells can only be read the other way."""
    if not (others := parse.shown - {chosen}) or not (doubtful := parse.doubtful()).size:
        return []
    rows = np.isin(np.arange(len(table)), doubtful)
    seen = (
        f"has cells that can only be {min(others)!r}, but {counted(len(doubtful), 'cell')} that could be "
        f"either, first at {table.place(doubtful[0])}, went by {chosen!r} as asked"
    )
    return [_finding("mixed_conventions", table, name, rows, seen, "Write the whole column one way.")]


def mixed_units(table: Table, name: str, text: pa.Array, sample: pa.Array, values: Floats) -> list[Finding]:
    """Signs are dropped from numbers, which is right only if all the cells have the same one."""
    if not matches(sample, _SIGN).any():
        return []
    cells, rows = distinct(text)
    signs = pc.extract_regex(cells, _SIGN).flatten()[0].take(rows)
    usual = max(pc.value_counts(signs.drop_null()).to_pylist(), key=itemgetter("counts"))["values"]
    odd = flags(pc.not_equal(signs, usual)) & ~np.isnan(values)
    if usual == "%":
        odd |= flags(signs.is_null()) & (values != 0) & (np.abs(values) < 1)
    if not odd.any():
        return []
    seen = f"is mostly in {usual}, but not in {_examples(table, text, odd)}. Nothing is converted"
    return [_finding("mixed_units", table, name, odd, seen, "Write the whole column in one unit.")]


def garbled(table: Table, name: str, text: pa.Array, sample: pa.Array) -> list[Finding]:
    """Nearly any bytes are valid Windows-1252, so a file in another encoding reads without an error."""
    if holds(sample, bytes.isascii) or not matches(sample, _GARBLED).any():
        return []
    rows = matches(text, _GARBLED)
    seen = f"looks like text read in the wrong encoding in {_examples(table, text, rows)}"
    return [_finding("garbled_text", table, name, rows, seen, "Save the whole file as UTF-8.")]


def late_years(table: Table, name: str, text: pa.Array, days: Floats) -> list[Finding]:
    """The year 55 is 2055 by the POSIX rule, which is wrong for a date of birth."""
    late = days >= _FAR_AHEAD
    if late.any():
        late &= ~matches(text, r"\d{4}")
    if not late.any():
        return []
    seen = f"has two-digit years that are read as 2040 to 2068 in {_examples(table, text, late)}"
    return [_finding("two_digit_years", table, name, late, seen, "If they are past, write all four digits.")]


def refuse_year_first(table: Table, name: str, sample: pa.Array) -> None:
    """21-03-25 ends in its year as a rule. But if that "year" runs from 01 to 31, it may be the day."""
    parts = pc.extract_regex(sample, r"^\s*(?P<first>\d\d)[-/.]\d\d[-/.](?P<last>\d\d)\b").drop_null()
    if table.reading.dates or 2 * len(parts) <= len(sample):
        return
    first, last = map(floats, parts.flatten())
    if last.min() >= 1 and 28 <= last.max() <= 31 and np.ptp(last) > np.maximum(14, 2 * np.ptp(first)):
        raise FoldwiseError(
            f"{name!r} in {table.name} could start or end with its year ({listed(sample[:2].to_pylist())}). "
            "Write the years with four digits or, if the year is last, pass --dates day-first or "
            "--dates month-first."
        )


def _examples(table: Table, text: pa.Array, rows: Bools) -> str:
    first = int(rows.argmax())
    example = f"{listed([text[first].as_py()])} at {table.place(first)}"
    return example if rows.sum() == 1 else f"{counted(int(rows.sum()), 'cell')}, such as {example}"


def _finding(code: str, table: Table, name: str, rows: Bools, seen: str, remedy: str) -> Finding:
    where = np.flatnonzero(rows)
    evidence = {"count": len(where), "lines": tuple(table.line(row) for row in where[:5])}
    return Finding(code, (name,), f"{name!r} {seen}.", evidence, remedy)
