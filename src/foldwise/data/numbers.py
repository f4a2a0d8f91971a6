"""Numbers as people type them: 1,234.5, 1.234,5, (12), $5, 7 %, 3 kg."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.cells import (
    NO_VALUE,
    among,
    blanked,
    distinct,
    flags,
    floats,
    has_byte,
    holds,
    matches,
    spread,
    trimmed,
)

CURRENCY_WORDS = r"usd|eur|gbp|chf|jpy|cad|aud|inr|sek|nok|dkk|pln|kr\.?|zł"
_CURRENCY = rf"(?:(?:us|ca?|au?|nz|hk|r)?\p{{Sc}}|{CURRENCY_WORDS})"
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
# A mark that cannot be grouping thousands.
_PROVES = r"[{mark}](\d\d?|\d\d\d\d+)$|^-?(0|\d\d\d\d+)[{mark}]\d"
_CLOCK = (
    r"^(?P<hours>\d{1,3}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?$"
)
_UNIT = re.compile(r"\d\s*(%|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,3})?|(?<=\s)[^\W\d_]{1,2}[23²³]|°)$")


@dataclass(frozen=True)
class Parse:
    """A column's values under each of two conventions. They differ only where a cell is in doubt."""

    first: Floats
    second: Floats
    #: Cells that are filled but cannot be read.
    strays: Bools
    #: The conventions that some cell can only be read by.
    shown: frozenset[str] = frozenset()

    @classmethod
    def certain(cls, values: Floats, shown: frozenset[str] = frozenset()) -> "Parse":
        return cls(values, values, np.zeros(len(values), bool), shown)

    def take(self, rows: Ints) -> "Parse":
        return replace(self, first=self.first[rows], second=self.second[rows], strays=self.strays[rows])

    def doubtful(self) -> Ints:
        if self.first is self.second:
            return np.empty(0, np.int64)
        return np.flatnonzero((self.first != self.second) & ~np.isnan(self.first))


def parse_numbers(text: pa.Array, unit: str = "", expected: str | None = None) -> Parse:
    """Read text with a decimal point first and a decimal comma second."""
    sample = spread(text, 200)
    if expected != "comma" and (plain := _plain(text, sample)) is not None:
        if has_byte(sample, ".") and matches(sample, _PROVES.format(mark=".")).any():
            return Parse.certain(plain, frozenset({"point"}))
        if not has_byte(text, "."):
            return Parse.certain(plain)
    if expected != "point" and matches(sample, _PROVES.format(mark=",")).any() and not has_byte(text, "."):
        swapped = pc.replace_substring(text, ",", ".")
        if (plain := _plain(swapped, spread(swapped, 200))) is not None:
            return Parse.certain(plain, frozenset({"comma"}))
    cells, rows = distinct(text)
    return _decorated(cells, unit).take(rows)


def _plain(text: pa.Array, sample: pa.Array) -> Floats | None:
    """The values, if Arrow can read every cell by itself. A failing cast is slow, so a sample goes first."""
    for tidy in (lambda cells: cells), _without_blanks:
        with suppress(pa.ArrowInvalid):
            values = floats(tidy(sample))
            return values if sample is text else floats(tidy(text))
    return None


def _without_blanks(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    return blanked(text, among(pc.ascii_lower(text), NO_VALUE))


def comparable(text: pa.Array) -> pa.Array:
    """Text in lower case with ordinary digits and spaces, and null wherever it spells a missing value."""
    if not holds(text, bytes.isascii):
        text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\N{MINUS SIGN}", "-")
    text = pc.utf8_lower(trimmed(text))
    return blanked(text, among(text, NO_VALUE))


def _decorated(cells: pa.Array, unit: str) -> Parse:
    cells = comparable(cells)
    digits_only = holds(cells, lambda raw: not raw.translate(None, b"0123456789.,-"))
    bare = cells if digits_only and not flags(pc.ends_with(cells, "-")).any() else _bare(cells, unit)
    by_point, by_comma = _written_with(bare, ".", ","), _written_with(bare, ",", ".")
    no_point, no_comma = np.isnan(by_point), np.isnan(by_comma)
    has_mark = flags(pc.or_(pc.match_substring(bare, "."), pc.match_substring(bare, ",")))
    proofs = {"point": no_comma & ~no_point & has_mark, "comma": no_point & ~no_comma}
    first, second = np.where(no_point, by_comma, by_point), np.where(no_comma, by_point, by_comma)
    if holds(bare, lambda raw: b":" in raw):
        seconds = _seconds(bare)
        first, second = np.fmin(first, seconds), np.fmin(second, seconds)
    strays = np.isnan(first) & flags(cells.is_valid())
    return Parse(first, second, strays, frozenset(name for name, proof in proofs.items() if proof.any()))


def _bare(cells: pa.Array, unit: str) -> pa.Array:
    """Cells without currency, percent sign or unit, and with an accountant's (5.0) or 5.0- as -5.0."""
    own = "|" + comparable(pa.array([unit], pa.large_string()))[0].as_py() if unit not in ("", "%") else ""
    for pattern, replacement in (
        (rf"^([(+-]?) *{_CURRENCY} *", r"\1"),
        (rf" *(?:{_CURRENCY}|%{own})(\)?)$", r"\1"),
        # A dash beside a currency sign is how a spreadsheet's accounting format shows zero.
        ("^-$", "0"),
        (r"^(?:\( ?([\d.,' ]*\d) ?\)|(\d[\d.,' ]*)-)$", r"-\1\2"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement, max_replacements=1)
    return cells


def _written_with(bare: pa.Array, decimal: str, thousands: str) -> Floats:
    gap = f"[{thousands} '\N{RIGHT SINGLE QUOTATION MARK}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+" + (r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else "")
    number = rf"^[+-]?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    digits = blanked(bare, ~matches(bare, number))
    for mark in thousands, " ", "'", "\N{RIGHT SINGLE QUOTATION MARK}":
        digits = pc.replace_substring(digits, mark, "")
    return floats(pc.replace_substring(digits, ",", ".") if decimal == "," else digits)


def _seconds(bare: pa.Array) -> Floats:
    """A time of day or a duration, h:mm or h:mm:ss, in seconds."""
    *parts, half = pc.extract_regex(bare, _CLOCK).flatten()
    hours, minutes, seconds = (floats(trimmed(part)) for part in parts)
    return of_24_hours(hours, half) * 3600 + minutes * 60 + np.nan_to_num(seconds)


def of_24_hours(hours: Floats, half: pa.Array) -> Floats:
    """`half` is "a" or "p" for the hours of a twelve-hour clock."""
    morning, evening = (flags(pc.equal(half, letter)) for letter in "ap")
    return np.where(morning | evening, hours % 12 + 12 * evening, hours)


def plain_values(text: pa.Array) -> Floats:
    """The value of each cell that is a number with nothing around it, and NaN for the rest."""
    return floats(blanked(text, ~matches(text, _PLAIN)))


def named_unit(name: str) -> str:
    """The word that ends a name such as `weight_kg` or `Height (cm)`, and so may follow its numbers."""
    found = re.search(r"\w[\W_]+([a-zA-Z]{1,8})\W?$", name)
    return found[1] if found else ""


def shared_unit(sample: pa.Array) -> str:
    """The percent sign or unit that follows nearly every number, if there is one."""
    cells = comparable(sample.slice(0, 50)).drop_null().to_pylist()
    units = Counter(found[1] for cell in cells if ":" not in cell and (found := _UNIT.search(cell[-20:])))
    if "%" in units:
        return "%"
    unit = next(iter(units), "")
    return unit if len(units) == 1 and units[unit] >= 0.9 * len(cells) and unit not in NO_VALUE else ""
