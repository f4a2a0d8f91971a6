"""What rows with the same features show of the error that no model can avoid."""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.hashing import row_hashes

# Repeats among fewer of the rows than this would not speak for the table.
_LEAST_SHARE = 0.9


def cells_of(X: Floats) -> Ints:
    """The same code for rows with the same features."""
    return np.unique(row_hashes(X), return_inverse=True)[1]


def cell_means(cells: Ints, outcomes: Floats, weights: Floats | None = None) -> Floats:
    """Each row's cell's mean of `outcomes`, which has columns. No model could fit these very rows better."""
    weights = np.ones(len(cells)) if weights is None else weights
    sums = np.stack([np.bincount(cells, weights * column) for column in outcomes.T], axis=1)
    return sums[cells] / np.bincount(cells, weights)[cells, None]


def pure_error(cells: Ints, units: Ints, outcomes: Floats) -> Floats | None:
    """Each row's unbiased term of the variance within cells, or None if too few rows have a like one.

    Rows of one group, or copies of one row, agree for other reasons than their features. So one of them
    stands for all that share its cell.
    """
    _, firsts, stands_for = np.unique(
        cells * (units.max() + 1) + units, return_index=True, return_inverse=True
    )
    counts = np.bincount(cells[firsts])[cells[firsts]]
    repeated = (counts > 1)[stands_for]
    if repeated.mean() < _LEAST_SHARE:
        return None
    squares = np.square(outcomes[firsts] - cell_means(cells[firsts], outcomes[firsts])).sum(axis=1)
    terms = (squares * counts / np.maximum(counts - 1, 1))[stands_for]
    return np.where(repeated, terms, terms[repeated].mean())
