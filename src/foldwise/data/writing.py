"""Write tables a chunk at a time, whole or not at all."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from foldwise.archive import replacing
from foldwise.data.cells import TEXT, as_text, holds, is_text, matches, simplified, to_arrow
from foldwise.errors import FoldwiseError

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_576, 16_384, 32_767
_WIDEST = 50
_FORMULA = r"^[\t\r]|^\s*[=+@\x{ff1d}\x{ff0b}\x{ff20}\x{ff0d}-][\s\S]"
_SIGNED_NUMBER = r"^\s*[+-](\p{Sc} ?)?(\d[\d.,' ]*|[.,]\d+|inf)([eE][+-]?\d+)? ?[%\p{Sc}]?\s*$"
_SAME_AS_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,14}[1-9])?")

Writer = Callable[[Iterator[pa.Table], IO[bytes]], None]


def write_chunks(chunks: Iterable[pa.Table], out: Path | None) -> None:
    """Write to `out` in the format of its suffix, or as CSV to standard output."""
    if out is None:
        sys.stdout.flush()
        _write_delimited(iter(chunks), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if (writer := _WRITERS.get(out.suffix.lower())) is None:
        raise FoldwiseError(
            f"cannot tell what to write to {out.name}. End its name in {', '.join(_WRITERS)}."
        )
    with replacing(out) as file:
        writer(iter(chunks), file)


def refuse_overwrite(out: Path | None, *inputs: object) -> None:
    """Stop before a command replaces a file that it reads, under whatever name or link."""
    if out is None or not out.exists():
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike) and _is_read_from(out, source):
            raise FoldwiseError(f"{out} is also the input, and would be overwritten. Choose another --out.")


def _is_read_from(file: Path, source: str | os.PathLike[str]) -> bool:
    try:
        read = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
    except (OSError, ValueError):
        return False
    return os.path.samestat(read, file.stat())


def _write_delimited(chunks: Iterator[pa.Table], file: IO[bytes], delimiter: str = ",") -> None:
    """Arrow's own writer puts quotes around all text or none, so the lines are joined here."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            headers = _field(pa.array(chunk.column_names, TEXT))
            file.write(delimiter.join(headers.to_pylist()).encode() + b"\n")
        fields = [_field(_plain(cells)) for cells in chunk.columns]
        lines = pc.binary_join_element_wise(*fields, pa.scalar(delimiter, TEXT))
        if len(lines):
            file.write("\n".join(line or '""' for line in lines.to_pylist()).encode() + b"\n")


def _plain(cells: pa.ChunkedArray) -> pa.Array:
    """A database's decimals keep every digit, which they would not as floats."""
    array = to_arrow(cells)
    return array.cast(TEXT) if pa.types.is_decimal(array.type) else simplified(array)


def _field(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        text = pc.if_else(pc.is_nan(cells), pa.scalar(None, TEXT), cells.cast(TEXT))
        # Arrow writes the float 1.0 as 1, which would read back as an integer.
        return _wrapped(text, pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), "", ".0").fill_null("")
    if not is_text(cells):
        return as_text(cells).fill_null("")
    # A spreadsheet takes a leading apostrophe to mean "this is text".
    text = _wrapped(cells, matches(cells, _FORMULA) & ~matches(cells, _SIGNED_NUMBER), "'", "")
    # Semicolons and tabs are quoted too: a spreadsheet that splits on them would start a new cell there.
    if holds(text, lambda raw: len(raw.translate(None, b'",;\t\r\n')) < len(raw)):
        text = _wrapped(pc.replace_substring(text, '"', '""'), matches(text, '[",;\t\r\n]'), '"', '"')
    return text.fill_null("")


def _wrapped(text: pa.Array, where: Any, before: str, after: str) -> pa.Array:
    if not pc.any(where).as_py():
        return text
    start, end, nothing = (pa.scalar(part, TEXT) for part in (before, after, ""))
    return pc.if_else(where, pc.binary_join_element_wise(start, text, end, nothing), text)


def _write_parquet(chunks: Iterator[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    first = next(chunks)
    with pq.ParquetWriter(file, first.schema) as writer:
        for chunk in chain([first], chunks):
            try:
                writer.write_table(chunk.cast(first.schema))
            except pa.ArrowInvalid as error:
                raise FoldwiseError(
                    f"a column changes type part of the way down ({error}), which Parquet cannot hold. "
                    "Write CSV or JSON Lines instead."
                ) from error


def _write_records(chunks: Iterator[pa.Table], file: IO[bytes]) -> None:
    for chunk in chunks:
        for row in chunk.to_pylist():
            record = {key: None if _is_not_finite(cell) else cell for key, cell in row.items()}
            file.write(json.dumps(record, ensure_ascii=False, default=str).encode() + b"\n")


def _is_not_finite(cell: Any) -> bool:
    return isinstance(cell, float) and not math.isfinite(cell)


def _write_sheet(chunks: Iterator[pa.Table], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, row = book.add_worksheet(), 0
        styles = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
        formats = {kind: book.add_format({"num_format": style}) for kind, style in styles.items()}
        for chunk in chunks:
            if max(row, 1) + len(chunk) > _SHEET_ROWS or chunk.num_columns > _SHEET_COLUMNS:
                raise FoldwiseError(
                    f"a sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                    "Write CSV or Parquet."
                )
            columns = [_plain(cells).to_pylist() for cells in chunk.columns]
            if row == 0:
                for position, (name, cells) in enumerate(zip(chunk.column_names, columns, strict=True)):
                    sheet.write_string(0, position, name)
                    sheet.set_column(position, position, _width(name, cells))
                sheet.freeze_panes(1, 0)
                row = 1
            for cells in zip(*columns, strict=True):
                for position, cell in enumerate(cells):
                    _write_cell(sheet, row, position, cell, formats)
                row += 1
            sheet.autofilter(0, 0, row - 1, chunk.num_columns - 1)


def _width(name: str, cells: list[Any]) -> int:
    """In characters, with room for the filter's button. A date in too narrow a column shows as ####."""
    shown = (len(str(cell)) for cell in cells[:200] if not isinstance(cell, float))
    return min(max(8, len(name) + 2, *shown), _WIDEST) + 2


def _write_cell(sheet: Any, row: int, position: int, cell: Any, formats: dict[Any, Any]) -> None:
    if cell is None or _is_not_finite(cell):
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, position, cell)
    elif isinstance(cell, date):
        sheet.write_datetime(row, position, cell, formats[datetime if isinstance(cell, datetime) else date])
    # A spreadsheet keeps 15 digits, so a longer identifier has to be text.
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, position, cell)
    elif _SAME_AS_NUMBER.fullmatch(text := str(cell)) and len(text) <= 16:
        sheet.write_number(row, position, float(text))
    elif len(text) > _SHEET_CELL:
        raise FoldwiseError(f"row {row} has a cell too long for a sheet. Write CSV or Parquet.")
    else:
        sheet.write_string(row, position, text)


_WRITERS: dict[str, Writer] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
    ".jsonl": _write_records,
}
