"""Keep as many of a table's rows as there is room for, drawn at random while it is read."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.cells import is_text
from foldwise.data.findings import Finding
from foldwise.data.room import SLACK, Room
from foldwise.data.table import Table, concatenated
from foldwise.data.words import MAX_WORDS

# Cells of more bytes than this may be prose, which takes a slot of the matrix for each word.
_PROSE_BYTES, _WORD_BYTES = 40, 4


@dataclass(frozen=True, eq=False)
class _Piece:
    """Some rows, with the lot that each drew and its place in the source."""

    table: Table
    lots: Floats
    places: Ints

    def up_to(self, highest: float) -> "_Piece":
        kept = self.lots <= highest
        return _Piece(_filtered(self.table, kept), self.lots[kept], self.places[kept])


@dataclass(frozen=True)
class Sampler:
    """Each row draws a lot, and the lowest stay. So a smaller sample lies within a larger one.

    The room must hold `copies` of the rows that are kept.
    """

    room: Room
    seed: int = 0
    copies: int = 1

    def of_chunks(self, chunks: Iterable[Table]) -> Table:
        rng, pieces = np.random.default_rng(self.seed), list[_Piece]()
        rows, drawn, held, highest, sizes = 0, 0, 0, 1.0, np.zeros(1)
        for chunk in chunks:
            piece = _Piece(chunk, rng.random(len(chunk)), np.arange(rows, rows + len(chunk)))
            # A file of one chunk is left as it is.
            if len(pieces) == 1:
                pieces[0] = pieces[0].up_to(highest)
            pieces.append(piece := piece.up_to(highest) if pieces else piece)
            rows, drawn, held = rows + len(chunk), drawn + len(piece.lots), held + len(piece.lots)
            sizes = sizes + np.array([*map(_bytes_of, piece.table.columns.values())] or [0])
            if held > SLACK * (most := self._most(sizes / max(drawn, 1))):
                held, highest = most, _thin(pieces, most)
        if held > most:
            _thin(pieces, most)
        table = concatenated([piece.table for piece in pieces])
        if len(table) == rows:
            return table
        return self._noted(table, np.concatenate([piece.places for piece in pieces]), rows)

    def of_table(self, table: Table) -> Table:
        """For one that is in memory already, whose own cells are not counted."""
        if len(table) <= (most := self._most(np.zeros(len(table.columns)))):
            return table
        lots = np.random.default_rng(self.seed).random(len(table))
        places = np.sort(np.argpartition(lots, most)[:most])
        return self._noted(table.take(places), places, len(table))

    def _most(self, cells: Floats) -> int:
        """For columns whose cells take so many bytes as they are read."""
        slots = np.where(cells > _PROSE_BYTES, np.minimum(cells / _WORD_BYTES, MAX_WORDS), 1)
        return max(self.room.most_rows(cells.sum(), slots.sum()) // self.copies, 1)

    def _noted(self, table: Table, places: Ints, rows: int) -> Table:
        finding = Finding(
            "sampled",
            (),
            f"The {rows:,} rows of {table.name} are too many for {self.room} of memory. "
            f"A random {len(table):,} of them are used.",
            {"rows": rows, "kept": len(table), "memory": self.room.cap},
            "To use more, give a larger --memory.",
        )
        return replace(table, places=places, findings=(finding, *table.findings))


def _thin(pieces: list[_Piece], most: int) -> float:
    """One piece at a time, so that no second copy is held. Gives the highest lot that stays."""
    highest = float(np.partition(np.concatenate([piece.lots for piece in pieces]), most - 1)[most - 1])
    for at in range(len(pieces)):
        pieces[at] = pieces[at].up_to(highest)
    pa.default_memory_pool().release_unused()
    return highest


def _filtered(table: Table, kept: Bools) -> Table:
    """Each column in one piece, and text with offsets of half the size."""
    mask = None if kept.all() else pa.array(kept)

    def of_column(cells: Any) -> Any:
        if isinstance(cells, list):
            return list(compress(cells, kept))
        cells = cells if mask is None else cells.filter(mask)
        # The parser's small pieces share pages, so that letting go of one column would free nothing.
        cells = cells.cast(pa.string()) if is_text(cells) else cells
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells

    columns = {name: of_column(cells) for name, cells in table.columns.items()}
    lines = None if table.lines is None else table.lines[kept]
    return replace(table, columns=columns, size=int(kept.sum()), lines=lines)


def _bytes_of(cells: Any) -> float:
    if not isinstance(cells, list):
        return cells.nbytes
    some = cells[:: 1 + len(cells) // 100]
    return len(cells) * (8 + sum(map(sys.getsizeof, some)) / max(len(some), 1))
