"""A table whose cells are still as the source gave them."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import Array, Ints
from foldwise.data.cells import TEXT, is_text, offsets_of, simplified, spread, to_arrow
from foldwise.data.findings import Finding
from foldwise.data.limits import CHUNK_ROWS, MAX_CELL_BYTES
from foldwise.data.options import AS_FOUND, Reading
from foldwise.errors import FoldwiseError, suggest

_NO_CELLS = pa.nulls(0, TEXT)


@dataclass(frozen=True)
class _Spent:
    """What is left of a column that was let go."""

    glimpse: pa.Array


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns, each brought into Arrow only when it is asked for."""

    name: str
    columns: dict[str, Any]
    size: int
    reading: Reading = AS_FOUND
    #: What separated the cells, where the source was text and so gave them no types.
    delimiter: str | None = None
    #: Where each row stands in its file. None for a table that was never a file.
    lines: Ints | None = None
    line_word: str = "row"
    #: Unnamed index and empty columns: they can be asked for, but are not listed.
    hidden: frozenset[str] = frozenset()
    findings: tuple[Finding, ...] = ()
    chosen: Ints | None = None
    #: Where each row stood in the source, if these are a sample.
    places: Ints | None = None
    #: Nobody else holds it, so a task may let go of each feature's cells once it has read them.
    disposable: bool = False
    #: What the columns, taken together, show about dates and decimal marks. Filled on demand.
    shown: dict[str, frozenset[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.size if self.chosen is None else len(self.chosen)

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {len(self)} rows, {len(self.names)} columns)"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.hidden)

    def find(self, name: str) -> str:
        """The table's own spelling of a name, whatever its letter case, padding and underscores."""
        return name if name in self.columns else self.find_all([str(name)])[0]

    def find_all(self, names: Sequence[str]) -> list[str]:
        return match_names(names, self.columns, self.name)

    def has(self, name: str) -> bool:
        return name in self.columns or folded(name) in map(folded, self.columns)

    def take(self, rows: Array | Sequence[int]) -> "Table":
        """Some of the rows, by position or by mask. No cell is copied until its column is used."""
        before = np.arange(self.size) if self.chosen is None else self.chosen
        return replace(self, chosen=before[np.asarray(rows) if len(rows) else []])

    def original(self, name: str) -> pa.Array:
        """A column as the source had it: 007 and 1e5 in a text file are still that text."""
        return self._chosen_of(self.columns[self.find(name)])

    def _chosen_of(self, column: Any) -> pa.Array:
        array = to_arrow(column)
        return array if self.chosen is None else array.take(self.chosen)

    def glimpse(self, name: str) -> pa.Array:
        """Some filled cells of a column of text, and none of any other column."""
        if isinstance(column := self.columns[name], _Spent):
            return column.glimpse
        cells = self._chosen_of(column)
        return spread(cells).cast(TEXT) if pa.types.is_string(cells.type) or is_text(cells) else _NO_CELLS

    def let_go(self, name: str) -> None:
        """Free a column's cells. Only its name and a glimpse remain."""
        self.columns[name] = _Spent(self.glimpse(name))
        if self.size > CHUNK_ROWS:
            pa.default_memory_pool().release_unused()

    def cells(self, name: str) -> pa.Array:
        """A column as numbers, booleans, moments or text."""
        array = simplified(self.original(name))
        if is_text(array) and array.nbytes > MAX_CELL_BYTES:
            offsets = offsets_of(array)
            # No cell is longer than the thousand around it.
            suspect = np.diff(offsets[::1000], append=offsets[-1]).max() > MAX_CELL_BYTES
            if suspect and (lengths := np.diff(offsets)).max() > MAX_CELL_BYTES:
                raise FoldwiseError(
                    f"{name!r} has a cell of {lengths.max():,} bytes at {self.place(int(lengths.argmax()))} "
                    f"of {self.name}, and the limit is {MAX_CELL_BYTES:,}. "
                    "Shorten it, or leave the column out with --ignore."
                )
        return array

    def declares_category(self, name: str) -> bool:
        """Whether the source itself calls the column categorical, as pandas, Parquet and ARFF can."""
        column = self.columns[name]
        if isinstance(column, pa.Array | pa.ChunkedArray):
            return bool(pa.types.is_dictionary(column.type))
        kind = type(getattr(column, "dtype", None)).__name__
        return kind in ("CategoricalDtype", "Categorical", "Enum")

    def line(self, row: int) -> int:
        row = row if self.chosen is None else self.chosen[row]
        return int(row + 1 if self.lines is None else self.lines[row])

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.line(row)}"


def concatenated(chunks: Sequence[Table]) -> Table:
    """The chunks of one file as one table. Their columns are all lists, or all Arrow arrays."""
    first = chunks[0]
    if len(chunks) == 1:
        return first
    columns = {}
    for name, cells in first.columns.items():
        parts = [chunk.columns[name] for chunk in chunks]
        if isinstance(cells, list):
            columns[name] = list(chain(*parts))
        else:
            columns[name] = pa.chunked_array(chain(*(getattr(p, "chunks", [p]) for p in parts)), cells.type)
    return replace(
        first,
        columns=columns,
        size=sum(map(len, chunks)),
        lines=np.concatenate([chunk.lines for chunk in chunks if chunk.lines is not None]),
        hidden=frozenset.intersection(*(chunk.hidden for chunk in chunks)),
        findings=tuple(finding for chunk in chunks for finding in chunk.findings),
    )


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_names(wanted: Sequence[str], present: Iterable[str], where: str) -> list[str]:
    """Find each wanted name among those present. A name that is there exactly serves no other."""
    known, asked = dict.fromkeys(present), set(wanted)
    if asked <= known.keys():
        return list(wanted)
    spare = [name for name in known if name not in asked]
    alike: dict[str, list[str]] = {}
    for name in spare:
        alike.setdefault(folded(name), []).append(name)
    found, absent = [], []
    for name in wanted:
        choices = [name] if name in known else alike.pop(folded(name), [])
        if len(choices) > 1:
            raise FoldwiseError(
                f"{name!r} could be {choices[0]!r} or {choices[1]!r} in {where}. Spell it exactly."
            )
        found += choices
        absent += [] if choices else [name]
    if absent:
        others = [name for names in alike.values() for name in names]
        named = " or ".join(map(repr, absent[:8])) + (f", nor {len(absent) - 8} more" if absent[8:] else "")
        hint = suggest(absent[0], others) if others else ""
        if not hint or (len(wanted) > 1 and not hint.startswith("Did")):
            hint = f"Add {'them' if absent[1:] else 'it'}, with blank cells if the values are unknown."
        raise FoldwiseError(f"{where} has no column {named}. {hint}")
    return found


def unique_names(headers: Iterable[object]) -> list[str]:
    """Name blank and repeated headers as pandas does, so that a file and its DataFrame agree."""
    names = [str(header) or f"Unnamed: {position}" for position, header in enumerate(headers)]
    taken = set(names)
    if len(taken) == len(names):
        return names
    repeats: dict[str, int] = {}
    for position, name in enumerate(names):
        if name in repeats:
            while names[position] in taken:
                repeats[name] += 1
                names[position] = f"{name}.{repeats[name]}"
            taken.add(names[position])
        repeats.setdefault(name, 0)
    return names
