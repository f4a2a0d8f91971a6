"""Information theory for discrete distributions, in bits unless `base` says otherwise.

A distribution is an array of probabilities or counts. The measures of two variables take either their joint
distribution, with a row for each value of x, or two sequences of labels.
"""

import heapq
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError


def distribution(*labels: Any, weights: Any = None) -> Floats:
    """The shares of the values of some sequences, with an axis for each, in sorted order. Missing is a value.

    >>> distribution(["a", "b", "b", "b"])
    array([0.25, 0.75])
    """
    codes = [_codes(sequence) for sequence in labels]
    if len({len(each) for each in codes}) != 1 or not len(codes[0]):
        raise FoldwiseError("give one or more sequences of labels, all of the same length and not empty.")
    shape = [int(each.max()) + 1 for each in codes]
    return _shares(np.bincount(np.ravel_multi_index(codes, shape), weights, np.prod(shape)).reshape(shape))


def self_information(probability: Any, base: float = 2) -> Any:
    """The surprise of an event, -log p."""
    probability = np.asarray(probability, float)
    if not ((probability >= 0) & (probability <= 1)).all():
        raise FoldwiseError("a probability lies between 0 and 1.")
    with np.errstate(divide="ignore"):
        return 0.0 - np.log(probability) / np.log(base)


def entropy(p: Any, base: float = 2) -> float:
    """The mean surprise under a distribution. For labels, use `entropy(distribution(labels))`.

    >>> entropy([0.5, 0.25, 0.25])
    1.5
    """
    p = _shares(p)
    return _mean_surprise(p, p, base)


def cross_entropy(p: Any, q: Any, base: float = 2) -> float:
    """The mean surprise of one who expects `q` when events follow `p`."""
    return _mean_surprise(_shares(p), _shares(q), base)


def kl_divergence(p: Any, q: Any, base: float = 2) -> float:
    """What expecting `q` costs beyond expecting `p`."""
    p = _shares(p)
    return max(_mean_surprise(p, _shares(q), base) - _mean_surprise(p, p, base), 0.0)


def joint_entropy(x: Any, y: Any = None, base: float = 2) -> float:
    """H(X, Y)."""
    return entropy(_joint(x, y), base)


def conditional_entropy(x: Any, y: Any = None, base: float = 2) -> float:
    """H(Y | X): what is left unknown of y once x is known."""
    joint = _joint(x, y)
    return max(entropy(joint, base) - entropy(joint.sum(axis=1), base), 0.0)


def mutual_information(x: Any, y: Any = None, base: float = 2) -> float:
    """I(X; Y): what either tells of the other."""
    joint = _joint(x, y)
    return kl_divergence(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0)), base)


def information_gain(x: Any, y: Any, threshold: float | None = None, base: float = 2) -> float:
    """What splitting on x takes off the entropy of y: a branch for each value, or two at a `threshold`."""
    return mutual_information(x if threshold is None else np.asarray(x, float) <= threshold, y, base)


def code_lengths(p: Any) -> Ints:
    """The bits for each symbol in an optimal prefix code (Huffman's). One that never occurs gets none.

    >>> code_lengths([0.5, 0.25, 0.125, 0.125])
    array([1, 2, 3, 3])
    """
    p = _shares(p).ravel()
    lengths = np.zeros(len(p), np.int64)
    heap = sorted((p[symbol], [symbol]) for symbol in np.flatnonzero(p))
    while len(heap) > 1:
        (first, some), (second, others) = heapq.heappop(heap), heapq.heappop(heap)
        lengths[some + others] += 1
        heapq.heappush(heap, (first + second, some + others))
    return lengths


def _mean_surprise(p: Floats, q: Floats, base: float) -> float:
    if p.shape != q.shape:
        raise FoldwiseError(f"the two distributions differ in shape: {p.shape} and {q.shape}.")
    logs = np.where(p > 0, q, 1.0)
    with np.errstate(divide="ignore"):
        return float(0.0 - np.vdot(p, np.log(logs, out=logs)) / np.log(base))


def _codes(labels: Any) -> Ints:
    values = np.asarray(labels)
    if values.ndim != 1:
        raise FoldwiseError(f"labels come as one sequence, not as an array of shape {values.shape}.")
    if values.dtype.kind == "i" and len(values) and 0 <= values.min() <= values.max() < len(values):
        return (np.cumsum(np.bincount(values) > 0) - 1)[values]  # counting is quicker than sorting
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    import pandas as pd

    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _shares(counts: Any) -> Floats:
    try:
        counts = np.asarray(counts, float)
    except (TypeError, ValueError):
        raise FoldwiseError(
            "a distribution holds numbers. Count labels first, with distribution()."
        ) from None
    if not ((counts >= 0).all() and 0 < counts.sum() < np.inf):
        raise FoldwiseError("a distribution holds finite numbers from zero up, not all of them zero.")
    return counts / counts.sum()


def _joint(x: Any, y: Any) -> Floats:
    joint = _shares(x) if y is None else distribution(x, y)
    if joint.ndim != 2:
        raise FoldwiseError("give a joint distribution with two axes, or two sequences of labels.")
    return joint
