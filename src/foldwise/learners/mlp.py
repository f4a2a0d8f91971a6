"""A multilayer perceptron in NumPy: SiLU layers, a learned gain on each input, and a cosine schedule.

It trains by AdamW, or between hidden layers by Muon, and answers with a running average of its weights.
"""

import math
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numba import float32

from foldwise.arrays import Floats, Ints
from foldwise.forms.network import Network, logistic
from foldwise.kernels import filled, given, kernel
from foldwise.learners.baseline import constant_scores
from foldwise.learners.learner import HURRIED, Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice, Integer, Real

_CHECKPOINTS = 24
_WARM_UP_STEPS = 12
_MOMENTUM, _SMOOTHING = 0.9, 0.98
_GAIN_RATE = 4.0
# Every few steps, the average moves this far towards the weights.
_AVERAGE_EVERY, _AVERAGE_SHARE = 4, 0.06
# The quintic of Jordan and others' Muon, which drives a matrix's singular values towards one.
_QUINTIC = (3.4445, -4.775, 2.0315)


class Net:
    """Parameters and their gradients are views into flat vectors, so that one kernel updates them all."""

    def __init__(self, lesson: Lesson, settings: Settings, rng: np.random.Generator) -> None:
        self.lesson, self.rng, self.dropout = lesson, rng, settings["dropout"]
        sizes = [lesson.X.shape[1], *[settings["width"]] * settings["layers"], lesson.outputs]
        shapes = [(sizes[0],), *pairwise(sizes), *[(size,) for size in sizes[1:]]]
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        self.flat, self.slope, self.mean, self.square = np.zeros((4, ends[-1]), np.float32)
        self.shapes, self.ends = shapes, ends
        (self.gain, *parts), (self.gain_slope, *slopes) = self.split(self.flat), self.split(self.slope)
        layers = len(sizes) - 1
        self.weights, self.biases = parts[:layers], parts[layers:]
        self.weight_slopes, self.bias_slopes = slopes[:layers], slopes[layers:]
        self.gain[:] = 1
        for weights in self.weights:
            weights[:] = rng.normal(size=weights.shape) / math.sqrt(len(weights))
        self.weights[-1] *= 0.1
        self.biases[-1][:] = constant_scores(lesson)
        self.average = self.flat.copy()
        inner = slice(ends[1], ends[layers - 1] if settings["muon"] else ends[1])
        #: The slopes, values and momenta of the square layers that Muon trains.
        self.squares = [
            flat[inner].reshape(-1, settings["width"], settings["width"])
            for flat in (self.slope, self.flat, self.mean)
        ]
        self.blocks = [
            (0, ends[0], _GAIN_RATE, 1.0),
            (ends[0], inner.start, 1.0, 1.0),
            (inner.stop, ends[layers], 1.0, 1.0),
            (ends[layers], ends[-1], 1.0, 0.0),
        ]
        # Drawing a mask for each step would cost more than the step, so masks are windows on one long draw.
        self.masks = ((rng.random(2**18) >= self.dropout) / (1 - self.dropout)).astype(np.float32)

    def split(self, flat: Floats) -> list[Floats]:
        parts = np.split(flat, self.ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def learn(self, X: Floats, y: np.ndarray, weights: Floats) -> None:
        """Fill in the gradient of the batch's mean loss."""
        inputs, slopes = [X * self.gain], []
        for hidden, bias in zip(self.weights[:-1], self.biases, strict=False):
            z = inputs[-1] @ hidden
            inputs.append(z)
            slopes.append(np.empty_like(z))
            start = self.rng.integers(len(self.masks) - z.size)
            _silu.run(z, bias, self.masks[start : start + z.size].reshape(z.shape), slopes[-1])
        error = loss_slope(inputs[-1] @ self.weights[-1] + self.biases[-1], y, self.lesson) * weights
        for layer in reversed(range(len(self.weights))):
            error.sum(axis=0, out=self.bias_slopes[layer])
            if layer:
                np.matmul(inputs[layer].T, error, out=self.weight_slopes[layer])
                error = error @ self.weights[layer].T
                error *= slopes[layer - 1]
        first = np.matmul(X.T, error, out=self.weight_slopes[0])
        np.einsum("ij,ij->i", first, self.weights[0], out=self.gain_slope)
        first *= self.gain[:, None]

    def update(self, step: int, rate: float, decay: float) -> None:
        unbiased = math.sqrt(1 - _SMOOTHING**step) / (1 - _MOMENTUM**step)
        for start, end, speed, decays in self.blocks:
            parts = (flat[start:end] for flat in (self.slope, self.flat, self.mean, self.square))
            _adamw.run(*parts, rate * speed * unbiased, 1 - rate * decay * decays)
        slopes, values, momenta = self.squares
        if len(values):
            momenta *= _MOMENTUM
            momenta += slopes
            values *= 1 - rate * decay
            # This length gives a step about the size of Adam's.
            values -= 0.2 * rate * math.sqrt(values.shape[1]) * orthogonalised(slopes + _MOMENTUM * momenta)
        if step % _AVERAGE_EVERY == 0:
            self.average += max(_AVERAGE_SHARE, 16 / (step + 16)) * (self.flat - self.average)

    def form(self) -> Network:
        gain, first, *rest = self.split(self.average)
        hidden = len(self.weights) - 1
        return Network.of([gain[:, None] * first, *rest[:hidden]], rest[hidden:], "silu")


def orthogonalised(matrices: Floats) -> Floats:
    """Each with its singular vectors kept and its singular values near one, by Newton-Schulz steps."""
    # The small offset keeps idle entries out of the subnormal range.
    matrices = matrices / (np.linalg.norm(matrices, axis=(1, 2), keepdims=True) + 1e-12) + 1e-9
    for _ in range(4):
        gram = matrices @ matrices.transpose(0, 2, 1)
        matrices = _QUINTIC[0] * matrices + (_QUINTIC[1] * gram + _QUINTIC[2] * (gram @ gram)) @ matrices
    return matrices


def loss_slope(scores: Floats, y: Ints | Floats, lesson: Lesson) -> Floats:
    if lesson.classes > 2:
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        chances[np.arange(len(y)), y] -= 1
        return chances
    if lesson.classes:
        return 0.5 + 0.5 * np.tanh(0.5 * scores) - y[:, None]
    residuals, parameter = scores - y[:, None], lesson.loss.parameter
    if lesson.loss.name == "squared":
        return residuals
    if lesson.loss.name == "huber":
        return residuals.clip(-parameter, parameter)
    return (residuals > 0) - np.float32(parameter if lesson.loss.name == "pinball" else 0.5)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    started, rng, rows = time.perf_counter(), np.random.default_rng(lesson.seed), len(lesson.X)
    net, X = Net(lesson, settings, rng), lesson.X.astype(np.float32, copy=False)
    y = lesson.y if lesson.classes > 2 else lesson.y.astype(np.float32)
    batch = min(
        rows, lesson.pace.setdefault("batch", int(np.clip(2 ** round(math.log2(rows / 24)), 32, 256)))
    )
    weights = (lesson.weights / batch).astype(np.float32)[:, None]
    steps = max(settings["epochs"] * rows // batch, 10 * _CHECKPOINTS)
    order, step, ticks = rng.permutation(rows), 0, [time.perf_counter()]
    while step < steps:
        if len(order) < batch:
            order = rng.permutation(rows)
        chosen, order, step = order[:batch], order[batch:], step + 1
        net.learn(X[chosen], y[chosen], weights[chosen])
        share = (
            step / _WARM_UP_STEPS if step <= _WARM_UP_STEPS else 0.5 + 0.5 * math.cos(math.pi * step / steps)
        )
        net.update(step, settings["rate"] * share, settings["decay"])
        if step <= _WARM_UP_STEPS:
            ticks.append(time.perf_counter())
        if step == _WARM_UP_STEPS:
            # Without the slowest two, or one hiccup in these few milliseconds would cut the whole schedule.
            each = np.sort(np.diff(ticks))[:-2].mean()
            # Predicting a row costs about a third of learning from it.
            checking = _CHECKPOINTS * len(lesson.X_check) / batch / 3
            affordable = 0.9 * (lesson.seconds - (ticks[-1] - started)) / max(each, 1e-6) - checking
            lesson.pace.setdefault(HURRIED, affordable < 0.8 * steps)
            steps = lesson.pace.setdefault("steps", int(np.clip(affordable, 2 * _CHECKPOINTS, steps)))
        elif step > _WARM_UP_STEPS and step * _CHECKPOINTS // steps > (step - 1) * _CHECKPOINTS // steps:
            yield Checkpoint.of(step, net.form(), lesson)


@kernel(filled("f4", 2), given("f4"), given("f4", 2), filled("f4", 2))
def _silu(z: Floats, bias: Floats, mask: Floats, slope: Floats) -> None:
    """Add the bias, then replace z by its SiLU after dropout, and keep the derivative."""
    one = float32(1)
    for row in range(z.shape[0]):
        for unit in range(z.shape[1]):
            x = z[row, unit] + bias[unit]
            gate = logistic(x)
            z[row, unit] = x * gate * mask[row, unit]
            slope[row, unit] = gate * (one + x * (one - gate)) * mask[row, unit]


@kernel(given("f4"), filled("f4"), filled("f4"), filled("f4"), float32, float32)
def _adamw(slope: Floats, values: Floats, mean: Floats, square: Floats, rate: float, kept: float) -> None:
    """The tiny terms keep idle parameters out of the subnormal range, where arithmetic is very slow."""
    for i in range(len(values)):
        mean[i] = float32(_MOMENTUM) * mean[i] + float32(1 - _MOMENTUM) * slope[i] + float32(1e-20)
        square[i] = (
            float32(_SMOOTHING) * square[i] + float32(1 - _SMOOTHING) * slope[i] * slope[i] + float32(1e-18)
        )
        values[i] = kept * values[i] - rate * mean[i] / np.sqrt(square[i])


MLP = Learner(
    name="mlp",
    about="A multilayer perceptron",
    train=_train,
    encoding=lambda settings: Encoding(
        "robust",
        coded_numbers=settings["coded"],
        waves=settings["waves"],
        ramps=settings["ramps"],
        narrow=True,
    ),
    defaults={
        "width": 128,
        "layers": 2,
        "rate": 0.006,
        "decay": 0.1,
        "dropout": 0.1,
        "epochs": 60,
        "waves": 0,
        "ramps": 0,
        "coded": False,
        "muon": False,
    },
    space={
        "width": Integer(32, 256, log=True),
        "layers": Choice(2, 3),
        "rate": Real(0.001, 0.04, log=True),
        "decay": Real(0.01, 1.0, log=True),
        "dropout": Real(0.0, 0.4),
        "epochs": Integer(15, 400, log=True),
        "waves": Choice(0, 2, 4),
        "ramps": Choice(0, 8),
        "muon": Choice(False, True),
    },
    patience=_CHECKPOINTS // 2,
    form="network",
    capacity=("width", (2, 8, 32, 128, 256)),
    fidelity="steps",
    automatic=True,
    cell_bytes=4,
    cell_seconds=3e-7,
)
