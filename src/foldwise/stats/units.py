"""The independent units of a sample: what an interval counts and a bootstrap resamples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Floats, Ints

# Batch means: a block must outlast the correlation between rows, so blocks stay few however long the series.
FEWEST_BLOCKS, MOST_BLOCKS = 6, 10


@dataclass(frozen=True, eq=False)
class Units:
    """Rows, whole groups or consecutive blocks of time. `index` gives each row's unit, from zero."""

    kind: str
    count: int
    index: Ints

    @classmethod
    def of(cls, rows: int, groups: Array | None = None, times: Array | None = None) -> "Units":
        """Groups win over times. Rows that share a time share a block."""
        if groups is not None:
            return cls._labelled("groups", np.asarray(groups))
        if times is not None and rows:
            blocks = int(np.clip(round(rows ** (1 / 3)), FEWEST_BLOCKS, MOST_BLOCKS))
            ordered = np.sort(np.asarray(times))
            starts = ordered[np.arange(1, blocks) * rows // blocks]
            return cls._labelled("blocks of time", np.searchsorted(starts, times, side="right"))
        return cls("rows", rows, np.arange(rows))

    @classmethod
    def _labelled(cls, kind: str, labels: Array) -> "Units":
        distinct, index = np.unique(labels, return_inverse=True)
        return cls(kind, len(distinct), index)

    def take(self, rows: Array) -> "Units":
        """The units of some of the rows."""
        return self._labelled(self.kind, self.index[rows])

    def sums(self, values: Floats) -> Floats:
        """Add up one value for each row, within each unit."""
        return np.bincount(self.index, values, self.count).astype(float, copy=False)

    def resamples(self, draws: int, seed: int) -> Iterator[Ints]:
        """The rows of each bootstrap sample of whole units."""
        random = np.random.default_rng(seed)
        rows = np.arange(len(self.index))
        for _ in range(draws):
            copies = np.bincount(random.integers(self.count, size=self.count), minlength=self.count)
            yield np.repeat(rows, copies[self.index])

    def __repr__(self) -> str:
        return f"Units({self.count:,} {self.kind})"
