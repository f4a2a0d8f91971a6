"""The convolution form: layers of small filters, each followed by ReLU and perhaps pooling, then
a network.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from foldwise.archive import stored
from foldwise.arrays import Floats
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

    def apply(self, images: Floats) -> Floats:
        """From and to the shape (rows, height, width, channels)."""
        tall, wide, _, channels = self.weights.shape
        rows, height, width, depth = images.shape
        padded = np.pad(images, ((0, 0), (tall // 2,) * 2, (wide // 2,) * 2, (0, 0)))
        patches = sliding_window_view(padded, (tall, wide), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
        out = patches.reshape(rows * height * width, tall * wide * depth) @ self.weights.reshape(-1, channels)
        out, (down, across) = out.reshape(rows, height, width, channels), self.pool
        out = out[:, : height - height % down, : width - width % across]
        pooled = out[:, ::down, ::across].copy()
        for top, left in list(np.ndindex(self.pool))[1:]:
            np.maximum(pooled, out[:, top::down, left::across], out=pooled)
        pooled += self.bias
        return np.maximum(pooled, 0, out=pooled)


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
        images = images.astype(np.float32)
        for layer in self.layers:
            images = layer.apply(images)
        return self.head.predict(images.reshape(len(X), self.head.inputs).astype(np.float64))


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
