"""A column from any container, brought down to Arrow numbers, booleans, moments or text."""

import json
import re
from collections.abc import Callable
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array, Bools, Floats, Ints

TEXT = pa.large_string()
PADDING = " \t\r\n\0\xa0\u200b\u202f\u3000\ufeff"
SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Among numbers and dates none of these can be a value, in any letter case.
NO_VALUE = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "null", "none", "nil", "<na>", "missing", "\\n"}
    | {"?", "-", "--", "---", ".", "..", "\N{EN DASH}", "\N{EM DASH}", "(null)", "(blank)"}
    | {error.lower() for error in SHEET_ERRORS}
)
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def to_arrow(values: Any) -> pa.Array:
    """One Arrow array for a column. Cells of mixed types become text."""
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    elif not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = _spelled(values) if _arrow_would_blend(values) else pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            values = _spelled(values)
    if isinstance(values, pa.ChunkedArray):
        # The offsets of a plain string end at 2 GiB.
        values = values.cast(TEXT) if values.type == pa.string() and values.nbytes > 2**30 else values
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values.cast(TEXT) if pa.types.is_null(values.type) or values.type == pa.string_view() else values


def _arrow_would_blend(values: Any) -> bool:
    """Arrow makes a number beside a date an offset from 1970, a time beside a day a day, and True 1.0."""
    if getattr(values, "dtype", object) != object:  # noqa: E721
        return False
    kinds = set(map(type, values)) - {type(None)}
    return len(kinds) > 1 and any(issubclass(kind, date | bool | np.bool_) for kind in kinds)


def _spelled(values: Any) -> pa.Array:
    return pa.array([spell(cell) for cell in values], TEXT)


def spell(cell: Any) -> str | None:
    """A Python value as text that reads back as the same value."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, float | np.floating):
        value = float(cell)
        text = str(int(value)) if value.is_integer() and abs(value) < 2**63 else repr(value)
        # A fourth decimal keeps 1.234 from being read as a thousand where commas are the decimal mark.
        return None if cell != cell else text + "0" if _LOOKS_GROUPED.fullmatch(text) else text
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dict | list):
        cell = json.dumps(cell, default=str, ensure_ascii=False, skipkeys=True)
    return str(cell).encode(errors="backslashreplace").decode()


def simplified(array: pa.Array) -> pa.Array:
    """The same cells as integers, floats, booleans, dates, timestamps or large strings."""
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return simplified(to_arrow(array.dictionary)).take(array.indices)
    if types.is_string(kind) or types.is_large_string(kind):
        return array.cast(TEXT)
    if types.is_decimal(kind):
        # Whole decimals are often keys, with more digits than a float holds.
        return _whole(array) if kind.scale == 0 else array.cast(TEXT).cast(pa.float64())
    if types.is_duration(kind):
        per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return pc.divide(array.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)
    if types.is_float16(kind):
        return array.cast(pa.float32())
    return array if is_number(array) or is_moment(array) or is_flag(array) else _spelled(array.to_pylist())


def _whole(decimals: pa.Array) -> pa.Array:
    try:
        return decimals.cast(pa.int64())
    except pa.ArrowInvalid:
        return decimals.cast(TEXT)


def is_text(array: pa.Array) -> bool:
    return bool(array.type == TEXT)


def is_flag(array: pa.Array) -> bool:
    return bool(pa.types.is_boolean(array.type))


def is_number(array: pa.Array) -> bool:
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type))


def is_moment(array: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(array.type) or pa.types.is_date(array.type))


def as_text(array: pa.Array) -> pa.Array:
    """Simplified cells as text, so that 1, 1.0 and "1" are spelled alike."""
    if is_flag(array):
        return pc.utf8_capitalize(array.cast(TEXT))
    if pa.types.is_timestamp(array.type):
        return pc.replace_substring_regex(array.cast(TEXT), r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    if not pa.types.is_floating(array.type):
        return array.cast(TEXT)
    values = floats(array)
    whole = (np.abs(values) < 2**63) & (values == np.trunc(values))
    integers = pa.array(np.where(whole, values, 0).astype(np.int64))
    return blanked(pc.if_else(whole, integers.cast(TEXT), array.cast(TEXT)), np.isnan(values))


def trimmed(text: pa.Array) -> pa.Array:
    """Text without its padding, and null where nothing is left."""
    if not len(text):
        return text
    # Read as signed, the bytes of every kind of padding are below those of visible ASCII.
    if bytes_of(text).view(np.int8).min(initial=127) <= ord(" "):
        text = pc.utf8_trim(text, PADDING)
    offsets = offsets_of(text)
    empty = offsets[1:] == offsets[:-1]
    return blanked(text, empty & flags(text.is_valid()) if text.null_count else empty)


def blanked(array: pa.Array, where: Bools) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, array.type), array) if where.any() else array


def among(text: pa.Array, words: Any) -> Bools:
    return flags(pc.is_in(text, pa.array(list(words), TEXT)))


def matches(text: pa.Array, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, pattern))


def flags(array: pa.Array) -> Bools:
    """Arrow booleans in NumPy, with null as false."""
    return (array.fill_null(False) if array.null_count else array).to_numpy(zero_copy_only=False)


def floats(array: pa.Array) -> Floats:
    """Numbers, or text that is nothing but numbers, with null as NaN. The result may be read-only."""
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def distinct(array: pa.Array) -> tuple[pa.Array, Ints]:
    """The different cells, null among them, and which of them each row holds."""
    encoded = pc.dictionary_encode(array, null_encoding="encode")
    return encoded.dictionary, encoded.indices.to_numpy().astype(np.intp)


def spread(array: pa.Array, most: int = 1000) -> pa.Array:
    """Filled cells from the whole length of a column, for a quick look."""
    if len(array) <= most:
        return array.drop_null() if array.null_count else array
    filled = array.drop_null() if array.null_count > len(array) // 2 else array
    if len(filled) > most:
        filled = filled.take(np.linspace(0, len(filled) - 1, most).astype(np.int64))
    return filled.drop_null()


def holds(text: pa.Array, test: Callable[[bytes], bool]) -> bool:
    """Test a text column's bytes all at once, which is far quicker than cell by cell."""
    return test(bytes_of(text).tobytes())


def has_byte(text: pa.Array, character: str) -> bool:
    """Whether an ASCII character is in any cell. Unlike `holds`, this lets other threads run."""
    return bool((bytes_of(text) == ord(character)).any())


def offsets_of(text: pa.Array) -> Ints:
    """Where each cell starts in the column's buffer, and where the last ends."""
    assert is_text(text)
    return np.frombuffer(text.buffers()[1], np.int64, len(text) + 1, 8 * text.offset)


def bytes_of(text: pa.Array) -> Array:
    if not len(text) or not (data := text.buffers()[2]):
        return np.empty(0, np.uint8)
    offsets = offsets_of(text)
    return np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
