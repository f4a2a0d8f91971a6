"""A few cheap numbers that describe a table, so that tables like it can be found."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.trials.problem import Problem

NAMES = ("rows", "columns", "outputs", "discrete", "correlated", "linear", "local")
_MOST_ROWS, _MOST_COLUMNS, _NEIGHBOURS = 600, 200, 5


def meta_features(problem: Problem) -> Floats:
    """In the order of `NAMES`: three logs of counts, two shares, and how well two crude models do.

    They are taken from the first fold's training rows. `linear` is the leave-one-out R² of ridge regression,
    and `local` is how much that of the nearest neighbours exceeds it.
    """
    rng, train = np.random.default_rng(problem.seed), problem.folds.folds[0].train
    rows, starts = (
        rng.permutation(train)[:_MOST_ROWS],
        np.array(problem.schema.starts[: len(problem.schema.columns)]),
    )
    X = problem.X[np.ix_(rows, rng.permutation(starts)[:_MOST_COLUMNS])]
    ordered = np.sort(X, axis=0)
    levels = 1 + np.count_nonzero(ordered[1:] > ordered[:-1], axis=0)
    Z = _standardised(np.column_stack([np.searchsorted(*pair) for pair in zip(ordered.T, X.T, strict=True)]))
    y = problem.y[rows]
    y = (
        (y[:, None] == np.unique(y)) * 1.0
        if problem.classes
        else _standardised(y.argsort().argsort()[:, None])
    )
    y -= y.mean(axis=0)

    def explained(residuals: Floats) -> float:
        return max(0.0, 1 - float((residuals**2).sum() / max((y**2).sum(), 1e-12)))

    gram = Z.T @ Z
    weights = np.linalg.solve(gram + (1 + len(gram)) * np.eye(len(gram)), Z.T)
    linear = explained((y - Z @ (weights @ y)) / (1 - np.einsum("rc,cr->r", Z, weights))[:, None])
    distances = (Z**2).sum(axis=1) - 2 * Z @ Z.T
    np.fill_diagonal(distances, np.inf)
    count = min(_NEIGHBOURS, len(Z))
    local = explained(y - y[np.argpartition(distances, count - 1, axis=1)[:, :count]].mean(axis=1))
    np.fill_diagonal(gram, 0)
    sizes = np.log([len(problem.y), len(starts), max(problem.classes - 1, 1)])
    shares = np.mean(levels <= 12), np.abs(gram).max(axis=0).mean() / len(Z)
    return np.array([*sizes, *shares, linear, local - linear])


def _standardised(ranks: Floats) -> Floats:
    return (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
