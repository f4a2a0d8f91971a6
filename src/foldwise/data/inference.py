"""Decide what kind of column a training column is."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats
from foldwise.data.cells import (
    NO_VALUE,
    as_text,
    floats,
    holds,
    is_flag,
    is_moment,
    is_number,
    is_text,
    matches,
    spread,
)
from foldwise.data.column import Column, finite, stray_cells, with_truth_values
from foldwise.data.conventions import expected_mark, settle
from foldwise.data.dates import days_of_moments, parse_dates
from foldwise.data.findings import Finding, listed
from foldwise.data.levels import learn_levels
from foldwise.data.numbers import Parse, parse_numbers, shared_unit
from foldwise.data.table import Table
from foldwise.data.threads import each
from foldwise.data.words import MAX_WORDS, encode_text, words_of
from foldwise.errors import FoldwiseError

# Leading zeros, or more digits than a float holds, make a run of digits a code.
_CODE = r"^\s*(0\d+|\d{17,})\s*$"
_DIGIT = re.compile(r"\d")
_MANY_NUMBERS = 20


@dataclass(frozen=True)
class Inferred:
    """A column, its training values as `Column.encode` gives them, and what came up on the way."""

    column: Column
    values: Floats
    findings: tuple[Finding, ...] = ()


def infer_all(table: Table, names: Sequence[str], kinds: Mapping[str, str]) -> list[Inferred]:
    return each(lambda name: infer(table, name, kinds.get(name)), names, len(table))


def infer(table: Table, name: str, kind: str | None = None) -> Inferred:
    """Read a column as the kind that its cells show, or as a "category", a "number" or a "time".

    A time is a date or a number.
    """
    cells = table.cells(name)
    if kind == "category" or (kind is None and (is_flag(cells) or table.declares_category(name))):
        return as_category(name, cells)
    if is_number(cells) or is_flag(cells):
        return Inferred(Column(name, "number", convention="point"), finite(floats(cells)))
    if is_moment(cells) and kind != "number":
        return Inferred(Column(name, "date"), days_of_moments(cells))
    text = cells if is_text(cells) else as_text(cells)
    sample = spread(text, 200)
    if kind is None and _are_words(sample):
        return _as_text(name, text, sample) or as_category(name, text)
    if kind is None:
        found = _as_number(table, name, text, sample, forced=False) or _as_date(table, name, text, sample)
        return found or _as_text(name, text, sample) or as_category(name, text)
    found = _as_date(table, name, text, sample) if kind == "time" else None
    if found := found or _as_number(table, name, text, sample, forced=True):
        return found
    raise FoldwiseError(
        f"{name!r} in {table.name} must hold {'dates or ' if kind == 'time' else ''}numbers, "
        f"but it holds {listed(sample.unique()[:3].to_pylist())}."
    )


def _are_words(sample: pa.Array) -> bool:
    """A quick way past the number and date patterns, whose compiling would dominate a wide table."""
    cells = {cell.strip().lower() for cell in sample.unique().to_pylist()} - NO_VALUE - {"inf", "-inf"}
    return bool(cells) and not any(map(_DIGIT.search, cells))


def _all_digits(sample: pa.Array) -> bool:
    return bool(matches(sample, r"^\s*\d+\s*$").all())


def as_category(name: str, cells: pa.Array, exact: bool = False) -> Inferred:
    levels, match, values = learn_levels(cells, exact)
    return Inferred(Column(name, "category", levels, match=match), values)


def _as_number(table: Table, name: str, text: pa.Array, sample: pa.Array, forced: bool) -> Inferred | None:
    unit = shared_unit(sample)
    if not forced and len(text) > len(sample) and _mostly_strays(parse_numbers(sample, unit)):
        return None
    parse = parse_numbers(text, unit, expected_mark(table, None))
    if not forced and (not _fits(parse, text) or _are_codes(parse, text)):
        return None
    values, convention = settle("decimal", parse, text, table, name, None)
    strays, findings = parse.strays, []
    if strays.any():
        values, strays = with_truth_values(values, strays, text)
        if np.isnan(values).all():
            return None
    if strays.any():
        remedy = f"Correct them, or pass --categorical {name!r} if the column holds codes."
        findings.append(stray_cells(table, name, "number", text, strays, remedy))
    commas = convention is not None and holds(text, lambda raw: b"," in raw)
    unit = "%" if not unit and holds(text, lambda raw: b"%" in raw) else unit
    column = Column(name, "number", convention=convention, commas=commas, unit=unit)
    return Inferred(column, finite(values), tuple(findings))


def _are_codes(parse: Parse, text: pa.Array) -> bool:
    if parse.shown:
        return False
    suspects = pc.or_(pc.starts_with(pc.ascii_ltrim(text, " "), "0"), pc.greater(pc.binary_length(text), 16))
    return bool(matches(text.filter(suspects).unique(), _CODE).any())


def _as_date(table: Table, name: str, text: pa.Array, sample: pa.Array) -> Inferred | None:
    if not matches(sample, r"\d.*\d.*\d.*\d").any() or _mostly_strays(parse_dates(sample)):
        return None
    parse = parse_dates(text)
    if not _fits(parse, text) or _all_digits(sample):
        return None
    values, convention = settle("dates", parse, text, table, name, None)
    remedy = "Correct them, or leave them blank."
    findings = (stray_cells(table, name, "date", text, parse.strays, remedy),) if parse.strays.any() else ()
    return Inferred(Column(name, "date", convention=convention), values, findings)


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
    if len(np.unique(read)) < min(_MANY_NUMBERS, max(8, len(read) // 2)):
        return False
    return bool(strays <= max(2, len(read) // 20) or len(text.filter(parse.strays).unique()) <= 3)


def _as_text(name: str, text: pa.Array, sample: pa.Array) -> Inferred | None:
    """Free text has several words in a cell, and seldom says the same thing twice."""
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
