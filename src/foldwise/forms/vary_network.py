"""A network's answer to a variation: a low-rank update of the first layer, then BLAS on small blocks."""

import math

import numpy as np
from numba import int64

from foldwise.arrays import Floats
from foldwise.forms.linear import Linear
from foldwise.forms.network import ACTIVATIONS, Network, logistic
from foldwise.forms.variation import Variation
from foldwise.kernels import filled, given, kernel

_BLOCK_CELLS = 2**16
_RELU, _SILU, _TANH, _LOGISTIC = range(1, 5)


def vary_network(network: Network, X: Floats, variation: Variation) -> Floats:
    (weights, bias), *hidden = network.layers
    if not hidden:
        return Linear(weights.astype(np.float64), bias.astype(np.float64)).vary(X, variation)
    last_weights, last_bias = hidden.pop()
    real, activation = network.parameters.dtype, ACTIVATIONS.index(network.activation)
    activate, rows, widest = _ACTIVATE[real], len(X), int(network.sizes[1:].max())
    step = max(1, _BLOCK_CELLS // (rows * widest))
    sums, units = np.empty((2, step * rows * widest), real)
    out = np.empty((variation.starts[-1], rows, network.outputs), real)

    def finish(rest: Floats, added: Floats, answer: Floats) -> None:
        count = len(added) * rows
        old: Floats = units[: count * len(bias)].reshape(count, -1)
        activate.run(rest, added, activation, old)
        for layer, shift in hidden:
            new = np.matmul(old, layer, out=sums[: count * len(shift)].reshape(count, -1))
            old = units[: new.size].reshape(new.shape)
            activate.run(new, shift[None, None], activation, old)
        np.matmul(old, last_weights, out=answer.reshape(count, -1))

    # The first layer's sums stay in float64, so that taking a group's terms out again loses nothing.
    whole = X @ weights.astype(np.float64) + bias
    for inputs, values, place in variation.each():
        terms, values, answer = weights[inputs], values.astype(real, order="C"), out[place]
        rest = (whole - np.dot(X[:, inputs], terms)).astype(real)
        for first in range(0, len(values), step):
            some = values[first : first + step]
            added = np.dot(some.reshape(some.shape[0] * some.shape[1], len(inputs)), terms)
            finish(rest, added.reshape(*some.shape[:2], len(bias)), answer[first : first + step])
    return out + last_bias.astype(np.float64)


def _activate(rest: Floats, added: Floats, activation: int, out: Floats) -> None:
    """The activation of `rest[row] + added[point, row]`, for each point and row. Rows may share `added`."""
    rows, width = rest.shape
    for point in range(len(added)):
        for row in range(rows):
            at, source = point * rows + row, row if added.shape[1] > 1 else 0
            if activation == _SILU:
                for j in range(width):
                    total = rest[row, j] + added[point, source, j]
                    out[at, j] = total * logistic(total)
                continue
            for j in range(width):
                out[at, j] = rest[row, j] + added[point, source, j]
            if activation == _RELU:
                for j in range(width):
                    out[at, j] = out[at, j] if out[at, j] > 0 else 0
            elif activation == _TANH:
                for j in range(width):
                    out[at, j] = math.tanh(out[at, j])
            elif activation == _LOGISTIC:
                for j in range(width):
                    out[at, j] = 1 / (1 + math.exp(-out[at, j]))


_ACTIVATE = {
    np.dtype(real): kernel(given(real, 2), given(real, 3), int64, filled(real, 2), ahead=real == "f4")(
        _activate
    )
    for real in ("f4", "f8")
}
