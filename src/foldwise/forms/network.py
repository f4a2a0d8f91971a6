"""The network form: dense layers with one activation between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numba import float32, int64, uint64
from numba.extending import register_jitable

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import laid_out, require
from foldwise.forms.lanes import loader, repeater, store
from foldwise.forms.variation import Variation
from foldwise.kernels import filled, given, kernel

ACTIVATIONS = ("identity", "relu", "silu", "tanh", "logistic")
_RELU, _SILU, _TANH, _LOGISTIC = range(1, 5)
# From this many rows on, each gets a lane of a vector.
MANY_ROWS, LANES = 12, 32
_load, _repeated = loader(LANES), repeater(LANES)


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
        if len(X) < MANY_ROWS:
            return self._alone.predict(X)
        out, none = np.empty((1, len(X), self.sizes[-1])), np.empty(0, self.parameters.dtype)
        forward = IN_LANES[self.parameters.dtype]
        forward.run(X[None], none, self.sizes, self.parameters, ACTIVATIONS.index(self.activation), out)
        return out[0]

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

    @cached_property
    def _alone(self) -> "Networks":
        spans = np.array([[0, 0, len(self.sizes)]], np.int64)
        return Networks(spans, self.sizes, self.parameters, ACTIVATIONS.index(self.activation), self.outputs)


@dataclass(frozen=True, eq=False)
class Networks:
    """Networks of one precision and activation, whose outputs stand side by side.

    A line of `spans` gives one's first input, and where its `sizes` start and end.
    """

    spans: Ints
    sizes: Ints
    parameters: Floats
    activation: int
    outputs: int

    @classmethod
    def of(cls, networks: Sequence[Network], firsts: Ints) -> Self:
        ends = np.cumsum([0, *(len(each.sizes) for each in networks)])
        return cls(
            np.column_stack([firsts, ends[:-1], ends[1:]]).astype(np.int64, order="C"),
            np.concatenate([each.sizes for each in networks]),
            np.concatenate([each.parameters for each in networks]),
            ACTIVATIONS.index(networks[0].activation),
            sum(each.outputs for each in networks),
        )

    def predict(self, X: Floats) -> Floats:
        out = np.empty((len(X), self.outputs))
        _FORWARD[self.parameters.dtype].run(X, self.spans, self.sizes, self.parameters, self.activation, out)
        return out


@register_jitable(error_model="numpy", fastmath={"contract"})
def logistic(x: Any) -> Any:
    """1 / (1 + exp(-x)) to about 1e-6, with exp as a short series to the 32nd power, which vectorises."""
    z = min(max(float32(x), float32(-20)), float32(20)) * float32(-1 / 32)
    e = float32(1 / 24) + z * (float32(1 / 120) + z * float32(1 / 720))
    e = float32(1) + z * (float32(1) + z * (float32(1 / 2) + z * (float32(1 / 6) + z * e)))
    for _ in range(5):
        e *= e
    return float32(1) / (float32(1) + e)


@register_jitable(error_model="numpy", fastmath={"contract"}, _nrt=False)
def _activate(units: Floats, count: int, activation: int) -> None:
    if activation == _SILU:
        for j in range(count):
            units[j] *= logistic(units[j])
    elif activation == _RELU:
        for j in range(count):
            units[j] = 0 if units[j] < 0 else units[j]
    elif activation == _TANH:
        for j in range(count):
            units[j] = math.tanh(units[j])
    elif activation == _LOGISTIC:
        for j in range(count):
            units[j] = 1 / (1 + math.exp(-units[j]))


def _forward(X: Floats, spans: Ints, sizes: Ints, parameters: Floats, activation: int, out: Floats) -> None:
    """Unlike BLAS, this adds in one fixed order, so a row's result is the same in a batch of any size."""
    real, one, two, three = parameters.dtype.type, uint64(1), uint64(2), uint64(3)
    widest = 0
    for size in sizes:
        widest = max(widest, size)
    old, new = np.empty(widest, parameters.dtype), np.empty(widest, parameters.dtype)
    for row in range(len(X)):
        at, column = uint64(0), uint64(0)
        for network in range(len(spans)):
            first, begin, end = uint64(spans[network, 0]), spans[network, 1], spans[network, 2]
            for i in range(uint64(sizes[begin])):
                old[i] = X[row, first + i]
            for layer in range(begin, end - 2):
                inputs, width = uint64(sizes[layer]), uint64(sizes[layer + 1])
                for j in range(width):
                    new[j] = parameters[at + j]
                at += width
                # Four inputs at a time quarter the traffic to the sums.
                whole = inputs - inputs % uint64(4)
                for i in range(uint64(0), whole, uint64(4)):
                    w0 = at + i * width
                    w1, w2, w3 = w0 + width, w0 + two * width, w0 + three * width
                    a, b, c, d = old[i], old[i + one], old[i + two], old[i + three]
                    for j in range(width):
                        total = new[j] + a * parameters[w0 + j] + b * parameters[w1 + j]
                        new[j] = total + c * parameters[w2 + j] + d * parameters[w3 + j]
                for i in range(whole, inputs):
                    a = old[i]
                    for j in range(width):
                        new[j] += a * parameters[at + i * width + j]
                at += inputs * width
                _activate(new, width, activation)
                old, new = new, old
            inputs, width = uint64(sizes[end - 2]), uint64(sizes[end - 1])
            whole = inputs - inputs % uint64(4)
            for j in range(width):
                w0 = at + width + j * inputs
                a, b, c, d = parameters[at + j], real(0), real(0), real(0)
                for i in range(uint64(0), whole, uint64(4)):
                    a += old[i] * parameters[w0 + i]
                    b += old[i + one] * parameters[w0 + i + one]
                    c += old[i + two] * parameters[w0 + i + two]
                    d += old[i + three] * parameters[w0 + i + three]
                for i in range(whole, inputs):
                    a += old[i] * parameters[w0 + i]
                out[row, column + j] = (a + b) + (c + d)
            at, column = at + (inputs + one) * width, column + width


def _in_lanes(
    X: Floats, shifts: Floats, sizes: Ints, parameters: Floats, activation: int, out: Floats
) -> None:
    """The same additions, with a vector for each unit. Four units' sums stay in registers.

    `out` has the shape (points, rows, outputs), and a point's rows may share one row of `X`. Any `shifts`
    are added to the first layer's sums at every point, and have a vector for each block of rows and unit.
    """
    zero, widest, blocks = _repeated(parameters.dtype.type(0)), 0, (out.shape[1] + LANES - 1) // LANES
    for size in sizes:
        widest = max(widest, size)
    old, new = np.empty(widest * LANES, parameters.dtype), np.empty(widest * LANES, parameters.dtype)
    for turn in range(len(out) * blocks):
        point, block = divmod(turn, blocks)
        first, at = block * LANES, 0
        for lane in range(LANES):
            row = uint64(min(first + lane, X.shape[1] - 1))
            for i in range(X.shape[2]):
                old[uint64(i * LANES + lane)] = X[uint64(point), row, i]
        for layer in range(len(sizes) - 2):
            inputs, width = sizes[layer], sizes[layer + 1]
            for j in range(0, width, 4):
                j1, j2, j3 = min(j + 1, width - 1), min(j + 2, width - 1), min(j + 3, width - 1)
                a, b = _repeated(parameters[at + j]), _repeated(parameters[at + j1])
                c, d = _repeated(parameters[at + j2]), _repeated(parameters[at + j3])
                if layer == 0 and len(shifts):
                    a, b = a + _load(shifts, block * width + j), b + _load(shifts, block * width + j1)
                    c, d = c + _load(shifts, block * width + j2), d + _load(shifts, block * width + j3)
                for i in range(inputs):
                    x, line = _load(old, i), at + (i + 1) * width
                    a = a + x * _repeated(parameters[uint64(line + j)])
                    b = b + x * _repeated(parameters[uint64(line + j1)])
                    c = c + x * _repeated(parameters[uint64(line + j2)])
                    d = d + x * _repeated(parameters[uint64(line + j3)])
                store(new, j, a)
                store(new, j1, b)
                store(new, j2, c)
                store(new, j3, d)
            at += (inputs + 1) * width
            _activate(new, uint64(width * LANES), activation)
            old, new = new, old
        inputs, width = sizes[-2], sizes[-1]
        whole = inputs - inputs % 4
        for j in range(width):
            line = at + width + j * inputs
            a, b, c, d = _repeated(parameters[at + j]), zero, zero, zero
            for i in range(0, whole, 4):
                a = a + _load(old, i) * _repeated(parameters[uint64(line + i)])
                b = b + _load(old, i + 1) * _repeated(parameters[uint64(line + i + 1)])
                c = c + _load(old, i + 2) * _repeated(parameters[uint64(line + i + 2)])
                d = d + _load(old, i + 3) * _repeated(parameters[uint64(line + i + 3)])
            for i in range(whole, inputs):
                a = a + _load(old, i) * _repeated(parameters[uint64(line + i)])
            store(new, 0, (a + b) + (c + d))
            for lane in range(min(LANES, out.shape[1] - first)):
                out[uint64(point), uint64(first + lane), j] = new[lane]


_FORWARD, IN_LANES = {}, {}
for _real in map(np.dtype, ("f4", "f8")):
    _layers, _ahead = (given("i8"), given(_real), int64), _real == "f4"
    _FORWARD[_real] = kernel(given("f8", 2), given("i8", 2), *_layers, filled("f8", 2), ahead=_ahead)(
        _forward
    )
    IN_LANES[_real] = kernel(given("f8", 3), given(_real), *_layers, filled("f8", 3), ahead=_ahead)(_in_lanes)
