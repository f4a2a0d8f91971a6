"""One way in for every stream: a file, a pipe, a table, or an iterator of rows or of tables."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.arrays import Ints
from foldwise.data.cells import to_arrow
from foldwise.data.formats.files import check_path, encoding_of, failures_of, packer_of
from foldwise.data.formats.records import flattened
from foldwise.data.memory import from_memory, is_column
from foldwise.data.options import Reading
from foldwise.data.reading import open_chunks, open_table
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError
from foldwise.streams.lines import file_blocks, pipe_blocks, whole_lines
from foldwise.streams.parsing import Batch, is_line_by_line, parsed

#: The first rows are learned from but not scored. They also tell one stream from another.
OPENING_ROWS = 32
MOST_BATCH_ROWS = 20_000
_GATHER_ROWS, _GATHER_SECONDS = 4096, 0.2


class Feed:
    """A stream's batches, with a look ahead. After `stop`, it reads no more and gives what it holds."""

    def __init__(self, source: Any, reading: Reading, stop: Callable[[], bool]) -> None:
        self.in_memory = not isinstance(source, str | os.PathLike)
        self.name = (
            "the stream" if self.in_memory else "standard input" if source == "-" else Path(source).name
        )
        self.ended = False
        self._reading, self._stop = reading, stop
        self._held: deque[Batch] = deque()
        self._batches = (
            _numbered(_tables(source, reading, stop), self.name, stop)
            if self.in_memory
            else _of_file(source, self.name, reading, stop)
        )

    def close(self) -> None:
        self._batches.close()

    def take(self, most: int = MOST_BATCH_ROWS) -> Batch | None:
        """The next rows. None after a short wait for them, and at the end."""
        if not self._held:
            self._read()
        if self._held and len(self._held[0].table) > most:
            first, self._held[0] = self._held[0].split(most)
            return first
        return self._held.popleft() if self._held else None

    @property
    def exhausted(self) -> bool:
        return self.ended and not self._held

    def peek(self, most: int, least: int | None = None, seconds: float = 0.0) -> list[Table]:
        """The next `most` rows, left in place: or just `least`, once `seconds` have passed."""
        deadline = time.monotonic() + seconds
        while not self.ended and (held := sum(len(batch.table) for batch in self._held)) < most:
            if least is not None and held >= least and time.monotonic() > deadline:
                break
            self._read()
        tables = []
        for batch in self._held:
            if most > 0 and len(batch.table):
                tables.append((batch.split(most)[0] if len(batch.table) > most else batch).table)
                most -= len(batch.table)
        return tables

    def _read(self) -> None:
        try:
            batch = next(self._batches)
        except StopIteration:
            self.ended = True
        except KeyboardInterrupt:  # a second Ctrl-C is the only way out of an iterator that waits
            if not self._stop():
                raise
            self.ended = True
        else:
            if batch and (len(batch.table) or batch.bad):
                self._held.append(replace(batch, table=replace(batch.table, reading=self._reading)))


def joined(tables: list[Table]) -> Table:
    """A few small tables as one. Their columns may differ, as records' do."""
    if len(tables) == 1:
        return tables[0]

    def cells(table: Table, name: str) -> list[Any]:
        found = table.columns.get(name, [None] * len(table))
        return found if isinstance(found, list) else found.to_pylist()

    names = dict.fromkeys(chain(*(table.columns for table in tables)))
    return replace(
        tables[0],
        columns={name: [cell for table in tables for cell in cells(table, name)] for name in names},
        size=sum(map(len, tables)),
        lines=np.concatenate([table.lines for table in tables]),
        hidden=frozenset.intersection(*(table.hidden for table in tables)),
        shown={},
    )


def _of_file(
    source: Any, name: str, reading: Reading, stop: Callable[[], bool]
) -> Generator[Batch | None, None, None]:
    path = Path(source).expanduser()
    if source != "-":
        check_path(path, source)
    with failures_of(name), ExitStack() as stack:
        file = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
        if source == "-" or not path.is_file():
            blocks, encoding = pipe_blocks(file, stop), "utf-8"
        else:
            packer = packer_of(file.read(16))
            file = stack.enter_context(packer.open(path)) if packer else file
            file.seek(0)
            encoding = encoding_of(file) or "utf-8"
            file.seek(0)
            start = file.read(2**16)
            if encoding.lower().startswith(("utf-16", "utf-32")):
                start = start.decode(encoding, "ignore").encode()
            if not is_line_by_line(start.removeprefix(b"\xef\xbb\xbf")):
                yield from _numbered(open_chunks(path, reading), name, stop)
                return
            file.seek(0)
            blocks = file_blocks(file, stop)
        yield from parsed(whole_lines(blocks, encoding, stop), name, OPENING_ROWS + 1)


def _tables(source: Any, reading: Reading, stop: Callable[[], bool]) -> Iterator[Table]:
    """The first item of an iterator shows whether it gives rows or tables."""
    several = isinstance(source, list | tuple) and any(hasattr(each, "columns") for each in source[:1])
    items = iter(source if isinstance(source, Iterator) or several else [open_table(source)])
    for first in islice(items, 1):
        are_rows = isinstance(first, Mapping) and not all(map(is_column, first.values()))
        for piece in _gathered(chain([first], items), stop) if are_rows else chain([first], items):
            yield from [piece] if are_rows else open_chunks(piece, reading)


def _gathered(rows: Iterable[Any], stop: Callable[[], bool]) -> Iterator[Table]:
    """Quick rows go on together, and a slow one goes on at once."""
    held, clock = [], time.monotonic
    due = clock() + _GATHER_SECONDS
    try:
        for row in rows:
            if type(row) is not dict and not isinstance(row, Mapping):
                raise FoldwiseError(f"the stream began with dicts, and then gave a {type(row).__name__}.")
            held.append(dict(row))  # the caller may fill the same dict again
            if len(held) >= _GATHER_ROWS or clock() > due or stop():
                full, held = held, []
                yield _of_rows(full)
                due = clock() + _GATHER_SECONDS
    except (Exception, KeyboardInterrupt):
        if held:  # they cannot be asked for again
            yield _of_rows(held)
        raise
    if held:
        yield _of_rows(held)


def _of_rows(rows: list[dict[Any, Any]]) -> Table:
    """Records become lists of cells, and a nested dict becomes columns as it does in a JSON file."""
    names = list(rows[0])
    if set(map(len, rows)) == {len(names)}:
        with suppress(KeyError):
            columns = {name: list(map(itemgetter(name), rows)) for name in names}
            if not any(dict in set(map(type, cells)) for cells in columns.values()):
                return Table("", {str(name): cells for name, cells in columns.items()}, len(rows))
    return from_memory([flattened({str(name): cell for name, cell in row.items()}, "") for row in rows])


def _numbered(tables: Iterator[Table], name: str, stop: Callable[[], bool]) -> Generator[Batch, None, None]:
    done = 0
    for table in tables:
        lines: Ints = np.arange(done, done + len(table)) + 1
        if table.chosen is not None:
            table = replace(table, columns={each: table.original(each) for each in table.columns})
        if table.lines is not None:
            lines = table.lines if table.chosen is None else table.lines[table.chosen]
        columns = {
            k: cells if isinstance(cells, list) else to_arrow(cells) for k, cells in table.columns.items()
        }
        yield Batch(replace(table, name=name, columns=columns, size=len(table), lines=lines, chosen=None))
        done += len(table)
        if stop():
            return
