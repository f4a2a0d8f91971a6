"""The rows below the header of a delimited file, with the line on which each of them stands."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.arrays import Ints
from foldwise.data.cells import PADDING, TEXT, has_byte, matches, to_arrow
from foldwise.data.findings import counted
from foldwise.data.limits import CHUNK_CELLS, MAX_CELLS, MAX_ROW_BYTES, row_too_long
from foldwise.data.table import Table
from foldwise.data.threads import CORES, each
from foldwise.errors import FoldwiseError


def numbered_rows(lines: Iterator[str], delimiter: str, **dialect: Any) -> Iterator[tuple[int, list[str]]]:
    """Rows, each with the line on which it ends."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        reader = csv.reader(lines, delimiter=delimiter, **dialect)
        for row in reader:
            yield reader.line_num, row
    finally:
        csv.field_size_limit(before)


class Body:
    """Arrow does the parsing. This keeps count of lines, and lets no row go missing."""

    def __init__(self, name: str, names: list[str], delimiter: str, first_line: int) -> None:
        self.name, self.names, self.delimiter, self.first_line = name, names, delimiter, first_line
        self.skipped: list[int] = []
        self.ragged: pyarrow.csv.InvalidRow | None = None
        self.rows = self.breaks = 0

    def chunks(self, path: Path, offset: int, whole: bool) -> Iterator[Table]:
        batches = (whole and self._in_parallel(path, offset)) or []
        cells = 0
        for batch in () if batches else self._in_order(path, offset):
            if cells >= CHUNK_CELLS:
                yield self._table(batches)
                batches, cells = [], 0
            batches.append(batch)
            cells += max(batch.num_rows * batch.num_columns, batch.nbytes // 32)
        table = self._table(batches)
        last = table.columns[self.names[-1]][-1].as_py() if len(table) else None
        if last and re.search("[\r\n]", last) and not _ends_with_quote(path):
            raise self._open_quote(table.line(len(table) - 1))
        yield table

    def _in_parallel(self, path: Path, offset: int) -> list[pa.RecordBatch]:
        """Parse a stretch of the file on each core, which scales where Arrow's own threads do not.

        Gives nothing if a row is irregular, or very long, or if a cut fell inside quotes. Reading in
        order sorts those out.
        """
        size = path.stat().st_size
        if not MAX_ROW_BYTES < size - offset <= MAX_CELLS:
            return []
        with path.open("rb") as file:
            marks = np.linspace(offset, size, CORES + 1).astype(np.int64)[1:-1].tolist()
            cuts = [file.seek(mark) + len(file.readline(MAX_ROW_BYTES + 1)) for mark in marks]
            if any(file.seek(cut - 1) and file.read(1) != b"\n" for cut in cuts):
                return []

        def parse(stretch: tuple[int, int]) -> list[pa.RecordBatch]:
            with pa.OSFile(str(path)) as file:
                stream = file.get_stream(stretch[0], stretch[1] - stretch[0])
                return list(pyarrow.csv.open_csv(stream, *self._options(None, MAX_ROW_BYTES // 2)))

        try:
            stretches = each(parse, pairwise(sorted({offset, *cuts, size})), size)
        except pa.ArrowInvalid:
            return []
        if any((batches[-1].columns[-1][-1].as_py() or "").endswith("\n") for batches in stretches[:-1]):
            return []
        return list(chain(*stretches))

    def _in_order(self, path: Path, offset: int) -> Iterator[pa.RecordBatch]:
        if (size := path.stat().st_size - offset) <= 0:
            return
        with pa.OSFile(str(path)) as file:
            try:
                yield from pyarrow.csv.open_csv(
                    file.get_stream(offset, size), *self._options(self._judge, MAX_ROW_BYTES)
                )
            except pa.ArrowInvalid as error:
                if self.ragged:
                    raise self._ragged_error(path, self.ragged) from None
                if "straddl" in str(error):
                    raise row_too_long(self.name) from error
                raise

    def _options(self, judge: Callable[[pyarrow.csv.InvalidRow], str] | None, block: int) -> tuple[Any, ...]:
        return (
            pyarrow.csv.ReadOptions(column_names=self.names, block_size=block, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, TEXT),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=len(self.names) > 1,
            ),
        )

    def _judge(self, row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(PADDING + self.delimiter + "`\x1a"):
            self.ragged = row
            return "error"
        self.skipped.append(row.number)
        return "skip"

    def _ragged_error(self, path: Path, row: pyarrow.csv.InvalidRow) -> FoldwiseError:
        line = self.first_line
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            for end, _ in islice(numbered_rows(islice(file, line - 1, None), self.delimiter), row.number - 1):
                line = self.first_line + end
        remedy = "Complete or remove it."
        if row.actual_columns > row.expected_columns:
            remedy = f"Put quotes around any cell that holds {self.delimiter!r}."
        elif row.text.count('"') % 2:
            remedy = "Look for a quote that is never closed."
        return FoldwiseError(
            f"line {line} of {self.name} has {counted(row.actual_columns, 'cell')}, but the header has "
            f"{row.expected_columns}: {row.text[:60]!r}. {remedy}"
        )

    def _open_quote(self, line: int) -> FoldwiseError:
        return FoldwiseError(
            f"a quote opens at line {line} of {self.name} and takes in the rows after it. "
            "Close it or remove it."
        )

    def _table(self, batches: list[pa.RecordBatch]) -> Table:
        joined = pa.Table.from_batches(batches, pa.schema(dict.fromkeys(self.names, TEXT)))
        rows = len(joined)
        # A column stays in its pieces until it is used. Joining them all now would double the memory.
        columns = joined.columns
        has_breaks = list(map(_checked_for_breaks, columns))
        broken = {position: to_arrow(columns[position]) for position in np.flatnonzero(has_breaks).tolist()}
        lines = self._lines(list(broken.values()), rows)
        for position, cells in broken.items():
            if (swallowing := self._swallowing(cells, position)).size:
                raise self._open_quote(lines[swallowing[0]])
        by_name = dict(zip(self.names, columns, strict=True))
        return Table(self.name, by_name, rows, delimiter=self.delimiter, lines=lines, line_word="line")

    def _lines(self, broken: list[pa.Array], rows: int) -> Ints:
        lines = np.arange(self.rows, self.rows + rows)
        if self.skipped:
            lines += np.searchsorted(
                np.array(self.skipped) - 1 - np.arange(len(self.skipped)), lines, "right"
            )
        lines += self.first_line + self.breaks
        self.rows += rows
        for cells in broken:
            breaks = pc.count_substring(cells, "\n").fill_null(0).to_numpy()
            lines += np.cumsum(breaks) - breaks
            self.breaks += int(breaks.sum())
        return lines

    def _swallowing(self, cells: pa.Array, position: int) -> Ints:
        """The cells that are the end of one row, any whole rows, and the start of another.

        Honest text can have that shape by chance. So the fewer the columns, the more it takes, and a
        separator with a space after it marks a cell as prose. Text seldom holds tabs.
        """
        tabs = self.delimiter == "\t"
        if not (2 if tabs else 3) <= len(self.names) <= 200:
            return np.empty(0, np.int64)
        mark = f"\\x{ord(self.delimiter):02x}"

        def line(separators: int) -> str:
            return f"([^\n{mark}]*{mark}){{{separators}}}[^\n{mark}]*"

        last = len(self.names) - 1
        between = f"(\n{line(last)}){'*' if tabs or last >= 4 else '+'}"
        shaped = matches(cells, f"^{line(last - position)}{between}\n{line(position)}$")
        return np.flatnonzero(shaped if tabs else shaped & ~matches(cells, f"{mark} "))


def _checked_for_breaks(cells: pa.ChunkedArray) -> bool:
    """Whether a cell spans lines. Text beyond ASCII is validated here, more cheaply than by the parser."""
    # A piece that is fresh from the parser owns the whole of its buffer.
    buffers = filter(None, (piece.buffers()[2] for piece in cells.chunks))
    lowest = min((np.frombuffer(buffer, np.int8).min() for buffer in buffers), default=127)
    if lowest < 0:
        try:
            cells.validate(full=True)
        except pa.ArrowInvalid as error:
            raise UnicodeError from error
    return lowest <= ord("\n") and any(has_byte(piece, "\n") for piece in cells.chunks)


def _ends_with_quote(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return file.read().rstrip(b" \t\r\n`\x1a").endswith(b'"')
