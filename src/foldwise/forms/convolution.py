"""The convolution form: layers of small filters, each with ReLU and perhaps pooling, then a network."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import require
from foldwise.forms.network import Network
from foldwise.forms.plain import VariedPlainly, in_blocks


@stored
@dataclass(frozen=True, eq=False)
class Filters:
    """`weights` has the shape (height, width, channels in, channels out). The output keeps the input's size,
    until the largest value of each `pool` of (height, width) is taken."""

    weights: Floats
    bias: Floats
    pool: tuple[int, int]

    def __post_init__(self) -> None:
        require(self.weights.ndim == 4 and self.bias.shape == self.weights.shape[3:], "filters")
        require(self.weights.size and len(self.pool) == 2 and min(self.pool) >= 1, "filters")

    def apply(self, images: Floats) -> Floats:
        """From and to the shape (rows, height, width, channels)."""
        from foldwise.forms.correlate import correlate

        (tall, wide, *_), (down, across) = self.weights.shape, self.pool
        rows, height, width, depth = images.shape
        require(depth == self.weights.shape[2], "channels")
        # With the rows last in memory, a line of all the images is one run for vector instructions.
        padded = np.zeros((depth, height + tall - 1, width + wide - 1, rows), np.float32)
        padded[:, tall // 2 : tall // 2 + height, wide // 2 : wide // 2 + width] = images.transpose(
            3, 1, 2, 0
        )
        taps, weights = self._taps
        line, kept = padded.shape[2] * rows, (height - height % down, width - width % across)
        offsets = taps @ (line, rows, padded.shape[1] * line)
        out = np.empty((weights.shape[1], kept[0], kept[1] * rows), np.float32)
        correlate.run(padded.ravel(), offsets, line, weights, out)
        out = out.reshape(len(out), *kept, rows)[: len(self.bias)]
        pooled = reduce(np.maximum, (out[:, top::down, left::across] for top, left in np.ndindex(self.pool)))
        pooled += self.bias[:, None, None, None]
        return np.maximum(pooled, 0, out=pooled).transpose(3, 1, 2, 0)

    @cached_property
    def _taps(self) -> tuple[Ints, Floats]:
        """Each weight's place in the filter, and the weights, both filled out to multiples of four."""
        weights = self.weights.reshape(-1, self.weights.shape[3]).astype(np.float32)
        taps, spare = np.indices(self.weights.shape[:3]).reshape(3, -1).T, -np.array(weights.shape) % 4
        return np.pad(taps, ((0, spare[0]), (0, 0))), np.pad(weights, ((0, spare[0]), (0, spare[1])))


@stored
@dataclass(frozen=True, eq=False)
class Convolution(VariedPlainly):
    """Reads a row as `shape`: (channels, height, width).

    Each channel is standardised by `centre` and `spread`, after the row's own mean and spread are taken out
    if it `normalises`.
    """

    shape: tuple[int, int, int]
    normalises: bool
    centre: Floats
    spread: Floats
    layers: tuple[Filters, ...]
    head: Network

    def __post_init__(self) -> None:
        depth, height, width = self.shape
        require(min(self.shape) >= 1 and self.centre.size == self.spread.size == depth, "channels")
        for layer in self.layers:
            require(layer.weights.shape[2] == depth, "channels")
            depth, height, width = len(layer.bias), height // layer.pool[0], width // layer.pool[1]
        require(depth * height * width == self.head.inputs, "layers")

    @property
    def inputs(self) -> int:
        return math.prod(self.shape)

    @property
    def outputs(self) -> int:
        return self.head.outputs

    @property
    def cost(self) -> float:
        return self.head.cost + 0.02 * self.inputs * sum(layer.weights.size for layer in self.layers)

    def predict(self, X: Floats) -> Floats:
        require(X.shape[1] == self.inputs, "width of input")
        return in_blocks(self._predict, X, 32 * self.inputs)

    def _predict(self, X: Floats) -> Floats:
        images = ((as_images(X, self.shape, self.normalises) - self.centre) / self.spread).clip(-30, 30)
        for layer in self.layers:
            images = layer.apply(images)
        return self.head.predict(images.astype(np.float64, order="C").reshape(len(X), self.head.inputs))


def as_images(X: Floats, shape: tuple[int, int, int], normalises: bool) -> Floats:
    """Rows in the shape (rows, height, width, channels)."""
    images = X.reshape(len(X), shape[0], shape[1] * shape[2])
    images = normalised(images) if normalises else images
    return images.reshape(len(X), *shape).transpose(0, 2, 3, 1)


def normalised(signals: Floats) -> Floats:
    """Each signal along the last axis, with a mean of zero and a standard deviation of one, unless it is
    flat.
    """
    spread = signals.std(axis=-1, keepdims=True)
    return (signals - signals.mean(axis=-1, keepdims=True)) / np.where(spread > 0, spread, 1)
