"""Encodings that learn from the target: the mean for each category, and a score for each word."""

from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.schema import TEXT_BUCKETS
from foldwise.prepare.sample import Sample

_PRIOR_ROWS = 8.0
_WORD_PENALTY = 10.0
_MOST_TEXT_ROWS = 50_000


def category_means(sample: Sample, codes: Ints, size: int) -> tuple[Floats, Floats]:
    """How far each code's mean target lies from the overall mean, shrunk where rows are few."""

    def learn(rows: Ints, targets: Floats) -> Floats:
        seen, weights = codes[rows], sample.weights[rows]
        sums = np.stack([np.bincount(seen, weights * target, size) for target in targets.T], axis=1)
        return sums / (np.bincount(seen, weights, size) + _PRIOR_ROWS)[:, None]

    return _cross_fit(sample, learn, lambda rows, table: table[codes[rows]])


def word_scores(sample: Sample, words: Floats) -> tuple[Floats, Floats]:
    """Ridge regression of the target on which hashed words a cell holds."""
    from scipy.sparse import csr_array
    from sklearn.linear_model import Ridge

    row, slot = np.nonzero(~np.isnan(words))
    bag = csr_array((np.ones(len(row)), (row, words[row, slot].astype(np.int32))), (len(words), TEXT_BUCKETS))

    def learn(rows: Ints, targets: Floats) -> Floats:
        some = slice(None, None, -(-len(rows) // _MOST_TEXT_ROWS))
        ridge = Ridge(_WORD_PENALTY, fit_intercept=False, solver="lsqr", tol=1e-3, max_iter=30)
        ridge.fit(bag[rows[some]], targets[some], sample.weights[rows[some]])
        return ridge.coef_.reshape(-1, TEXT_BUCKETS).T

    return _cross_fit(sample, learn, lambda rows, table: bag[rows] @ table)


def _cross_fit(
    sample: Sample, learn: Callable[[Ints, Floats], Floats], apply: Callable[[Ints, Floats], Floats]
) -> tuple[Floats, Floats]:
    """The table learned from all rows, and each row's values from a table that never saw its target."""

    def table(rows: Ints) -> Floats:
        targets = sample.targets[rows]
        return learn(rows, targets - np.average(targets, axis=0, weights=sample.weights[rows]))

    held_out = np.zeros(sample.targets.shape)
    for fit, check in sample.splits:
        held_out[check] = apply(check, table(fit))
    return table(np.arange(len(sample.y))), held_out
