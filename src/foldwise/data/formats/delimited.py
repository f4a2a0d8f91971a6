"""CSV and its relatives. Every cell is read as text; what it means is decided later, by its column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from clevercsv import Detector

from foldwise.arrays import Ints
from foldwise.data.cells import PADDING, TEXT, holds
from foldwise.data.formats.layout import TOP_ROWS, Layout, column_names, find_layout, tidy
from foldwise.data.limits import CHUNK_CELLS, MAX_ROW_BYTES, check_columns, row_too_long
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*?[\r\n]')
_DIALECT_SAMPLE = 4000


def read_delimited(path: Path, name: str, scratch: Path) -> Iterator[Table]:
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
    body = _Body(name, column_names(layout, width), delimiter, starts[layout.body])
    return tidy(body.chunks(path, len(above.encode())), layout, starts)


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
    sample = "\n".join(line[: _DIALECT_SAMPLE // len(lines)] if '"' not in line else line for line in lines)
    dialect = Detector().detect(sample[: 4 * _DIALECT_SAMPLE], delimiters=list(DELIMITERS))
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
        rows = _rows(old, delimiter, skipinitialspace=True)
        csv.writer(new, delimiter=delimiter).writerows(row for _, row in rows)
    return out


def _rows(lines: Iterator[str], delimiter: str, **dialect: bool) -> Iterator[tuple[int, list[str]]]:
    """Rows, each with the line on which it ends."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        reader = csv.reader(lines, delimiter=delimiter, **dialect)  # type: ignore[arg-type]
        for row in reader:
            yield reader.line_num, row
    finally:
        csv.field_size_limit(before)


def _top_rows(head: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each of them, and the next, starts."""
    top, starts = [], [1]
    for end, row in islice(_rows(io.StringIO(head.removeprefix("\ufeff"), newline=""), delimiter), TOP_ROWS):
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
    if usual == len(headers) + 1 and len(body) > 2 and all(r[0] == str(n) for n, r in enumerate(body, 1)):
        # R's write.table numbers the rows and gives that column no header.
        return replace(layout, headers=["", *headers]), usual
    return layout, len(headers)


class _Body:
    """Arrow's reader over the rows below the header, keeping count of the lines that they stand on."""

    def __init__(self, name: str, names: list[str], delimiter: str, first_line: int) -> None:
        self.name, self.names, self.delimiter, self.first_line = name, names, delimiter, first_line
        self.skipped: list[int] = []
        self.ragged: pyarrow.csv.InvalidRow | None = None
        self.rows = self.breaks = 0

    def chunks(self, path: Path, offset: int) -> Iterator[Table]:
        batches, cells, last = [], 0, None
        for batch in self._batches(path, offset):
            if cells >= CHUNK_CELLS:
                yield self._table(batches)
                batches, cells = [], 0
            batches.append(batch)
            cells += max(batch.num_rows * batch.num_columns, batch.nbytes // 32)
            last = batch.columns[-1][-1].as_py() if batch.num_rows else last
        table = self._table(batches)
        if last and re.search("[\r\n]", last) and not _ends_with_quote(path):
            raise FoldwiseError(
                f"a quote opens at {table.place(len(table) - 1)} of {self.name} and is never closed. "
                "Close it or remove it."
            )
        yield table

    def _batches(self, path: Path, offset: int) -> Iterator[pa.RecordBatch]:
        if offset >= path.stat().st_size:
            return
        with pa.OSFile(str(path)) as file:
            try:
                yield from pyarrow.csv.open_csv(
                    file.get_stream(offset, file.size() - offset),
                    # Only the serial reader numbers the rows that it rejects.
                    pyarrow.csv.ReadOptions(
                        column_names=self.names, block_size=MAX_ROW_BYTES, use_threads=False
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=self._judge,
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=dict.fromkeys(self.names, TEXT),
                        null_values=[""],
                        strings_can_be_null=True,
                        quoted_strings_can_be_null=len(self.names) > 1,
                    ),
                )
            except pa.ArrowInvalid as error:
                if self.ragged:
                    raise self._ragged_error(path, self.ragged) from None
                if "straddl" in str(error):
                    raise row_too_long(self.name) from error
                raise

    def _judge(self, row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(PADDING + self.delimiter + "`\x1a"):
            self.ragged = row
            return "error"
        self.skipped.append(row.number)
        return "skip"

    def _ragged_error(self, path: Path, row: pyarrow.csv.InvalidRow) -> FoldwiseError:
        line = self.first_line
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            for end, _ in islice(_rows(islice(file, line - 1, None), self.delimiter), row.number - 1):
                line = self.first_line + end
        many = row.actual_columns > row.expected_columns
        return FoldwiseError(
            f"line {line} of {self.name} has {row.actual_columns} cells, but the header has "
            f"{row.expected_columns}: {row.text[:60]!r}. "
            + (
                f"Put quotes around any cell that holds {self.delimiter!r}."
                if many
                else "Complete or remove it."
            )
        )

    def _table(self, batches: list[pa.RecordBatch]) -> Table:
        joined = pa.Table.from_batches(batches, pa.schema(dict.fromkeys(self.names, TEXT)))
        columns = {
            name: cells.combine_chunks() for name, cells in zip(self.names, joined.columns, strict=True)
        }
        lines = self._lines(list(columns.values()), len(joined))
        return Table(self.name, columns, len(joined), delimiter=self.delimiter, lines=lines, line_word="line")

    def _lines(self, columns: list[pa.Array], rows: int) -> Ints:
        positions = self.rows + np.arange(rows)
        rows_before_skip = np.array(self.skipped, np.int64) - 1 - np.arange(len(self.skipped))
        breaks = np.zeros(rows, np.int64)
        for cells in columns:
            if holds(cells, lambda raw: b"\n" in raw):
                breaks += pc.count_substring(cells, "\n").fill_null(0).to_numpy()
        above = self.breaks + np.cumsum(breaks) - breaks
        self.rows, self.breaks = self.rows + rows, self.breaks + int(breaks.sum())
        return self.first_line + positions + np.searchsorted(rows_before_skip, positions, "right") + above


def _ends_with_quote(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return file.read().rstrip(b" \t\r\n`\x1a").endswith(b'"')
