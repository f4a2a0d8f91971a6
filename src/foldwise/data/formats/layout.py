"""Find the table on a page that also holds a title, a row of units, empty rows, a total or footnotes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Bools, Ints
from foldwise.data.cells import (
    NO_VALUE,
    PADDING,
    as_text,
    flags,
    floats,
    has_byte,
    is_text,
    simplified,
    trimmed,
)
from foldwise.data.findings import Finding, listed
from foldwise.data.limits import check_columns
from foldwise.data.table import Table, unique_names
from foldwise.data.threads import each

TOP_ROWS = 100
_MOST_ABOVE, _MOST_BELOW = 30, 8
_FIGURE = re.compile(r"[-+(]?[$€£]? ?\.?\d[\d.,:/' \xa0eE+-]*[%€)]?")
_PHRASE = re.compile(r"[^\W\d]{2}\S*\s+\S")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal|合计|合計):?", re.IGNORECASE)

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """Where a page's table starts. Positions count rows from the top of the page."""

    header: int
    body: int
    headers: list[str]
    #: The filled rows above the body, other than the header.
    skipped: list[int]


def find_layout(top: Grid, name: str) -> Layout:
    """Judge from the page's first rows, given as text."""
    rows = [[cell.strip(PADDING) for cell in row] for row in top]
    filled = [at for at, row in enumerate(rows) if any(row)]
    header = next((at for at in filled[:_MOST_ABOVE] if not _is_title(rows, at)), filled[0] if filled else 0)
    headers = [" ".join(cell.split()) for cell in rows[header]] if rows else []
    check_columns(name, sum(map(bool, headers)))
    skipped, below = [at for at in filled if at < header], [at for at in filled if at > header]
    if below and _is_units(rows[below[0]], [rows[at] for at in below[1:]]):
        return Layout(header, below[0] + 1, headers, [*skipped, below[0]])
    return Layout(header, header + 1, headers, skipped)


def _count(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_title(rows: Grid, at: int) -> bool:
    """A row is a title if a fuller row of names follows. Skipping a real header would be far worse."""
    own = _count(rows[at])
    below = [row for row in rows[at + 1 :] if any(row)]
    if not below:
        return False
    usual = int(np.median([len(row) for row in below]))
    if rows[at][0].startswith("# ") and (
        below[0][0].startswith("# ") or _are_names(below[0], below[1:], len(rows[at]) != usual)
    ):
        return True
    alone = own == 1 and np.median([_count(row) for row in below]) >= 3
    # The names under a title may be years, so only the first has to be a word.
    if alone and (
        len(rows[at]) < usual or not any(rows[at + 1]) or _are_names(below[0][:1], below[1:], True)
    ):
        return True
    # The name of an index column is often left blank.
    fullest = own + (not rows[at][0] and own > 1)
    for later in range(at + 1, min(len(rows), at + _MOST_ABOVE)):
        count, after_gap = _count(rows[later]), not any(rows[later - 1])
        if count > fullest or (count == fullest and after_gap):
            sure = count > 2 * own or (count > fullest and after_gap) or (own == 1 and count > 1)
            if len(rows[later]) <= usual + 1 and _are_names(rows[later], rows[later + 1 :], sure):
                return True
        fullest = max(fullest, count)
    return False


def _are_names(row: Sequence[str], below: Grid, sure: bool) -> bool:
    """Names are words that do not recur. Unless the rows above are plainly a title, they head figures."""
    heads_figures = False
    for position, cell in enumerate(row):
        column = [other[position] for other in below if position < len(other) and other[position]]
        if cell and (_FIGURE.fullmatch(cell) or cell in column):
            return False
        heads_figures |= bool(cell) and cell.lower() not in NO_VALUE and _are_figures(column, 1)
    return sure or heads_figures


def _are_figures(column: Sequence[str], least: int) -> bool:
    cells = [cell for cell in column[:20] if cell.lower() not in NO_VALUE]
    return len(cells) >= least and all(map(_FIGURE.fullmatch, cells))


def _is_units(row: Sequence[str], below: Grid) -> bool:
    """A row with no figure, and with words such as kg over the columns of figures."""
    if len(row) < 2 or not below or len(row) != len(below[0]) or any(map(_FIGURE.fullmatch, row)):
        return False
    units = others = 0
    for position, cell in enumerate(row):
        if cell.lower() not in NO_VALUE:
            column = [other[position] for other in below if position < len(other)]
            if cell in column:
                return False
            figures = _are_figures(column, 2)
            units, others = units + figures, others + (not figures)
    return units >= 2 or (units == 1 and not others)


def skipped_rows(table: Table, what: str, lines: Sequence[int]) -> Finding:
    where = f"{table.line_word}{'s' if len(lines) > 1 else ''} {listed(lines)}"
    return Finding(
        "skipped_rows",
        (),
        f"Skipped {what} in {table.name}: {where}.",
        {"what": what, "count": len(lines), "lines": tuple(lines[:20])},
        "Nothing is lost unless that was data.",
    )


def tidy(
    chunks: Iterator[Table],
    layout: Layout,
    top_lines: Sequence[int],
    is_record: Callable[[int], bool] = lambda line: False,
) -> Iterator[Table]:
    """Take out what is not data, and say so.

    `top_lines` is the line on which each top row starts. `is_record` is asked, in rising order, about
    the line of each empty row. Between other rows, `,,` is a record with every value missing, and
    dropping it would shift all later predictions by one.
    """
    table = next(chunks)
    if layout.skipped:
        lines = [top_lines[at] for at in layout.skipped]
        table = replace(table, findings=(skipped_rows(table, "a title or notes around the header", lines),))
    index = _unnamed_index(table)
    for following in chunks:
        yield _cleaned(table, index, is_record, last=False)
        table = following
    yield _cleaned(table, index, is_record, last=True)


def column_names(layout: Layout, width: int) -> list[str]:
    return unique_names([*layout.headers, *[""] * width][:width])


def _unnamed_index(table: Table) -> frozenset[str]:
    """The row numbers that pandas and R write first, under no name."""
    first = next(iter(table.columns), "")
    if len(table.columns) < 2 or not first.startswith("Unnamed: "):
        return frozenset()
    cells = trimmed(as_text(table.cells(first))).drop_null()
    if not flags(pc.ascii_is_decimal(cells)).all():
        return frozenset()
    # Tables that were stacked count from the start again.
    counts = len(cells.unique()) == len(cells) or np.mean(np.diff(floats(cells)) > 0) >= 0.9
    return frozenset({first} if counts else ())


def _is_blank(cells: pa.Array) -> Bools:
    return flags((trimmed(cells) if is_text(cells) else cells).is_null())


def _cleaned(table: Table, index: frozenset[str], is_record: Callable[[int], bool], last: bool) -> Table:
    unnamed = [name for name in table.columns if name.startswith("Unnamed: ")]
    hidden = index | {name for name in unnamed if _is_blank(table.cells(name)).all()}
    keep = np.ones(len(table), bool)
    findings = list(table.findings)
    if len(table.columns) - len(hidden - index) > 1:
        empty, headers = each(lambda find: find(table), (empty_rows, _headers), len(table))
        keep[empty] = False
        footer = _footer(table, np.flatnonzero(keep)[-_MOST_BELOW - 1 :], empty) if last else {}
        for rows in footer.values():
            keep[rows] = False
        # Spreadsheets leave bare separators below a table, but a file of nothing else means them.
        end = len(keep) - np.argmax(keep[::-1]) if last and keep.any() else len(keep)
        records = np.array([is_record(table.line(row)) for row in empty.tolist()], bool)
        keep[empty[records & (empty < end)]] = True
        dropped = {"empty rows": empty[records != (empty < end)], "repeats of the header": headers}
        for what, rows in (dropped | footer).items():
            if rows.size:
                keep[rows] = False
                findings.append(skipped_rows(table, what, [*map(table.line, rows.tolist())]))
    elif last and len(table):
        # With one column an empty line is a missing value, except after the last row.
        present = np.logical_or.reduce([flags(table.original(name).is_valid()) for name in table.columns])
        keep = np.logical_or.accumulate(present[::-1])[::-1]
    if not keep.all():
        assert table.lines is not None
        columns = {name: cells.filter(keep) for name, cells in table.columns.items()}
        table = replace(table, columns=columns, size=int(keep.sum()), lines=table.lines[keep])
    return replace(table, hidden=hidden, findings=tuple(findings))


def _headers(table: Table) -> Ints:
    """The rows that repeat the header, as files joined end to end do."""
    named = [name for name in table.columns if not name.startswith("Unnamed: ")]
    return _rows_where(table, named[::-1], _spells) if len(named) > 1 else np.empty(0, np.int64)


def _spells(cells: pa.Array, name: str) -> Bools:
    if not is_text(cells) or not all(has_byte(cells, letter) for letter in name[:3] if letter.isascii()):
        return np.zeros(len(cells), bool)
    return flags(pc.equal(trimmed(cells), name))


def empty_rows(table: Table) -> Ints:
    return _rows_where(table, list(table.columns), lambda cells, name: _is_blank(cells))


def _rows_where(table: Table, names: list[str], test: Callable[[pa.Array, str], Bools]) -> Ints:
    """The rows whose cells pass in all these columns. Each column is asked only about the rows left."""
    rows = np.arange(len(table))
    for name in names:
        cells = table.original(name)
        rows = rows[test(simplified(cells if len(rows) == len(table) else cells.take(rows)), name)]
        if not rows.size:
            break
    return rows


def _footer(table: Table, rows: Ints, empty: Ints) -> dict[str, Ints]:
    """Among the last filled `rows`: a total, and lone phrases that it or a gap parts from the table."""
    end = len(rows)
    while end > 1 and _is_note(table, int(rows[end - 1])):
        end -= 1
    if end and _is_total(table, int(rows[end - 1])):
        return {"a row of totals": rows[end - 1 : end], "notes below the table": rows[end:]}
    parted = end < len(rows) and rows[end] - 1 in empty and not _is_note(table, int(rows[end - 1]))
    return {"notes below the table": rows[end:]} if parted else {}


def _filled(table: Table, row: int) -> Iterator[tuple[str, str]]:
    cells = ((name, column[row].as_py()) for name, column in table.columns.items())
    return ((name, text) for name, cell in cells if cell is not None and (text := str(cell).strip()))


def _is_note(table: Table, row: int) -> bool:
    cells = [cell for _, cell in islice(_filled(table, row), 2)]
    return len(table.columns) > 2 and len(cells) == 1 and bool(_PHRASE.search(cells[0]))


def _is_total(table: Table, row: int) -> bool:
    """A row is a total if it says so once, first, and holds nothing else but figures."""
    cells = _filled(table, row)
    name, label = next(cells, ("", ""))
    if not row or not _TOTAL.fullmatch(label) or not all(_FIGURE.fullmatch(cell) for _, cell in cells):
        return False
    return bool(flags(pc.equal(trimmed(table.cells(name)), label)).sum() == 1)
