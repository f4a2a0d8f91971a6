"""A small convolutional network in PyTorch, for rows that are signals or images.

It uses a GPU if there is one.
"""

import math
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.extras import needs_extra
from foldwise.forms.convolution import Convolution, Filters, as_images
from foldwise.forms.network import Network
from foldwise.learners.baseline import constant_scores
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Outline, Settings
from foldwise.learners.mlp import loss_slope
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer, Real

_CHECKPOINTS = 10
_WARM_UP_STEPS = 8
_BATCH = 32
_HIDDEN = 64
# Layers are added until this few places are left.
_LAST_PLACES = 16


def parse_shape(text: str | int) -> tuple[int, int, int] | None:
    """`100` is a signal, `8x8` an image, and `3x8x8` or `3x1x100` has three channels."""
    if not re.fullmatch(r"[1-9]\d*([x\u00d7][1-9]\d*){0,2}", str(text).lower()):
        return None
    *_, channels, height, width = 1, 1, *map(int, re.findall(r"\d+", str(text)))
    return channels, height, width


def _layers(
    shape: tuple[int, int, int], filters: int
) -> Iterator[tuple[int, tuple[int, int], tuple[int, int]]]:
    """Each layer's channels, filter size and pool."""
    _, height, width = shape
    size = (1, 5) if height == 1 else (3, 3)
    yield filters, size, (1, 1)
    while True:
        pool = (min(height, 2), min(width, 2))
        yield 2 * filters, size, pool
        height, width = height // pool[0], width // pool[1]
        if height * width <= _LAST_PLACES:
            return


class _Net:
    """Its own generator draws all that is random, so that folds which train in turn do not disturb each
    other.
    """

    def __init__(self, lesson: Lesson, shape: tuple[int, int, int], filters: int, device: str) -> None:
        import torch

        rng, (channels, height, width) = np.random.default_rng(lesson.seed), shape
        self.pools, self.device, weights = [], device, []
        for made, size, pool in _layers(shape, filters):
            weights.append(
                rng.normal(size=(made, channels, *size)) * math.sqrt(2 / channels / math.prod(size))
            )
            channels, height, width = made, height // pool[0], width // pool[1]
            self.pools.append(pool)
        flat = channels * height * width
        weights += [
            rng.normal(size=(_HIDDEN, flat)) / math.sqrt(flat),
            rng.normal(size=(lesson.outputs, _HIDDEN)) / 80,
        ]
        biases = [*(np.zeros(len(layer)) for layer in weights[:-1]), constant_scores(lesson)]
        self.weights, self.biases = (
            [torch.tensor(part, dtype=torch.float32, device=device, requires_grad=True) for part in parts]
            for parts in (weights, biases)
        )

    def scores(self, images: Any) -> Any:
        from torch.nn import functional

        for weights, bias, pool in zip(self.weights, self.biases, self.pools, strict=False):
            images = functional.conv2d(
                images, weights, bias, padding=[size // 2 for size in weights.shape[2:]]
            )
            images = (images if pool == (1, 1) else functional.max_pool2d(images, pool)).relu()
        hidden = functional.linear(images.permute(0, 2, 3, 1).flatten(1), self.weights[-2], self.biases[-2])
        return functional.linear(hidden.relu(), self.weights[-1], self.biases[-1])

    def parts(self) -> tuple[tuple[Filters, ...], Network]:
        weights, biases = (
            [part.detach().cpu().numpy().copy() for part in parts] for parts in (self.weights, self.biases)
        )
        layers = zip(weights, biases, self.pools, strict=False)
        filters = tuple(
            Filters(np.ascontiguousarray(w.transpose(2, 3, 1, 0)), b, pool) for w, b, pool in layers
        )
        return filters, Network.of([layer.T for layer in weights[-2:]], biases[-2:], "relu")


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    import torch

    torch.set_num_threads(1)
    started, rng, rows = time.perf_counter(), np.random.default_rng(lesson.seed), len(lesson.y)
    shape = parse_shape(settings["shape"])
    assert shape is not None
    images = as_images(lesson.X, shape, settings["normalise"])
    centre, spread = images.mean(axis=(0, 1, 2)), images.std(axis=(0, 1, 2)) + 1e-12
    net = _Net(lesson, shape, max(settings["filters"], 1), "cuda" if torch.cuda.is_available() else "cpu")
    X = (
        torch.tensor(((images - centre) / spread).clip(-30, 30), dtype=torch.float32)
        .to(net.device)
        .permute(0, 3, 1, 2)
    )
    optimiser = torch.optim.AdamW([*net.weights, *net.biases], weight_decay=settings["decay"], fused=True)
    steps, step, timed = max(settings["epochs"] * rows // _BATCH, 30 * _CHECKPOINTS), 0, 0.0
    batch, order = min(_BATCH, rows), np.arange(0)
    while step < steps:
        order = rng.permutation(rows) if len(order) < batch else order
        chosen, order, step = order[:batch], order[batch:], step + 1
        share = (
            step / _WARM_UP_STEPS if step <= _WARM_UP_STEPS else 0.5 + 0.5 * math.cos(math.pi * step / steps)
        )
        optimiser.param_groups[0]["lr"] = settings["rate"] * share
        optimiser.zero_grad()
        scores = net.scores(X[torch.as_tensor(chosen)])
        slope: Floats = loss_slope(scores.detach().cpu().numpy(), lesson.y[chosen], lesson)
        scores.backward(torch.as_tensor(slope * lesson.weights[chosen, None] / batch).to(scores))
        optimiser.step()
        if step == 1:
            timed = time.perf_counter()
        elif step == _WARM_UP_STEPS:
            now = time.perf_counter()
            affordable = 0.75 * (lesson.seconds - (now - started)) / ((now - timed) / (step - 1))
            steps = lesson.pace.setdefault("steps", int(np.clip(affordable, 3 * _CHECKPOINTS, steps)))
        elif step > _WARM_UP_STEPS and step * _CHECKPOINTS // steps > (step - 1) * _CHECKPOINTS // steps:
            yield Checkpoint.of(
                step, Convolution(shape, settings["normalise"], centre, spread, *net.parts()), lesson
            )


def _refuses(outline: Outline, settings: Settings) -> str | None:
    if (shape := parse_shape(settings["shape"])) is None:
        return "needs the shape of a row, such as --shape 8x8 for an image or --shape 100 for a signal"
    if others := [column.name for column in outline.schema.columns if column.kind != "number"]:
        return f"takes only numbers, and {others[0]!r} holds something else. Leave it out with --ignore"
    if math.prod(shape) != outline.columns:
        return f"needs {math.prod(shape):,} columns for {settings['shape']}, and has {outline.columns:,}"
    return None


CNN = Learner(
    name="cnn",
    about="A convolutional network, for rows that are signals or small images",
    train=_train,
    encoding=lambda settings: Encoding(unscaled=True),
    defaults={"shape": "", "normalise": False, "filters": 16, "epochs": 10, "rate": 0.004, "decay": 0.05},
    space={
        "filters": Integer(8, 32, log=True),
        "epochs": Integer(5, 60, log=True),
        "rate": Real(1e-3, 1e-2, log=True),
    },
    patience=_CHECKPOINTS,
    form="convolution",
    capacity=("filters", (1, 2, 4, 8, 16, 32)),
    fidelity="steps",
    lacks=partial(needs_extra, "torch", "deep"),
    refuses=_refuses,
    positional=True,
)
