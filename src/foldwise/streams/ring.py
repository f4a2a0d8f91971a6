"""The latest rows of a sequence, in fixed memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats


@stored
@dataclass(eq=False)
class Ring:
    """`count` is the number of rows ever added."""

    cells: Floats
    count: int = 0

    @classmethod
    def of(cls, *shape: int) -> Self:
        return cls(np.zeros(shape))

    def __len__(self) -> int:
        return min(self.count, len(self.cells))

    def add(self, rows: Floats) -> None:
        self.count += len(rows)
        rows = rows[-len(self.cells) :]
        start = (self.count - len(rows)) % len(self.cells)
        fits = min(len(rows), len(self.cells) - start)
        self.cells[start : start + fits], self.cells[: len(rows) - fits] = rows[:fits], rows[fits:]

    def last(self, rows: int | None = None) -> Floats:
        """A copy of that many, or of all that it holds, oldest first."""
        rows, end = len(self) if rows is None else min(rows, len(self)), self.count % len(self.cells)
        return np.concatenate(
            [self.cells[len(self.cells) + end - rows :], self.cells[max(end - rows, 0) : end]]
        )
