"""The network form: dense layers with one activation between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numba import float32, int64, uint64
from numba.extending import register_jitable

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import laid_out, require
from foldwise.forms.variation import Variation
from foldwise.kernels import filled, given, kernel

ACTIVATIONS = ("identity", "relu", "silu", "tanh", "logistic")
_RELU, _SILU, _TANH, _LOGISTIC = range(1, 5)


@stored
@dataclass(frozen=True, eq=False)
class Network:
    """`parameters` holds, for each layer, its biases and then its (inputs, outputs) weights.

    The last layer's weights are stored as (outputs, inputs), since its outputs are too few to fill a vector.
    """

    sizes: Ints
    parameters: Floats
    activation: str

    def __post_init__(self) -> None:
        require(laid_out(self.sizes, "i8") and laid_out(self.parameters, self.parameters.dtype), "arrays")
        require(
            len(self.sizes) > 1 and ((self.sizes > 0) & (self.sizes <= len(self.parameters))).all(), "layers"
        )
        require(len(self.parameters) == sum((a + 1) * b for a, b in pairwise(self.sizes.tolist())), "layers")
        require(self.activation in ACTIVATIONS and self.parameters.dtype in _FORWARD, "activation")

    @classmethod
    def of(cls, weights: Sequence[Floats], biases: Sequence[Floats], activation: str) -> Self:
        """From (inputs, outputs) weight matrices. The network computes in their precision."""
        sizes = np.array([len(weights[0]), *map(len, biases)], np.int64)
        layers = zip(biases, [*weights[:-1], weights[-1].T], strict=True)
        return cls(sizes, np.concatenate([part.ravel() for layer in layers for part in layer]), activation)

    @property
    def inputs(self) -> int:
        return int(self.sizes[0])

    @property
    def outputs(self) -> int:
        return int(self.sizes[-1])

    @property
    def cost(self) -> float:
        return len(self.parameters) / 12

    def predict(self, X: Floats) -> Floats:
        require(X.shape[1] == self.sizes[0], "width of input")
        out = np.empty((len(X), self.sizes[-1]))
        forward = _FORWARD[self.parameters.dtype]
        forward.run(X, self.sizes, self.parameters, ACTIVATIONS.index(self.activation), out)
        return out

    def vary(self, X: Floats, variation: Variation) -> Floats:
        from foldwise.forms.vary_network import vary_network

        return vary_network(self, X, variation)

    @property
    def layers(self) -> list[tuple[Floats, Floats]]:
        """Each layer's (inputs, outputs) weights and its biases."""
        layers, at = [], 0
        for inputs, width in pairwise(self.sizes.tolist()):
            bias, at = self.parameters[at : at + width], at + width
            weights, at = self.parameters[at : at + inputs * width], at + inputs * width
            last = at == len(self.parameters)
            layers.append(
                (weights.reshape(width, inputs).T if last else weights.reshape(inputs, width), bias)
            )
        return layers


@register_jitable(error_model="numpy", fastmath={"contract"})
def logistic(x: Any) -> Any:
    """1 / (1 + exp(-x)) to about 1e-6, with exp as a short series to the 32nd power, which vectorises."""
    z = min(max(float32(x), float32(-20)), float32(20)) * float32(-1 / 32)
    e = float32(1 / 24) + z * (float32(1 / 120) + z * float32(1 / 720))
    e = float32(1) + z * (float32(1) + z * (float32(1 / 2) + z * (float32(1 / 6) + z * e)))
    for _ in range(5):
        e *= e
    return float32(1) / (float32(1) + e)


def _forward(X: Floats, sizes: Ints, parameters: Floats, activation: int, out: Floats) -> None:
    """Unlike BLAS, this adds in one fixed order, so a row's result is the same in a batch of any size."""
    real, one, two, three = parameters.dtype.type, uint64(1), uint64(2), uint64(3)
    widest = 0
    for size in sizes:
        widest = max(widest, size)
    old, new = np.empty((4, widest), parameters.dtype), np.empty((4, widest), parameters.dtype)
    for first in range(0, len(X), 4):
        rows = min(4, len(X) - first)
        for row in range(rows):
            for i in range(X.shape[1]):
                old[row, i] = X[first + row, i]
        at = uint64(0)
        for layer in range(len(sizes) - 2):
            inputs, width = uint64(sizes[layer]), uint64(sizes[layer + 1])
            for row in range(rows):
                for j in range(width):
                    new[row, j] = parameters[at + j]
            at += width
            # Four inputs at a time quarter the traffic to the sums, and four rows share each cached weight.
            whole = inputs - inputs % uint64(4)
            for i in range(uint64(0), whole, uint64(4)):
                w0 = at + i * width
                w1, w2, w3 = w0 + width, w0 + two * width, w0 + three * width
                for row in range(rows):
                    a, b, c, d = old[row, i], old[row, i + one], old[row, i + two], old[row, i + three]
                    for j in range(width):
                        total = new[row, j] + a * parameters[w0 + j] + b * parameters[w1 + j]
                        new[row, j] = total + c * parameters[w2 + j] + d * parameters[w3 + j]
            for i in range(whole, inputs):
                for row in range(rows):
                    a = old[row, i]
                    for j in range(width):
                        new[row, j] += a * parameters[at + i * width + j]
            at += inputs * width
            for row in range(rows):
                if activation == _SILU:
                    for j in range(width):
                        new[row, j] *= logistic(new[row, j])
                elif activation == _RELU:
                    for j in range(width):
                        new[row, j] = max(new[row, j], real(0))
                elif activation == _TANH:
                    for j in range(width):
                        new[row, j] = math.tanh(new[row, j])
                elif activation == _LOGISTIC:
                    for j in range(width):
                        new[row, j] = 1 / (1 + math.exp(-new[row, j]))
            old, new = new, old
        inputs, width = uint64(sizes[-2]), uint64(sizes[-1])
        whole = inputs - inputs % uint64(4)
        for row in range(rows):
            for j in range(width):
                w0 = at + width + j * inputs
                a, b, c, d = parameters[at + j], real(0), real(0), real(0)
                for i in range(uint64(0), whole, uint64(4)):
                    a += old[row, i] * parameters[w0 + i]
                    b += old[row, i + one] * parameters[w0 + i + one]
                    c += old[row, i + two] * parameters[w0 + i + two]
                    d += old[row, i + three] * parameters[w0 + i + three]
                for i in range(whole, inputs):
                    a += old[row, i] * parameters[w0 + i]
                out[first + row, j] = (a + b) + (c + d)


_FORWARD = {
    np.dtype(real): kernel(
        given("f8", 2), given("i8"), given(real), int64, filled("f8", 2), ahead=real == "f4"
    )(_forward)
    for real in ("f4", "f8")
}
