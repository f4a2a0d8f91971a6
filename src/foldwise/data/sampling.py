"""Keep as many of a table's rows as there is room for, drawn at random while it is read."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import Bools, Floats, Ints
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
        if (kept := self.lots <= highest).all():
            return self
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
        rows, held, highest, sizes = 0, 0, 1.0, np.zeros(1)
        for chunk in chunks:
            count = len(chunk)
            pieces.append(_Piece(chunk, rng.random(count), np.arange(rows, rows + count)).up_to(highest))
            rows, held = rows + count, held + len(pieces[-1].lots)
            sizes = sizes + np.array([*map(_bytes_of, chunk.columns.values())] or [0])
            cells = sizes / max(rows, 1)
            slots = np.where(cells > _PROSE_BYTES, np.minimum(cells / _WORD_BYTES, MAX_WORDS), 1)
            if held > SLACK * (most := self._most(cells.sum(), slots.sum())):
                held, highest = most, _thin(pieces, most)
        if held > most:
            _thin(pieces, most)
        table = concatenated([piece.table for piece in pieces])
        return self._noted(table, np.concatenate([piece.places for piece in pieces]), rows)

    def of_table(self, table: Table) -> Table:
        """For one that is in memory already, whose own cells are not counted."""
        if len(table) <= (most := self._most(0, len(table.columns))):
            return table
        lots = np.random.default_rng(self.seed).random(len(table))
        places = np.sort(np.argpartition(lots, most)[:most])
        return self._noted(table.take(places), places, len(table))

    def _most(self, as_read: float, slots: float) -> int:
        return max(self.room.most_rows(as_read, slots) // self.copies, 1)

    def _noted(self, table: Table, places: Ints, rows: int) -> Table:
        if len(table) == rows:
            return table
        finding = Finding(
            "sampled",
            (),
            f"{table.name[:1].upper() + table.name[1:] if table.lines is None else table.name} has {rows:,} "
            f"rows, too many for {self.room} of memory. A random {len(table):,} of them are used.",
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
    mask = pa.array(kept)
    columns = {
        name: list(compress(cells, kept)) if isinstance(cells, list) else cells.filter(mask)
        for name, cells in table.columns.items()
    }
    lines = None if table.lines is None else table.lines[kept]
    return replace(table, columns=columns, size=int(kept.sum()), lines=lines)


def _bytes_of(cells: Any) -> float:
    if not isinstance(cells, list):
        return cells.nbytes
    some = cells[:: 1 + len(cells) // 100]
    return len(cells) * (8 + sum(map(sys.getsizeof, some)) / max(len(some), 1))
