"""A model's memory of its training rows, so that it is never scored on what it has learned by heart."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.data.hashing import row_hashes
from foldwise.data.threads import each

_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Predictions fit for scoring. A `recognised` training row is `usable` only if some fold held it out."""

    values: Floats
    decisions: Ints | None
    recognised: Bools
    usable: Bools


@stored
@dataclass(frozen=True, eq=False)
class OutOfFold:
    """The predictions behind the estimate.

    `rows` count from zero in the input, and fold -1 is the test set. `hidden` is the log loss that they hide
    if the folds were stratified.
    """

    rows: Ints
    folds: Ints
    y: Array
    values: Floats
    decisions: Ints | None
    hidden: float = 0.0


@stored
@dataclass(frozen=True, eq=False)
class Seen:
    """Sorted hashes of the training rows, each with its place in `OutOfFold`, or -1.

    `chance` is how often a new row can be expected to equal a training row by coincidence.
    """

    hashes: Ints
    places: Ints
    chance: float

    @classmethod
    def of(cls, X: Floats, y: Array, scored: Ints, copied: bool) -> Self:
        """`scored` gives the row of each out-of-fold prediction.

        `copied` says that equal rows are no accident.
        """
        hashes = _hashes(X, y)
        order = np.argsort(hashes, kind="stable")
        places = np.full(len(y), -1, np.int32)
        places[scored] = np.arange(len(scored))
        hashes = hashes[order]
        same = hashes[1:] == hashes[:-1]
        twins = np.mean(np.append(same, False) | np.append(False, same))
        return cls(hashes, places[order], 0.0 if copied else float(twins))

    def find(self, X: Floats, y: Array) -> tuple[Bools, Ints]:
        """Which rows are training rows, and their out-of-fold places.

        The nth of some equal rows meets the nth.
        """
        hashes = _hashes(X, y)
        order = np.argsort(hashes, kind="stable")
        hashes = hashes[order]
        first, last = (np.searchsorted(self.hashes, hashes, side) for side in ("left", "right"))
        matched, nth = last > first, np.arange(len(hashes)) - np.searchsorted(hashes, hashes)
        luck = self.chance + 3 * math.sqrt(self.chance * (1 - self.chance) / max(len(y), 1))
        if matched.sum() <= luck * len(y) and not np.array_equal(hashes, self.hashes):
            matched[:] = False
        recognised, places = np.zeros(len(y), bool), np.full(len(y), -1)
        recognised[order] = matched
        places[order[matched]] = self.places[(first + nth % np.maximum(last - first, 1))[matched]]
        return recognised, places


def _hashes(X: Floats, y: Array) -> Ints:
    """Of the leading 36 bits of each number, so that a trip through a spreadsheet does not disguise a row."""
    step = max(1, _BLOCK_CELLS // (X.shape[1] + 1))

    def of_block(first: int) -> Ints:
        cells = np.column_stack([X[first : first + step], y[first : first + step]]).astype(
            np.float64, copy=False
        )
        bits = cells.view(np.uint64)
        bits += np.uint64(1 << 15)
        bits &= ~np.uint64(0xFFFF)
        return row_hashes(cells)

    return np.concatenate(each(of_block, range(0, max(len(y), 1), step), len(y)))
