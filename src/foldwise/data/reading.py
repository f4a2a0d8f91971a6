"""One way in for every source of rows."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from foldwise.data.cells import TEXT, as_text, is_flag, is_moment, is_number, to_arrow, trimmed
from foldwise.data.column import Column
from foldwise.data.dates import MICROSECONDS_A_DAY
from foldwise.data.findings import warn
from foldwise.data.formats.layout import empty_rows, skipped_rows
from foldwise.data.inference import Inferred, infer_all
from foldwise.data.limits import CHUNK_CELLS, CHUNK_ROWS
from foldwise.data.memory import from_memory
from foldwise.data.options import AS_FOUND, Reading
from foldwise.data.table import Table

if TYPE_CHECKING:
    import pandas as pd

    from foldwise.data.sampling import Sampler

__all__ = ["Reading", "Table", "open_chunks", "open_sample", "open_table", "read_table"]


def open_table(source: Any, reading: Reading = AS_FOUND) -> Table:
    """All the rows of a path, of standard input ("-"), or of a table in memory."""
    if isinstance(source, Table):
        return source if reading == AS_FOUND else replace(source, reading=reading)
    if _is_file(source):
        from foldwise.data.formats.files import read_file

        (table,) = read_file(source, reading, whole=True)
        return table
    table = from_memory(source)
    return table if reading == AS_FOUND else replace(table, reading=reading)


def open_sample(source: Any, reading: Reading, sampler: "Sampler") -> Table:
    """All the rows if there is room for them, and otherwise a random sample."""
    if not _is_file(source):
        return sampler.of_table(open_table(source, reading))
    from foldwise.data.formats.files import read_file

    (table,) = read_file(source, reading, whole=True, sampler=sampler)
    return replace(table, disposable=sampler.copies == 1 and len(table) * len(table.columns) > CHUNK_CELLS)


def open_chunks(source: Any, reading: Reading = AS_FOUND) -> Iterator[Table]:
    """The same rows a piece at a time, in bounded memory. There is always at least one piece."""
    if _is_file(source):
        from foldwise.data.formats.files import read_file

        for table in read_file(source, reading, whole=False):
            yield from _pieces(table, CHUNK_ROWS)
    else:
        table = open_table(source, reading)
        yield from _pieces(table, int(np.clip(CHUNK_CELLS // max(1, len(table.columns)), 1, CHUNK_ROWS)))


def _pieces(table: Table, most: int) -> Iterator[Table]:
    if len(table) <= most:
        yield table
        return
    table = replace(table, columns={name: to_arrow(cells) for name, cells in table.columns.items()})
    for later, rows in enumerate(np.array_split(np.arange(len(table)), -(-len(table) // most))):
        yield replace(table.take(rows), findings=() if later else table.findings)


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_table(
    source: Any, *, sheet: str | int | None = None, dates: str | None = None, decimal: str | None = None
) -> "pd.DataFrame":
    """Read a table as `fit` would, into a DataFrame of numbers, dates, booleans and text.

    `dates` is "day-first" or "month-first", and `decimal` is "point" or "comma". They are needed only
    where nothing in the file settles the matter. Skipped lines and unreadable cells raise a `DataWarning`.
    """
    import pandas as pd

    table = open_table(source, Reading(sheet, dates, decimal))
    if table.delimiter and len(table.names) > 1 and (empty := empty_rows(table)).size:
        warn(skipped_rows(table, "empty rows", [*map(table.line, empty.tolist())]))
        table = table.take(np.delete(np.arange(len(table)), empty))
    columns = infer_all(table, table.names, {})
    for finding in (*table.findings, *(finding for found in columns for finding in found.findings)):
        if finding.code != "infinite_values":
            warn(finding)
    typed = {found.column.name: _typed(table, found) for found in columns}
    return pa.table(typed).to_pandas() if typed else pd.DataFrame(index=range(len(table)))


def _typed(table: Table, found: Inferred) -> pa.Array:
    column, values = found.column, found.values
    cells = table.cells(column.name)
    if column.kind == "date":
        if is_moment(cells) and pa.types.is_timestamp(cells.type):
            return cells
        days = np.floor(np.nan_to_num(values))
        # A float of days resolves about a third of a microsecond, so rounding gives the moment back.
        clock = np.round((np.nan_to_num(values) - days) * MICROSECONDS_A_DAY).astype(np.int64)
        moments = days.astype(np.int64) * int(MICROSECONDS_A_DAY) + clock
        return pa.array(moments, pa.timestamp("us"), mask=np.isnan(values))
    if column.kind == "text" or (column.kind == "category" and (values == len(column.levels)).any()):
        return trimmed(as_text(cells))
    if column.kind == "category":
        labels = cells if is_flag(cells) or is_number(cells) else _labels(column, values)
        return labels.dictionary_encode() if table.declares_category(column.name) else labels
    if is_number(cells):
        return cells
    values = values if found.with_infinities is None else found.with_infinities
    whole = column.convention is None or column.commas
    whole = whole and bool(((np.abs(values) < 2**53) & (values == np.round(values))).all())
    return pa.array(values.astype(np.int64) if whole else values)


def _labels(column: Column, values: Any) -> pa.Array:
    words = [level.lower() for level in column.levels]
    truth = bool(words) and set(words) <= {"true", "false"}
    levels = pa.array([word == "true" for word in words]) if truth else pa.array(column.levels, TEXT)
    return levels.take(pa.array(np.nan_to_num(values).astype(np.int64), mask=np.isnan(values)))
