"""A large matrix on disk, so that each worker holds only the rows that it trains on."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foldwise.archive import PARTIAL
from foldwise.arrays import Floats, Ints

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class RowFile:
    """It answers `X[rows]` and `X.shape`, which is all that a worker asks of a problem's matrix."""

    path: Path
    shape: tuple[int, ...]

    def __getitem__(self, rows: Ints) -> Floats:
        taken = np.empty((len(rows), self.shape[1]))
        for first in range(0, len(rows), _BLOCK_ROWS):
            # Mapped anew each time, since pages count as a process's own for as long as they are mapped.
            block = slice(first, first + _BLOCK_ROWS)
            taken[block] = np.memmap(self.path, np.float64, "r", shape=self.shape)[rows[block]]
        return taken


@contextmanager
def row_file(X: Floats, folder: Path) -> Iterator[RowFile]:
    """It is named as a draft, so that the next run in the folder clears away one that a kill left."""
    path = folder.resolve() / f".rows.{uuid.uuid4().hex[:8]}{PARTIAL}"
    try:
        with path.open("wb") as file:
            file.write(X.data)
        yield RowFile(path, X.shape)
    finally:
        path.unlink(missing_ok=True)
