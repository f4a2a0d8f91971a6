"""The convolution form: layers of small filters, each with ReLU and perhaps pooling, then a network."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.data.signals import normalised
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
        padded = np.zeros((rows, height + tall - 1, width + wide - 1, depth), np.float32)
        padded[:, tall // 2 : tall // 2 + height, wide // 2 : wide // 2 + width] = images
        made = self._grouped.shape[0] * self._grouped.shape[2]
        out = np.zeros((rows, height // down, width // across, made), np.float32)
        starts, taps, ends = _places((tall, wide, depth), (down, across), padded.shape[2], out.shape[1:])
        correlate.run(_flat(padded), starts, taps, self._grouped, ends, _flat(out))
        return out[..., : len(self.bias)]

    @cached_property
    def _grouped(self) -> Floats:
        """The biases and weights as the kernel takes them."""
        from foldwise.forms.correlate import FILTERS

        lines = np.vstack([self.bias, self.weights.reshape(-1, len(self.bias))])
        lines = np.pad(lines, ((0, 0), (0, -len(self.bias) % FILTERS)))
        return lines.reshape(len(lines), -1, FILTERS).transpose(1, 0, 2).astype(np.float32, order="C")


@lru_cache(maxsize=64)
def _places(
    size: tuple[int, int, int], pool: tuple[int, int], line: int, pooled: tuple[int, int, int]
) -> tuple[Ints, Ints, Ints]:
    """In a flat image that is `line` wide: each window's start, its cells from there, and where it goes."""
    from foldwise.forms.correlate import PLACES

    (down, across), (height, width, made) = pool, pooled
    steps = np.array([line * size[2], size[2], 1])
    top, left = np.indices((height * down, width * across)).reshape(2, -1)
    # Doing some places again changes no maximum.
    top, left = (np.resize(each, len(each) + -len(each) % PLACES) for each in (top, left))
    ends = (top // down * width + left // across) * made
    return top * steps[0] + left * steps[1], steps @ np.indices(size).reshape(3, -1), ends


def _flat(images: Floats) -> Floats:
    return images.reshape(len(images), math.prod(images.shape[1:]))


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
