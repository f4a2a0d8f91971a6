"""A look at a task's columns that costs the same however long the table is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.audit.names import head_word
from foldwise.data.hashing import row_hashes
from foldwise.data.schema import Column
from foldwise.data.task import Task
from foldwise.data.threads import each

MOST_ROWS = 20_000
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Feature:
    """One column: all of it, and its cells in the sampled rows."""

    column: Column
    whole: Floats
    values: Floats

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> str:
        return self.column.kind

    def is_named(self, words: frozenset[str]) -> bool:
        return head_word(self.name) in words

    def is_whole(self) -> bool:
        present = self.values[~np.isnan(self.values)]
        return self.kind == "number" and bool(present.size) and bool((present == np.round(present)).all())


@dataclass(frozen=True)
class Sample:
    """Random rows, kept in the order of the file."""

    task: Task
    rows: Ints
    y: Array
    features: tuple[Feature, ...]

    @classmethod
    def of(cls, task: Task, seed: int) -> "Sample":
        size = min(len(task), MOST_ROWS, max(1000, MOST_CELLS // max(1, task.schema.width)))
        rows = np.sort(np.random.default_rng(seed).choice(len(task), size, replace=False))
        pairs = zip(task.schema.columns, task.by_column, strict=True)
        return cls(task, rows, task.y[rows], tuple(Feature(c, whole, whole[rows]) for c, whole in pairs))

    @property
    def is_full(self) -> bool:
        """Whether fewer columns would allow it no more rows."""
        return len(self.rows) == min(len(self.task), MOST_ROWS)

    @cached_property
    def repeats(self) -> int:
        """How many rows of the whole task have the same features as an earlier row."""
        # A few varied columns usually tell every row apart, which spares hashing the rest.
        varied = sorted(
            self.scalars(), key=lambda feature: -len(np.unique(feature.values[:: 1 + len(self.rows) // 2000]))
        )[:4]
        parts = each(lambda at: row_hashes(varied[at].whole, at), range(len(varied)), len(self.task))
        hashes = sum(parts, np.zeros(len(self.task), np.uint64))
        return surplus(self.task.hashes) if self.features and surplus(hashes) else 0

    def scalars(self) -> Iterator[Feature]:
        """The columns that are not free text."""
        return (feature for feature in self.features if feature.kind != "text")


def surplus(values: Array) -> int:
    """How many values repeat an earlier one."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def codes_of(values: Array) -> Ints:
    """Codes from 0 in sorted order, with missing as one more value."""
    return np.unique(values, return_inverse=True)[1]


def ranks_of(values: Array) -> Floats:
    """Ranks from 0 to 1, with ties sharing the middle of theirs."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes] / len(values)


def resemblance(task: Task, y: Array, left: Ints, right: Ints) -> float:
    """How alike the targets of paired rows are: 0 for strangers and 1 for twins.

    This is Cohen's kappa for classes, and the intraclass correlation of ranks for numbers.
    """
    if task.target.classes:
        apart, by_chance = np.mean(y[left] != y[right]), 1 - np.sum((np.bincount(y) / len(y)) ** 2)
    else:
        ranks = ranks_of(y)
        apart, by_chance = np.mean((ranks[left] - ranks[right]) ** 2), 2 * ranks.var()
    return float(1 - apart / by_chance) if by_chance > 0 else 0.0
