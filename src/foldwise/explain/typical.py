"""Made-up rows that stand for a table, so that a model can carry a background without carrying its data."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.explain.probe import some_rows

ROWS = 30
_MOST_CELLS, _MOST_ROWS = 2**18, 2000


def typical_rows(X: Floats, rng: np.random.Generator) -> Floats:
    """Each column's evenly spaced quantiles, paired up by a Gaussian copula with the table's correlations."""
    X = X[some_rows(len(X), int(np.clip(_MOST_CELLS // max(X.shape[1], 1), 2 * ROWS, _MOST_ROWS)), rng)]
    order = np.argsort(X, axis=0, kind="stable")
    ordered = np.take_along_axis(X, order, axis=0)
    # A value's rank is that of the first cell that equals it, so the order of the rows plays no part.
    fresh = np.vstack(
        [np.ones((1, X.shape[1]), bool), np.diff(np.nan_to_num(ordered, nan=1e300), axis=0) != 0]
    )
    ranks = np.empty(X.shape)
    np.put_along_axis(ranks, order, np.maximum.accumulate(fresh * np.arange(len(X))[:, None]), axis=0)
    # Random sums of all the rows are normal, and have the rows' correlations.
    normal = np.einsum("kr,rc->kc", rng.normal(size=(ROWS, len(X))), ranks - ranks.mean(axis=0))
    quantiles = ordered[((np.arange(ROWS) + 0.5) * len(X) / ROWS).astype(np.intp)]
    return np.ascontiguousarray(np.take_along_axis(quantiles, normal.argsort(axis=0).argsort(axis=0), axis=0))
