"""CSV and its relatives. Every cell is read as text; what it means is decided later, by its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from clevercsv import Detector

from foldwise.data.formats.body import Body, numbered_rows
from foldwise.data.formats.layout import TOP_ROWS, Layout, column_names, find_layout, tidy
from foldwise.data.limits import MAX_CELLS, MAX_ROW_BYTES, check_cells, check_columns, row_too_long
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
_COMMA_NUMBER = re.compile(r"-?\d+(,\d+)?")
_BARRED_HEADER = re.compile(r"(^|\n\r?\n)[^\n,;\t]*\|")
_DIALECT_SAMPLE = 4000


def read_delimited(path: Path, name: str, scratch: Path, whole: bool) -> Iterator[Table]:
    head = _head(path, name)
    delimiter = find_delimiter(head)
    if quirks := find_quirks(head, delimiter):
        path = _rewritten(path, delimiter, quirks, scratch / "plain")
        head = _head(path, name)
    top, starts = top_rows(head, delimiter)
    layout = find_layout(top, name)
    if not any(layout.headers):
        raise FoldwiseError(f"{name} is empty.")
    layout, width = fit_to_body(layout, [row for row in top[layout.body :] if any(map(str.strip, row))])
    check_columns(name, width)
    # A cell takes at least a byte, so only a larger file needs its lines counted.
    if whole and path.stat().st_size > MAX_CELLS:
        check_cells(name, width * _count_lines(path))
    above = "".join(islice(io.StringIO(head, newline=""), starts[layout.body] - 1))
    body = Body(name, column_names(layout, width), delimiter, starts[layout.body])
    with path.open(encoding="utf-8", errors="replace") as file:
        numbered = enumerate(file, 1)

        def has_separators(line: int) -> bool:
            return next((delimiter in text for number, text in numbered if number == line), False)

        yield from tidy(body.chunks(path, len(above.encode()), whole), layout, starts, has_separators)


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))


def _head(path: Path, name: str) -> str:
    """Whole lines from the top of the file, with any byte-order mark, so that they can be measured."""
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8", newline="") as file:
        while (size < 2**16 or len(lines) < 40) and size < 2 * MAX_ROW_BYTES:
            if len(line := file.readline(MAX_ROW_BYTES + 1)) > MAX_ROW_BYTES:
                raise row_too_long(name)
            if not line:
                break
            lines.append(line)
            size += len(line)
    return "".join(lines)


def find_delimiter(head: str) -> str:
    head = head.removeprefix("\ufeff")
    if hint := _EXCEL_HINT.match(head):
        return hint[1]
    # The detector's time grows with the sample, so a wide table is shown only the start of each line.
    lines = [line for line in head.replace("\0", "").splitlines() if line.strip()][:40]
    if len(lines) > 1 and "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        # One name over 1,5 and 2,25 is a single column with decimal commas.
        return ";"
    sample = "\n".join(line[: _DIALECT_SAMPLE // len(lines)] if '"' not in line else line for line in lines)
    # Bars below a header that has none join tags within a cell.
    candidates = DELIMITERS if _BARRED_HEADER.search(head[:2000]) else DELIMITERS.replace("|", "")
    if len(even := [mark for mark in candidates if _parts_evenly(head, mark)]) == 1:
        return even[0]
    dialect = Detector().detect(sample[: 4 * _DIALECT_SAMPLE], delimiters=list(candidates))
    found = dialect.delimiter if dialect and dialect.delimiter else ","
    # Apostrophes can mislead the detector, which may take them for quotes.
    return even[0] if even and found not in even else found


def _parts_evenly(head: str, delimiter: str) -> bool:
    rows = islice(numbered_rows(io.StringIO(head, newline=""), delimiter), 20)
    widths = {len(row) for _, row in rows if row}
    return len(widths) == 1 and widths != {1}


def find_quirks(head: str, delimiter: str) -> dict[str, Any]:
    """The `csv` options for a space after each separator, and for quotes escaped as Spark and MySQL do."""
    lines = [line for line in head.splitlines()[:TOP_ROWS] if delimiter in line]
    padded = sum(line.count(delimiter + " ") == line.count(delimiter) for line in lines)
    quirks: dict[str, Any] = {"skipinitialspace": True} if 2 * padded > len(lines) else {}
    mark = re.escape(delimiter)
    escaped = re.search(rf'(^|{mark})"[^"\n]*\\"[^"{mark}\r\n]', head, re.MULTILINE)
    return quirks | ({"escapechar": "\\"} if escaped else {})


def _rewritten(path: Path, delimiter: str, quirks: dict[str, Any], out: Path) -> Path:
    with (
        path.open(encoding="utf-8-sig", newline="") as old,
        out.open("w", encoding="utf-8", newline="") as new,
    ):
        rows = numbered_rows(old, delimiter, **quirks)
        csv.writer(new, delimiter=delimiter).writerows(row for _, row in rows)
    return out


def top_rows(head: str, delimiter: str, **quirks: Any) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each of them, and the next, starts."""
    top: list[list[str]] = []
    starts = [1]
    for end, row in islice(
        numbered_rows(io.StringIO(head.removeprefix("\ufeff"), newline=""), delimiter, **quirks), TOP_ROWS
    ):
        hint = not top and _EXCEL_HINT.match(delimiter.join(row) + "\n")
        top.append([] if hint or (len(row) == 1 and row[0].startswith("```")) else row)
        starts.append(end + 1)
    return top, starts


def fit_to_body(layout: Layout, body: list[list[str]]) -> tuple[Layout, int]:
    """The number of cells in a row, allowing for a last separator on only the header or only the body."""
    headers = layout.headers
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else len(headers)
    if usual < len(headers):
        return layout, len(headers) if any(headers[usual:]) else usual
    if not any(cell.strip() for row in body if len(row) == usual for cell in row[len(headers) :]):
        return layout, usual
    if usual == len(headers) + 1 > 2 and len(body) > 2 and all(r[0] == str(n) for n, r in enumerate(body, 1)):
        # R's write.table numbers the rows and gives that column no header.
        return replace(layout, headers=["", *headers]), usual
    return layout, len(headers)
