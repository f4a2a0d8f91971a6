"""Rankings that look at one column at a time, and the order in which columns enter a lasso."""

import math

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.information import distribution, mutual_information
from foldwise.learners.linear import unconverged
from foldwise.selection.evidence import Evidence

_LASSO_STEPS = 60


def pearson(evidence: Evidence) -> Ints:
    """By the largest absolute correlation of a column's features with the target, or with any one class."""
    X, targets = evidence.centred
    lengths = np.outer(np.linalg.norm(X, axis=0), np.linalg.norm(targets, axis=0))
    return evidence.ranked((np.abs(X.T @ targets) / np.maximum(lengths, 1e-12)).max(axis=1))


def information(evidence: Evidence) -> Ints:
    """By mutual information on quantile bins, less what chance gives a table of that size (Miller
    and Madow).
    """
    sample = evidence.sample
    bins = int(np.clip(len(sample.y) ** (1 / 3), 2, 16))
    outcome, rows = sample.y if sample.classes else _binned(sample.y, bins), sample.weights.sum() ** 2
    rows /= sample.weights @ sample.weights

    def merit(values: Floats) -> float:
        joint = distribution(_binned(values, bins), outcome, weights=sample.weights)
        return mutual_information(joint, base=math.e) - (len(joint) - 1) * (joint.shape[1] - 1) / (2 * rows)

    return evidence.ranked(np.array([merit(values) for values in evidence.X.T]))


def _binned(values: Floats, bins: int) -> Ints:
    """A value that fills a quantile is a bin of its own."""
    edges = np.sort(values)[np.arange(1, bins) * len(values) // bins]
    edges, counts = np.unique(edges, return_counts=True)
    heavy = edges[counts > 1]
    return np.searchsorted(edges, values) + np.searchsorted(heavy, values, side="right")


def lasso(evidence: Evidence) -> Ints:
    """By the penalty at which a column first enters the lasso. Classes enter together, as a group lasso."""
    from sklearn.linear_model import lasso_path

    X, targets = evidence.centred
    X = np.asfortranarray(X / np.maximum(X.std(axis=0), 1e-12))
    with unconverged():
        _, path, _ = lasso_path(X, np.squeeze(targets), alphas=_LASSO_STEPS, eps=5e-3, max_iter=50, tol=1e-3)
    sizes = np.abs(path).reshape(-1, *path.shape[-2:]).sum(axis=0)
    entered = (sizes > 0).argmax(axis=1)
    first_size = sizes[np.arange(len(sizes)), entered]
    return evidence.ranked(
        np.where(first_size > 0, _LASSO_STEPS - entered + first_size / (1 + first_size), 0)
    )
