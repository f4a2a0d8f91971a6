"""CSV and its relatives. Every cell is read as text; what it means is decided later, by its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from clevercsv import Detector

from foldwise.data.formats.body import Body, numbered_rows
from foldwise.data.formats.layout import TOP_ROWS, Layout, column_names, find_layout, tidy
from foldwise.data.limits import MAX_ROW_BYTES, check_columns, row_too_long
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
_COMMA_NUMBER = re.compile(r"-?\d+(,\d+)?")
_DIALECT_SAMPLE = 4000


def read_delimited(path: Path, name: str, scratch: Path, whole: bool) -> Iterator[Table]:
    head = _head(path, name)
    delimiter = _delimiter(head)
    if _pads_quotes(head, delimiter):
        path = _without_padding(path, delimiter, scratch / "unpadded")
        head = _head(path, name)
    top, starts = _top_rows(head, delimiter)
    layout = find_layout(top, name)
    if not any(layout.headers):
        raise FoldwiseError(f"{name} is empty.")
    layout, width = _fit_to_body(layout, [row for row in top[layout.body :] if any(map(str.strip, row))])
    check_columns(name, width)
    above = "".join(islice(io.StringIO(head, newline=""), starts[layout.body] - 1))
    body = Body(name, column_names(layout, width), delimiter, starts[layout.body])
    with path.open(encoding="utf-8", errors="replace") as file:
        numbered = enumerate(file, 1)

        def has_separators(line: int) -> bool:
            return next((delimiter in text for number, text in numbered if number == line), False)

        yield from tidy(body.chunks(path, len(above.encode()), whole), layout, starts, has_separators)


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


def _delimiter(head: str) -> str:
    head = head.removeprefix("\ufeff")
    if hint := _EXCEL_HINT.match(head):
        return hint[1]
    # The detector's time grows with the sample, so a wide table is shown only the start of each line.
    lines = [line for line in head.replace("\0", "").splitlines() if line.strip()][:40]
    if len(lines) > 1 and "," not in lines[0] and all(map(_COMMA_NUMBER.fullmatch, lines[1:])):
        # One name over 1,5 and 2,25 is a single column with decimal commas.
        return ";"
    sample = "\n".join(line[: _DIALECT_SAMPLE // len(lines)] if '"' not in line else line for line in lines)
    # Bars below a first line that has none join tags within a cell.
    candidates = DELIMITERS if "|" in "".join(lines[:1]) else DELIMITERS.replace("|", "")
    dialect = Detector().detect(sample[: 4 * _DIALECT_SAMPLE], delimiters=list(candidates))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _pads_quotes(head: str, delimiter: str) -> bool:
    """Whether a space follows the separators. Arrow would then take a quote for part of the cell."""
    lines = [line for line in head.splitlines()[:TOP_ROWS] if delimiter in line]
    padded = sum(line.count(delimiter + " ") == line.count(delimiter) for line in lines)
    return 2 * padded > len(lines)


def _without_padding(path: Path, delimiter: str, out: Path) -> Path:
    with (
        path.open(encoding="utf-8-sig", newline="") as old,
        out.open("w", encoding="utf-8", newline="") as new,
    ):
        rows = numbered_rows(old, delimiter, skipinitialspace=True)
        csv.writer(new, delimiter=delimiter).writerows(row for _, row in rows)
    return out


def _top_rows(head: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each of them, and the next, starts."""
    top: list[list[str]] = []
    starts = [1]
    for end, row in islice(
        numbered_rows(io.StringIO(head.removeprefix("\ufeff"), newline=""), delimiter), TOP_ROWS
    ):
        hint = not top and _EXCEL_HINT.match(delimiter.join(row) + "\n")
        top.append([] if hint or (len(row) == 1 and row[0].startswith("```")) else row)
        starts.append(end + 1)
    return top, starts


def _fit_to_body(layout: Layout, body: list[list[str]]) -> tuple[Layout, int]:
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
