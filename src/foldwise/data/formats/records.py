"""JSON Lines, and JSON files that hold one list of records."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.data.limits import CHUNK_CELLS, MAX_ROW_BYTES, check_columns, row_too_long
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

Record = tuple[int, dict[str, Any]]
# Python refuses to make an integer of thousands of digits, and any long one is a code anyway.
decode_json = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 20 else digits).decode


def read_records(path: Path, name: str) -> Iterator[Table]:
    # A record may leave out its blanks, so the columns are known only after a pass over them all.
    keys: dict[str, Any] = {}
    for _, record in _records(path, name):
        keys |= record
        check_columns(name, len(keys))
    rows = ((line, [record.get(key) for key in keys]) for line, record in _records(path, name))
    return in_chunks(name, list(keys), rows, "record" if _is_list(path) else "line")


def in_chunks(
    name: str, names: Sequence[str], rows: Iterable[tuple[int, Sequence[Any]]], line_word: str
) -> Iterator[Table]:
    """Rows of Python values, each with its line, as tables."""
    # A Python value takes several times the memory of an Arrow cell.
    rows, step = iter(rows), max(1, CHUNK_CELLS // 4 // max(1, len(names)))
    chunk = list(islice(rows, step))
    while True:
        columns = {key: [row[at] for _, row in chunk] for at, key in enumerate(names)}
        lines = np.array([line for line, _ in chunk], np.int64)
        yield Table(name, columns, len(chunk), lines=lines, line_word=line_word)
        if not (chunk := list(islice(rows, step))):
            return


def numbered_lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """The lines that hold anything, without their padding."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), ""), 1):
            if len(line) > MAX_ROW_BYTES:
                raise row_too_long(name)
            if line := line.strip():
                yield number, line


def _is_list(path: Path) -> bool:
    with path.open(encoding="utf-8-sig") as file:
        return file.read(2**16).lstrip().startswith("[")


def _records(path: Path, name: str) -> Iterator[Record]:
    line = 0
    try:
        if _is_list(path):
            for number, value in enumerate(decode_json(path.read_text(encoding="utf-8-sig")), 1):
                yield number, flattened(value, f"record {number} of {name}")
        else:
            for line, text in numbered_lines(path, name):
                if not text.startswith(("```", "#", "//")):
                    yield line, flattened(decode_json(text), f"line {line} of {name}")
    except json.JSONDecodeError as error:
        raise FoldwiseError(
            f"line {line or error.lineno} of {name} is not valid JSON ({error.msg} at character "
            f"{error.colno}). Write one whole record on each line, or one list of records."
        ) from error
    except RecursionError as error:
        raise FoldwiseError(f"{name} is nested too deeply to be a table.") from error


def flattened(record: Any, place: str, prefix: str = "") -> dict[str, Any]:
    """Nested objects become columns such as `address.city`."""
    if not isinstance(record, dict):
        raise FoldwiseError(f'{place} is not a record such as {{"age": 41}}.')
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= flattened(value, place, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
