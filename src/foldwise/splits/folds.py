"""The folds of a run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Ints

# Past this many folds their models are too many to average, so they are not kept and the model is refitted.
MOST_AVERAGED = 25


@stored
@dataclass(frozen=True, eq=False)
class Fold:
    """The rows that one model is fitted on, and those it is scored on."""

    train: Ints
    test: Ints
    repeat: int = 0

    @property
    def train_rows(self) -> int:
        """A row that a bootstrap drew twice counts once."""
        return int(np.count_nonzero(np.bincount(self.train)))

    @property
    def test_share(self) -> float:
        """The share of the fold's rows that are held out."""
        return len(self.test) / (len(self.test) + self.train_rows)


@stored
@dataclass(frozen=True, eq=False)
class Folds:
    """Drawn once and shared by every candidate. `sealed` rows are in no fold, and are scored once, last."""

    scheme: str
    description: str
    folds: tuple[Fold, ...]
    sealed: Ints | None = None

    def __len__(self) -> int:
        return len(self.folds)

    @property
    def longest(self) -> int:
        """The most rows that a fold trains on."""
        return max((len(fold.train) for fold in self.folds), default=0)

    @cached_property
    def scored(self) -> Ints:
        """The table's row for each held-out prediction, fold after fold. Rows may repeat or be absent."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def scored_by(self) -> Ints:
        """The fold of each held-out prediction."""
        return np.repeat(np.arange(len(self)), [len(fold.test) for fold in self.folds])
