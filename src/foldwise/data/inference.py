"""Decide what kind of column a training column is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.data.cells import (
    NO_VALUE,
    as_text,
    bytes_of,
    floats,
    has_byte,
    holds,
    is_flag,
    is_moment,
    is_number,
    is_text,
    matches,
    offsets_of,
    spread,
)
from foldwise.data.column import Column, finite, stray_cells, with_truth_values
from foldwise.data.conventions import expected_mark, settle
from foldwise.data.dates import DATE_WORDS, days_of_moments, parse_dates
from foldwise.data.doubts import (
    MANY_VALUES,
    few_codes,
    garbled,
    infinities,
    late_years,
    mixed_units,
    refuse_year_first,
    too_many_strays,
    two_conventions,
)
from foldwise.data.findings import Finding, listed
from foldwise.data.levels import learn_levels
from foldwise.data.numbers import CURRENCY_WORDS, Parse, parse_numbers, shared_unit
from foldwise.data.table import Table
from foldwise.data.threads import each
from foldwise.data.words import MAX_WORDS, encode_text, words_of
from foldwise.errors import FoldwiseError

# Leading zeros, or more digits than a float holds, make a run of digits a code.
_CODE = r"^\s*(0\d+|9\d{15}|\d{17,})\s*$"
# A cell with a digit could be a number or a date, unless it starts with a word that neither does.
_COULD_COUNT = re.compile(
    rf"(?=.*\d)([^a-z]|[a-z]{{1,2}}[^a-z\d _-]|{CURRENCY_WORDS}|{DATE_WORDS})", re.DOTALL
)


@dataclass(frozen=True)
class Inferred:
    """A column, its training values as `Column.encode` gives them, and what came up on the way."""

    column: Column
    values: Floats
    findings: tuple[Finding, ...] = ()
    #: The values before infinite ones were made missing, where there were any.
    with_infinities: Floats | None = None


def infer_all(table: Table, names: Sequence[str], kinds: Mapping[str, str]) -> list[Inferred]:
    def read(name: str) -> Inferred:
        found = infer(table, name, kinds.get(name))
        if table.disposable:
            table.let_go(name)
        return found

    return each(read, names, len(table))


def infer(table: Table, name: str, kind: str | None = None) -> Inferred:
    """Read a column as the kind that its cells show, or as a "category", a "number" or a "time".

    A time is a date or a number.
    """
    cells = table.cells(name)
    if kind == "category" or (kind is None and (is_flag(cells) or table.declares_category(name))):
        return as_category(name, cells)
    if is_number(cells) or is_flag(cells):
        return _numbers(table, Column(name, "number", convention="point"), floats(cells), ())
    if is_moment(cells) and kind != "number":
        return Inferred(Column(name, "date"), days_of_moments(cells))
    text = cells if is_text(cells) else as_text(cells)
    sample = spread(text, 200)
    if kind is None and _are_words(sample):
        return _as_words(table, name, text, sample, [])
    if kind is None:
        doubts: list[Finding] = []
        found = _as_number(table, name, text, sample, doubts) or _as_date(table, name, text, sample, doubts)
        return found or _as_words(table, name, text, sample, doubts)
    found = _as_date(table, name, text, sample, []) if kind == "time" else None
    if found := found or _as_number(table, name, text, sample, None):
        return found
    raise FoldwiseError(
        f"{name!r} in {table.name} must hold {'dates or ' if kind == 'time' else ''}numbers, "
        f"but it holds {listed(sample.unique()[:3].to_pylist())}."
    )


def _are_words(sample: pa.Array) -> bool:
    """A quick way past the number and date patterns, whose compiling would dominate a wide table."""
    if _is_bare(sample):
        return False
    cells = {cell.strip().lower() for cell in sample.unique().to_pylist()} - NO_VALUE - {"inf", "-inf"}
    return bool(cells) and not any(map(_COULD_COUNT.match, cells))


def _is_bare(sample: pa.Array) -> bool:
    """Whether the cells have nothing but digits and the punctuation of numbers."""
    return holds(sample, lambda raw: not raw.translate(None, b"0123456789.,-"))


def _all_digits(sample: pa.Array) -> bool:
    return bool(matches(sample, r"^\s*\d+\s*$").all())


def as_category(name: str, cells: pa.Array, exact: bool = False) -> Inferred:
    levels, match, values = learn_levels(cells, exact)
    return Inferred(Column(name, "category", levels, match=match), values)


def _numbers(table: Table, column: Column, values: Floats, findings: tuple[Finding, ...]) -> Inferred:
    if not (infinite := np.isinf(values)).any():
        return Inferred(column, values, findings)
    return Inferred(column, finite(values), (*findings, infinities(table, column.name, infinite)), values)


def _as_number(
    table: Table, name: str, text: pa.Array, sample: pa.Array, doubts: list[Finding] | None
) -> Inferred | None:
    """None if the cells are not numbers, with a near miss added to `doubts`. Without that list, insist."""
    bare = _is_bare(sample)
    unit = "" if bare else shared_unit(sample)
    if doubts is not None and len(text) > len(sample) and _mostly_strays(parse_numbers(sample, unit)):
        return None
    parse = parse_numbers(text, unit, expected_mark(table, None))
    if doubts is not None and not _fits(parse, text):
        doubts += too_many_strays(table, name, "number", text, parse)
        return None
    if doubts is not None and len(codes := _codes(parse, text)):
        doubts += few_codes(table, name, text, codes)
        return None
    values, convention = settle("decimal", parse, text, table, name, None)
    strays, findings = parse.strays, two_conventions(table, name, parse, convention)
    if strays.any():
        values, strays = with_truth_values(values, strays, text)
        if np.isnan(values).all():
            return None
    if strays.any():
        remedy = f"Correct them, or pass --categorical {name!r} if the column holds codes."
        findings.append(stray_cells(table, name, "number", text, strays, remedy))
    findings += [] if bare else mixed_units(table, name, text, sample, values)
    commas = convention is not None and has_byte(text, ",")
    unit = "%" if not unit and has_byte(text, "%") else unit
    column = Column(name, "number", convention=convention, commas=commas, unit=unit)
    return _numbers(table, column, values, tuple(findings))


def _codes(parse: Parse, text: pa.Array) -> pa.Array:
    """The different cells that would not survive as numbers."""
    if parse.shown or not (raw := bytes_of(text)).size:
        return text[:0]
    offsets = offsets_of(text)
    lengths = np.diff(offsets)
    first = raw.take(offsets[:-1] - offsets[0], mode="clip")
    suspects = (lengths > 15) | ((lengths > 1) & ((first == ord("0")) | (first <= ord(" "))))
    if not suspects.any():
        return text[:0]
    different = text.filter(suspects).unique()
    return different.filter(matches(different, _CODE))


def _as_date(
    table: Table, name: str, text: pa.Array, sample: pa.Array, doubts: list[Finding]
) -> Inferred | None:
    if not matches(sample, r"\d.*\d.*\d.*\d").any() or _mostly_strays(parse_dates(sample)):
        return None
    parse = parse_dates(text)
    if _all_digits(sample):
        return None
    if not _fits(parse, text):
        doubts += too_many_strays(table, name, "date", text, parse)
        return None
    refuse_year_first(table, name, sample)
    values, convention = settle("dates", parse, text, table, name, None)
    findings = two_conventions(table, name, parse, convention) + late_years(table, name, text, values)
    if parse.strays.any():
        remedy = "Correct them, or leave them blank."
        findings.append(stray_cells(table, name, "date", text, parse.strays, remedy))
    return Inferred(Column(name, "date", convention=convention), values, tuple(findings))


def _mostly_strays(parse: Parse) -> bool:
    return bool(parse.strays.sum() > 2 * np.count_nonzero(~np.isnan(parse.first)))


def _fits(parse: Parse, text: pa.Array) -> bool:
    """Whether the cells that cannot be read are slips, or else levels such as the "3+" after 0, 1 and 2."""
    strays = np.count_nonzero(parse.strays)
    if not strays:
        return True
    read = parse.first[~np.isnan(parse.first)]
    if len(read) <= strays:
        return False
    if strays <= max(1, len(read) // 200):
        return True
    if len(np.unique(read)) < min(MANY_VALUES, max(8, len(read) // 2)):
        return False
    return bool(strays <= max(2, len(read) // 20) or len(text.filter(parse.strays).unique()) <= 3)


def _as_words(table: Table, name: str, text: pa.Array, sample: pa.Array, doubts: list[Finding]) -> Inferred:
    """Categories or free text. A column that was nearly numbers or dates is not prose."""
    found = (None if doubts else _as_text(name, text, sample)) or as_category(name, text)
    return replace(found, findings=(*doubts[:1], *garbled(table, name, text, sample)))


def _as_text(name: str, text: pa.Array, sample: pa.Array) -> Inferred | None:
    """Free text has several words in a cell, and seldom says the same thing twice."""
    if holds(sample, lambda raw: raw.isascii() and len(raw.split(maxsplit=2)) < 3):
        return None
    if not matches(sample, r"\S\s+\S+\s+\S|[\x{3040}-\x{9fff}]{4}").any():
        return None
    different = text.drop_null().unique()
    # Sorted first, so that the decision does not hang on the order of the rows.
    cells = spread(different.sort(), 2000).to_pylist()
    lengths = [len(set(words_of(cell))) for cell in cells]
    varied = len(different) > max(10, (len(text) - text.null_count) / 2)
    if np.mean(lengths) < (3 if varied else 5) or not (varied or len(different) > 100):
        return None
    width = int(min(MAX_WORDS, np.quantile(lengths, 0.99, method="higher")))
    return Inferred(Column(name, "text", width=width), encode_text(text, width))
