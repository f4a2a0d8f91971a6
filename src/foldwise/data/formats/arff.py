"""Weka's ARFF files, dense or sparse. SciPy's reader refuses text columns and sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from foldwise.data.cells import TEXT
from foldwise.data.findings import counted
from foldwise.data.formats.records import in_chunks, numbered_lines
from foldwise.data.limits import check_columns
from foldwise.data.table import Table, unique_names
from foldwise.errors import FoldwiseError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*)\s*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_arff(path: Path, name: str) -> Iterator[Table]:
    lines = ((number, line) for number, line in numbered_lines(path, name) if not line.startswith("%"))
    headers, kinds = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if (found := _ATTRIBUTE.match(line)) and not found[2].lower().startswith("relational"):
            headers.append(_unquoted(found[1]))
            kinds.append(found[2])
            check_columns(name, len(headers))
        elif not line.lower().startswith("@relation"):
            raise FoldwiseError(f"line {number} of {name} is neither a plain @attribute nor @data.")
    names = unique_names(headers)
    nominal = {key for key, kind in zip(names, kinds, strict=True) if kind.startswith("{")}
    # What a sparse row leaves out is zero, and the zero of a nominal attribute is its first level.
    zeros = [_unquoted(_split(kind.strip("{} "))[0]) if kind.startswith("{") else "0" for kind in kinds]
    rows = ((number, _row(line, zeros, f"line {number} of {name}")) for number, line in lines)
    for table in in_chunks(name, names, rows, "line"):
        columns = {key: pa.array(cells, TEXT) for key, cells in table.columns.items()}
        columns |= {key: columns[key].dictionary_encode() for key in nominal}
        yield replace(table, columns=columns, delimiter=",")


def _split(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split(",")]
    return [cell.strip() for cell in _CELL.findall(line)]


def _unquoted(cell: str) -> str | None:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return None if cell == "?" else cell


def _row(line: str, zeros: list[str | None], place: str) -> list[str | None]:
    if not line.startswith("{"):
        row = [_unquoted(cell) for cell in _split(line)]
        if len(row) != len(zeros):
            raise FoldwiseError(f"{place} has {counted(len(row), 'cell')} for {len(zeros)} attributes.")
        return row
    row = zeros.copy()
    for entry in filter(None, _split(line.strip("{} "))):
        position, *value = entry.split(maxsplit=1)
        if not (value and position.isdecimal() and int(position) < len(row)):
            raise FoldwiseError(f"{place} has {entry!r} where an attribute's number and value belong.")
        row[int(position)] = _unquoted(value[0])
    return row
