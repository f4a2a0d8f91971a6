"""Spreadsheets: xlsx, and the older and open formats that calamine also reads."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from foldwise.data.cells import spell, to_arrow
from foldwise.data.findings import listed
from foldwise.data.formats.layout import TOP_ROWS, column_names, find_layout, tidy
from foldwise.data.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_expansion
from foldwise.data.table import Table, folded
from foldwise.errors import FoldwiseError, suggest

_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[vif]')
_PERCENT = re.compile(r"\s*(-?\d+(?:[.,]\d\d?)?)\s*%\s*")


def read_sheet(path: Path, name: str, sheet: str | int | None) -> Iterator[Table]:
    if zipfile.is_zipfile(path):
        _check_size(path, name)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            rows = book.get_sheet_by_name(_choose(book, name, sheet), load_merged_cells=False).to_python(
                skip_empty_area=False
            )
    except CalamineError as error:
        raise FoldwiseError(
            f"{name} is not a workbook that can be read ({error}). Unpack it if it is a zip archive, "
            "or save it again without a password."
        ) from error
    layout = find_layout([[spell(cell) or "" for cell in row] for row in rows[:TOP_ROWS]], name)
    if not layout.headers:
        raise FoldwiseError(f"{name} is empty." if sheet is None else f"sheet {sheet!r} of {name} is empty.")
    body = rows[layout.body :]
    names = column_names(layout, len(layout.headers))
    columns = {key: to_arrow(_as_shares([_value(row[at]) for row in body])) for at, key in enumerate(names)}
    table = Table(name, columns, len(body), lines=np.arange(layout.body, len(rows)) + 1)
    return tidy(iter([table]), layout, range(1, TOP_ROWS + 1))


def _value(cell: Any) -> Any:
    """A workbook stores every number as a float, and calamine gives an empty cell as empty text."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _as_shares(cells: list[Any]) -> list[Any]:
    """A workbook stores 12% as 0.12. Among such cells, a 12% that was pasted in as text is the same."""
    kinds = set(map(type, cells))
    if not {float, str} <= kinds or any(abs(cell) > 1 for cell in cells if type(cell) in (int, float)):
        return cells
    found = (type(cell) is str and _PERCENT.fullmatch(cell) for cell in cells)
    shares = [float(percent[1].replace(",", ".") + "e-2") if percent else None for percent in found]
    # Among 0.25 and 0.5, a 0.75% may as well be in the same unit.
    if not any(abs(share or 0) > 0.01 for share in shares):
        return cells
    return [cell if share is None else _value(share) for cell, share in zip(cells, shares, strict=True)]


def _check_size(path: Path, name: str) -> None:
    with zipfile.ZipFile(path) as bundle:
        size = sum(member.file_size for member in bundle.infolist())
        check_expansion(name, path.stat().st_size, size)
        if size > MAX_WORKBOOK_BYTES:
            raise FoldwiseError(f"{name} unpacks to more than the limit of 1 GiB. Save the sheet as CSV.")
        for member in bundle.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                with bundle.open(member) as part:
                    _check_extent(part, name)


def _check_extent(part: IO[bytes], name: str) -> None:
    """calamine allocates the whole rectangle, so one cell in a far corner would exhaust memory."""
    block = part.read(2**20)
    if (stated := _EXTENT.search(block)) and 1 < _area(stated[1], int(stated[2])) <= MAX_SHEET_CELLS:
        return
    # Formatting alone can stretch the stated extent, so now only the filled cells count.
    column, row = b"A", 1
    while block:
        if cells := _FILLED.findall(block):
            column = max({column, *(letters for letters, _ in cells)}, key=lambda letters: _area(letters, 1))
            row = max(row, int(cells[-1][1]))
        if _area(column, row) > MAX_SHEET_CELLS:
            raise FoldwiseError(
                f"a sheet of {name} reaches cell {column.decode()}{row}, and the limit is "
                f"{MAX_SHEET_CELLS:,} cells. Delete what lies beyond the table, or save the sheet as CSV."
            )
        more = part.read(2**20)
        block = more and block[-200:] + more


def _area(column: bytes, row: int) -> int:
    return row * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))


def _choose(book: CalamineWorkbook, name: str, sheet: str | int | None) -> str:
    """The sheet asked for, by name or by number from 1, or else the only one that holds a table."""
    titles = book.sheet_names
    if sheet is not None:
        by_number = {str(number): title for number, title in enumerate(titles, 1)}
        if found := (by_number | {folded(title): title for title in titles}).get(folded(str(sheet))):
            return found
        raise FoldwiseError(f"{name} has no sheet {sheet!r}. {suggest(str(sheet), titles)}")
    shown = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    if len(shown) <= 1:
        return (shown or titles)[0]
    pages = [book.get_sheet_by_name(title, load_merged_cells=False) for title in shown]
    tables = [page.name for page in pages if page.height > 1 and page.width > 1]
    tables = tables or [page.name for page in pages if page.height]
    if len(tables) > 1:
        raise FoldwiseError(f"{name} has tables on the sheets {listed(tables, 8)}. Say which with --sheet.")
    return (tables or shown)[0]
