"""The losses that learners train on and the blend minimises, and the link from scores to probabilities.

Scores have shape (..., rows, 1) for two classes, where they are the log-odds of class 1. For more
classes they have shape (..., rows, classes) and are log-probabilities up to a constant.
"""

from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints

# The largest round log-odds whose probability float64 still tells from one.
SUREST = 34.0
_AGAINST = np.array([1.0, -1.0])


@stored
@dataclass(frozen=True)
class InnerLoss:
    """One of log, squared, absolute, huber and pinball. `parameter` is Huber's delta or the quantile."""

    name: str
    parameter: float = 0.0

    def rows(self, y: Array, values: Floats) -> Floats:
        """The loss of each row, for any leading axes of `values`. The log loss takes raw scores."""
        if self.name == "log":
            return log_loss_rows(y, values)
        residual = y - values
        if self.name == "squared":
            return np.square(residual, out=residual)
        if self.name == "pinball":
            over = np.minimum(residual, 0)
            residual *= self.parameter
            return np.subtract(residual, over, out=residual)
        size = np.abs(residual, out=residual)
        if self.name == "absolute":
            return size
        capped = np.minimum(size, self.parameter)
        return capped * (size - capped / 2)

    def best_constant(self, y: Array, weights: Floats | None = None) -> float:
        """The one number with the least regression loss: the mean, a quantile or Huber's location."""
        y = np.asarray(y, dtype=np.float64)
        weights = np.ones(len(y)) if weights is None else weights
        if self.name == "squared":
            return float(np.average(y, weights=weights))
        if self.name == "huber":
            return _huber_location(y, weights, self.parameter)
        quantile = self.parameter if self.name == "pinball" else 0.5
        return float(np.quantile(y, quantile, weights=weights, method="inverted_cdf"))


def _huber_location(y: Floats, weights: Floats, delta: float) -> float:
    """Bisect on the loss's slope, which only falls as the constant rises."""
    low, high = float(y.min()), float(y.max())
    for _ in range(60):
        middle = (low + high) / 2
        if weights @ np.clip(y - middle, -delta, delta) > 0:
            low = middle
        else:
            high = middle
    return high


def probabilities(scores: Floats) -> Floats:
    """Float64 probabilities of shape (..., rows, classes), none of them exactly zero or one."""
    if scores.shape[-1] == 1:
        odds = scores * _AGAINST
        np.exp(np.minimum(np.maximum(odds, -SUREST, out=odds), SUREST, out=odds), out=odds)
        odds += 1
        return np.reciprocal(odds, out=odds)
    shifted = np.subtract(scores, np.maximum.reduce(scores, axis=-1, keepdims=True), dtype=np.float64)
    np.exp(np.maximum(shifted, -SUREST, out=shifted), out=shifted)
    shifted /= np.add.reduce(shifted, axis=-1, keepdims=True)
    return shifted


def log_loss_rows(y: Ints, scores: Floats) -> Floats:
    """The log loss of each row, of shape (..., rows), in the precision of the scores."""
    if scores.shape[-1] == 1:
        wrong = scores[..., 0] * (1 - 2 * y.astype(scores.dtype))
        return np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong)))
    # NumPy reduces a short last axis slowly, so the classes go first.
    by_class = np.array(np.moveaxis(scores, -1, 0), order="C")
    top = by_class.max(axis=0)
    by_class -= top
    total = np.exp(by_class, out=by_class).sum(axis=0)
    return np.log(total) + (top - scores[..., np.arange(len(y)), y.astype(np.intp, copy=False)])
