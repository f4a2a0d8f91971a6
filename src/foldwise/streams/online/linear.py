"""Logistic, softmax or least-squares regression by AdaGrad, one row at a time."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import boolean, float64

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.forms.form import require
from foldwise.forms.linear import Linear
from foldwise.kernels import filled, given, kernel
from foldwise.learners.learner import outputs_for
from foldwise.prepare.preparation import Read
from foldwise.streams.online.learner import NEWCOMER, Online, padded, with_outputs

_RATE_FOR_CLASSES, _RATE_FOR_NUMBERS = 0.2, 0.1
# Old slopes fade, so that the steps never shrink to nothing and a slow drift is followed.
_KEPT = 0.9999
# With more dense features than this, all moving at once, each takes a shorter step.
_FEW_FEATURES = 25


@stored
@dataclass(eq=False)
class OnlineLinear(Online):
    """The first row of `weights` is the bias. `squares` holds each weight's sum of squared slopes."""

    weights: Floats
    squares: Floats
    classes: int
    rate: float

    @classmethod
    def start(cls, features: Array, classes: int, seed: int) -> Self:
        shape, dense = (1 + len(features), outputs_for(classes)), np.sum(features["read"] != Read.EQUALS)
        rate = _RATE_FOR_CLASSES if classes else _RATE_FOR_NUMBERS
        return cls(np.zeros(shape), np.ones(shape), classes, rate / math.sqrt(max(1, dense / _FEW_FEATURES)))

    def run(self, X: Floats, y: Array) -> Floats:
        require(self.weights.shape == self.squares.shape and len(self.weights) == 1 + X.shape[1], "weights")
        scores = np.empty((len(X), self.weights.shape[1]))
        _adagrad.run(X, y.astype(np.float64), self.classes > 0, self.rate, self.weights, self.squares, scores)
        return scores

    def form(self) -> Linear:
        return Linear(self.weights[1:].copy(), self.weights[0].copy())

    def grow(self, features: Array, classes: int) -> None:
        self.weights = with_outputs(padded(self.weights, 1 + len(features)), outputs_for(classes))
        self.squares = with_outputs(
            padded(self.squares, 1 + len(features), 1), outputs_for(classes), 1, False
        )
        self.weights[0, self.classes : classes], self.classes = NEWCOMER, classes


@kernel(
    given("f8", 2),
    given("f8"),
    boolean,
    float64,
    filled("f8", 2),
    filled("f8", 2),
    filled("f8", 2),
    ahead=False,
)
def _adagrad(
    X: Floats, y: Floats, classes: bool, rate: float, weights: Floats, squares: Floats, scores: Floats
) -> None:
    outputs = weights.shape[1]
    error = np.empty(outputs)
    for row in range(len(X)):
        top = -np.inf
        for k in range(outputs):
            score = weights[0, k]
            for i in range(X.shape[1]):
                score += X[row, i] * weights[i + 1, k]
            scores[row, k], top = score, max(top, score)
        if outputs == 1:
            error[0] = (0.5 + 0.5 * math.tanh(0.5 * top) if classes else top) - y[row]
        else:
            total = 0.0
            for k in range(outputs):
                error[k] = math.exp(max(scores[row, k] - top, -30.0))
                total += error[k]
            for k in range(outputs):
                error[k] = error[k] / total - (k == y[row])
        for i in range(len(weights)):
            x = X[row, i - 1] if i else 1.0
            if x != 0:
                for k in range(outputs):
                    slope = x * error[k]
                    squares[i, k] = _KEPT * squares[i, k] + slope * slope + 1e-9
                    weights[i, k] -= rate * slope / math.sqrt(squares[i, k])
