"""Lines of CSV or JSON as tables. A line that cannot be read is set aside, and the next is read."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from foldwise.data.cells import PADDING, TEXT
from foldwise.data.findings import counted
from foldwise.data.formats.body import numbered_rows
from foldwise.data.formats.delimited import find_delimiter, find_quirks, fit_to_body, top_rows
from foldwise.data.formats.files import ARFF, JSON
from foldwise.data.formats.layout import TOP_ROWS, column_names, find_layout, tidy
from foldwise.data.formats.records import decode_json, flattened
from foldwise.data.limits import check_columns
from foldwise.data.memory import from_memory
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

#: A quote that is still open after this many lines was never meant to be.
MOST_LINES_IN_A_ROW = 100
_SURROGATE = re.compile("[\ud800-\udfff]")
_BINARY = (b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = "is not readable text"

#: A line's number, and what is wrong with it.
BadLine = tuple[int, str]


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows whose columns are Arrow arrays or lists, and the bad lines among them."""

    table: Table
    bad: tuple[BadLine, ...] = ()

    def split(self, rows: int) -> tuple["Batch", "Batch"]:
        table = self.table
        assert table.lines is not None
        first, rest = (
            replace(
                table,
                columns={name: cells[part] for name, cells in table.columns.items()},
                size=len(table.lines[part]),
                lines=table.lines[part],
            )
            for part in (slice(rows), slice(rows, None))
        )
        early = sum(line < table.lines[rows] for line, _ in self.bad)
        return Batch(first, self.bad[:early]), Batch(replace(rest, findings=()), self.bad[early:])


class Records:
    """JSON Lines."""

    def __init__(self, name: str) -> None:
        self._name, self._line = name, 0

    def parse(self, text: str, last: bool = False) -> Batch:
        records, lines, bad = [], [], []
        for line in text.split("\n")[:-1]:
            self._line += 1
            if not (line := line.strip(PADDING)) or line.startswith(("```", "#", "//")):
                continue
            if not line.isascii() and _SURROGATE.search(line):
                bad.append((self._line, _NOT_TEXT))
                continue
            try:
                records.append(flattened(decode_json(line), ""))
                lines.append(self._line)
            except (json.JSONDecodeError, FoldwiseError, RecursionError):
                bad.append((self._line, "is not a JSON record"))
        table = replace(from_memory(records, self._name), lines=np.array(lines, np.int64), line_word="line")
        return Batch(table, tuple(bad))


class Delimited:
    """CSV and its relatives, laid out as their first lines show. Those are to be parsed like the rest."""

    def __init__(self, name: str, head: str) -> None:
        head = _SURROGATE.sub("?", "\n".join(head.split("\n", TOP_ROWS)[:TOP_ROWS]))
        self._name, self._delimiter = name, find_delimiter(head)
        self._quirks = find_quirks(head, self._delimiter)
        top, self._starts = top_rows(head, self._delimiter, **self._quirks)
        layout = find_layout(top, name)
        body = [row for row in top[layout.body :] if any(map(str.strip, row))]
        self._layout, width = fit_to_body(layout, body)
        check_columns(name, width)
        self._names = column_names(self._layout, width)
        self._above = self._starts[layout.body] - 1
        #: The number of the next line, and the lines from it on that wait for a quote to close.
        self._line, self._waiting = self._above + 1, ""

    def parse(self, text: str, last: bool = False) -> Batch:
        text, self._waiting = (self._waiting + text).split("\n", self._above)[-1], ""
        columns, lines, bad = self._all_at_once(text) or self._line_by_line(text, last)
        named = dict(zip(self._names, columns, strict=True))
        table = Table(self._name, named, len(lines), delimiter=self._delimiter, lines=lines, line_word="line")
        (table,) = tidy(iter([table]), self._layout, self._starts)
        self._above, self._layout = 0, replace(self._layout, skipped=[])
        return Batch(table, tuple(bad))

    def _all_at_once(self, text: str) -> tuple[list[pa.Array], Any, list[BadLine]] | None:
        """By Arrow, if every row is one line of sound text."""
        if self._quirks or (not text.isascii() and _SURROGATE.search(text)):
            return None
        ragged: list[pyarrow.csv.InvalidRow] = []

        def skip(row: pyarrow.csv.InvalidRow) -> str:
            ragged.append(row)
            return "skip"

        # A quote left open in the last line takes in this extra row, and the count then falls short.
        data, count = (text + self._delimiter * (len(self._names) - 1) + "\n").encode(), text.count("\n")
        try:
            parsed = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=self._names, block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter, ignore_empty_lines=False, invalid_row_handler=skip
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self._names, TEXT), null_values=[""], strings_can_be_null=True
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(parsed) + len(ragged) != count + 1:
            return None
        first, self._line = self._line, self._line + count
        lines = first + np.delete(np.arange(count), [row.number - 1 for row in ragged])
        bad = [
            (first + row.number - 1, self._ragged(row.actual_columns))
            for row in ragged
            if not self._is_blank(row.text)
        ]
        return [column.combine_chunks()[:-1] for column in parsed.columns], lines, bad

    def _line_by_line(self, text: str, last: bool) -> tuple[list[pa.Array], Any, list[BadLine]]:
        lines, at = [line + "\n" for line in text.split("\n")[:-1]], 0
        rows: list[list[str]] = []
        numbers, bad = [], []
        while at < len(lines):
            used, row = self._row([lines[at], "\n"])
            if used > 1:
                used, row = self._spanning(lines[at : at + MOST_LINES_IN_A_ROW])
                if not used and not last and len(lines) - at < MOST_LINES_IN_A_ROW:
                    self._waiting = "".join(lines[at:])
                    break
            if any(map(_SURROGATE.search, lines[at : at + used])):
                bad.append((self._line + at, _NOT_TEXT))
            elif len(row) == len(self._names):
                rows.append(row)
                numbers.append(self._line + at)
            elif not self._is_blank(lines[at]):
                bad.append(
                    (self._line + at, self._ragged(len(row)) if row else "has a quote that never closes")
                )
            at += max(used, 1)
        self._line += at
        columns = [pa.array([row[place] or None for row in rows], TEXT) for place in range(len(self._names))]
        return columns, np.array(numbers, np.int64), bad

    def _spanning(self, lines: Sequence[str]) -> tuple[int, list[str]]:
        """A row with a line break inside quotes, and its count of lines: 0 if the quote is still open."""
        try:
            used, row = self._row(lines, strict=True)
        except csv.Error as error:
            return int("end of data" not in str(error)), []
        return (used, row) if len(row) == len(self._names) else (1, [])

    def _row(self, lines: Sequence[str], strict: bool = False) -> tuple[int, list[str]]:
        return next(numbered_rows(iter(lines), self._delimiter, strict=strict, **self._quirks))

    def _is_blank(self, line: str) -> bool:
        return not line.strip(PADDING + self._delimiter + "`\x1a")

    def _ragged(self, cells: int) -> str:
        return f"has {counted(cells, 'cell')}, not {len(self._names):,}"


def is_line_by_line(start: bytes) -> bool:
    """Whether a file that starts like this is CSV or JSON Lines."""
    one_list = JSON.match(start) and start.lstrip().startswith(b"[")
    return not (b"\0" in start[:40] or start.startswith(_BINARY) or one_list or ARFF.match(start))


def parsed(texts: Iterator[str], name: str, head_lines: int) -> Iterator[Batch | None]:
    """A batch for each run of lines, or None where there was only a wait."""
    head = ""
    for text in texts:
        if (head := head + text).count("\n") >= head_lines:
            break
        yield None
    if not (head := head.removeprefix("\ufeff")).strip(PADDING):
        return
    start = head[: 2**16].encode(errors="replace")
    if not is_line_by_line(start):
        raise FoldwiseError(
            f"{name} is not CSV or JSON Lines in UTF-8, as a pipe must be. Unpack it first, or name the file."
        )
    parser = Records(name) if JSON.match(start) else Delimited(name, head)
    for text in chain([head], texts):
        yield parser.parse(text) if text else None
    yield parser.parse("", last=True)
