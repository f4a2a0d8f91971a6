"""Dates as people type them, as days since 1970-01-01."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Floats
from foldwise.data.cells import TEXT, distinct, flags, floats, spread, trimmed
from foldwise.data.numbers import Parse, comparable, of_24_hours, plain_values

MICROSECONDS_A_DAY = 86_400e6
_SERIAL_OF_1970 = 25_569

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAYS = "mon|tue|wed|thu|fri|sat|sun"
DATE_WORDS = "|".join([*_MONTHS, _DAYS])
_WEEKDAY = rf"(?:(?:{_DAYS})[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|:|,? +| at )(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR_AFTER_TIME = r"^([a-z]{3} [a-z]{3}) +(\d\d?) (\d\d:.*) (\d{4})$", r"\1 \2 \4 \3"
# `left` and `right` are a day and a month in an order that the cell does not state.
_SHAPES = (
    r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)[.日]?",
    rf"(?P<left>\d\d?)[-/](?P<right>\d\d?)[-/]{_YEAR}",
    r"(?P<left>\d\d?)\. ?(?P<right>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<left>\d\d)\.(?P<right>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
    rf"{_NAME}[-/, ]+(?P<year>\d{{4}})",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
)


def days_of_moments(array: pa.Array) -> Floats:
    """Arrow dates or timestamps. One with a time zone counts in UTC."""
    zone = getattr(array.type, "tz", None)
    return floats(array.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())) / MICROSECONDS_A_DAY


def days_of(moment: date) -> float:
    """One Python date or datetime, to the same bit as `days_of_moments`."""
    if not isinstance(moment, datetime):
        return float((moment - date(1970, 1, 1)).days)
    since = moment - datetime(1970, 1, 1, tzinfo=UTC if moment.tzinfo else None)
    return float(since // timedelta(microseconds=1)) / MICROSECONDS_A_DAY


def days_of_serials(text: pa.Array) -> Floats:
    """The numbers that a spreadsheet shows for dates from 1970 to 2099 once their format is lost."""
    days = plain_values(trimmed(text)) - _SERIAL_OF_1970
    return np.where((days >= 0) & (days < 47_482), days, np.nan)


def parse_dates(text: pa.Array) -> Parse:
    """Read text with the day first, and with the month first."""
    for kind in pa.timestamp("us"), pa.timestamp("us", "UTC"):
        with suppress(pa.ArrowInvalid):
            spread(text, 200).cast(kind)
            return Parse.certain(days_of_moments(text.cast(kind)))
    cells, rows = distinct(text)
    cells = pc.replace_substring_regex(comparable(cells), *_YEAR_AFTER_TIME)
    day_first: Floats = np.full(len(cells), np.nan)
    month_first = day_first.copy()
    unread = flags(cells.is_valid())
    for shape in _SHAPES:
        if not (waiting := np.flatnonzero(unread)).size:
            break
        found = pc.extract_regex(cells.take(waiting), f"^{_WEEKDAY}{shape}{_TIME}$")
        if (hits := waiting[flags(found.is_valid())]).size:
            day_first[hits], month_first[hits] = _both_ways(found.drop_null())
            unread[hits] = False
    not_day, not_month = np.isnan(day_first), np.isnan(month_first)
    proofs = {"day-first": not_month & ~not_day, "month-first": not_day & ~not_month}
    return Parse(
        np.where(not_day, month_first, day_first),
        np.where(not_month, day_first, month_first),
        not_day & not_month & flags(cells.is_valid()),
        frozenset(name for name, proof in proofs.items() if proof.any()),
    ).take(rows)


def _both_ways(found: pa.StructArray) -> tuple[Floats, Floats]:
    parts = {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}

    def number(name: str, default: float = 0) -> Floats:
        if name not in parts:
            return np.full(len(found), default)
        return np.nan_to_num(floats(trimmed(parts[name])), nan=default)

    year = number("year")
    # Two-digit years run from 1969 to 2068, as in POSIX.
    year += np.where(flags(pc.equal(pc.binary_length(parts["year"]), 2)), np.where(year < 69, 2000, 1900), 0)
    hour = number("hour")
    hour = np.where(hour > 24, np.nan, of_24_hours(hour, parts["half"]))
    zone = (number("zone_hour") * 60 + number("zone_minute")) * (1 - 2 * flags(pc.equal(parts["sign"], "-")))
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    clock = seconds * 1e6 + floats(pc.utf8_rpad(parts["fraction"], 6, "0"))
    if "left" in parts:
        left, right = number("left"), number("right")
        return _days(year, right, left, clock), _days(year, left, right, clock)
    named = "name" in parts
    month = floats(pc.index_in(parts["name"], pa.array(_MONTHS, TEXT))) + 1 if named else number("month")
    days = _days(year, month, number("day", 1), clock)
    return days, days


def _days(year: Floats, month: Floats, day: Floats, clock: Floats) -> Floats:
    """NaN where there is no such day."""
    months = ((year - 1970) * 12 + month - 1).astype(np.int64)
    start, end = ((months + ahead).astype("M8[M]").astype("M8[D]").astype(np.int64) for ahead in (0, 1))
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    return np.where(real, ((start + day - 1) * MICROSECONDS_A_DAY + clock) / MICROSECONDS_A_DAY, np.nan)
