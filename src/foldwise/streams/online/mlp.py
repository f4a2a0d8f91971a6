"""The catalogue's multilayer perceptron, with one step for each small batch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.forms.network import Network
from foldwise.learners.learner import Lesson, outputs_for
from foldwise.learners.mlp import MLP, Net
from foldwise.metrics.registry import LOG, SQUARED
from foldwise.splits.structure import Structure
from foldwise.streams.online.learner import BATCH_ROWS, NEWCOMER, InBatches, padded, with_outputs

# A row is met once, so there is nothing for dropout to guard against.
_SETTINGS = MLP.defaults | {"width": 64, "dropout": 0.0}
_DECAY, _LEAST_RATE, _SETTLING_STEPS = 0.02, 0.001, 300
_SHARES = np.full((BATCH_ROWS, 1), 1 / BATCH_ROWS, np.float32)


@stored
@dataclass(eq=False)
class OnlineNetwork(InBatches):
    """`state` holds the parameters, their running average, and Adam's two moments."""

    features: Array
    classes: int
    seed: int
    state: tuple[Floats, ...] = ()
    steps: int = 0

    passes = 3

    @classmethod
    def start(cls, features: Array, classes: int, seed: int) -> Self:
        return cls(np.empty((0, len(features) + 1)), features, classes, seed)

    def learn(self, X: Floats, y: Floats) -> None:
        self.steps += 1
        self._net.learn(X.astype(np.float32), y.astype(np.intp if self.classes > 2 else np.float32), _SHARES)
        rate = _SETTINGS["rate"] / (1 + self.steps / _SETTLING_STEPS) ** 0.5
        self._net.update(self.steps, max(rate, _LEAST_RATE), _DECAY)

    def form(self) -> Network:
        return self._net.form()

    def grow(self, features: Array, classes: int) -> None:
        net, inputs, outputs, state = self._net, len(features), outputs_for(classes), []
        for place, flat in enumerate(self.state):
            parts, last, is_value = net.split(flat), len(net.weights), place < 2
            parts[0], parts[1] = padded(parts[0], inputs, is_value), padded(parts[1], inputs)
            parts[last] = with_outputs(parts[last], outputs, signed=place < 3)
            parts[-1] = with_outputs(parts[-1], outputs, NEWCOMER * is_value, signed=place < 3)
            state.append(np.concatenate([part.ravel() for part in parts]))
        self.features, self.classes, self.state = features, classes, tuple(state)
        self.widen_waiting(inputs)
        del self._net

    @cached_property
    def _net(self) -> Net:
        """It works on the arrays of `state` in place, so that those are always ready to save."""
        rows = np.arange(self.classes or 1)
        X, loss = np.zeros((len(rows), len(self.features))), LOG if self.classes else SQUARED
        lesson = Lesson(
            X=X,
            y=rows,
            weights=np.ones(len(rows)),
            classes=self.classes,
            loss=loss,
            categorical=[],
            X_check=X,
            seed=self.seed,
            seconds=np.inf,
            pace={},
            features=self.features,
            structure=Structure(rows),
            rows=rows,
        )
        net = Net(lesson, _SETTINGS, np.random.default_rng(self.seed))
        saved, self.state = self.state, (net.flat, net.average, net.mean, net.square)
        for array, values in zip(self.state, saved, strict=False):
            array[:] = values
        return net
