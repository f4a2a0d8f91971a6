"""The linear form."""

from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import require
from foldwise.forms.variation import Variation


@stored
@dataclass(frozen=True, eq=False)
class Linear:
    """`X @ weights + bias`, with weights of shape (inputs, outputs)."""

    weights: Floats
    bias: Floats

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and self.bias.shape == self.weights.shape[1:], "weights")

    @property
    def inputs(self) -> int:
        return self.weights.shape[0]

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def cost(self) -> float:
        return self.weights.size / 4

    def predict(self, X: Floats) -> Floats:
        # einsum starts no BLAS threads of its own inside the threads that share out the rows.
        return np.einsum("ri,io->ro", X, self.weights) + self.bias

    def vary(self, X: Floats, variation: Variation) -> Floats:
        out = np.repeat(self.predict(X)[None], variation.starts[-1], axis=0)
        for inputs, values, place in variation.each():
            weights = self.weights[inputs]
            out[place] += np.einsum("pri,io->pro", values, weights) - np.einsum(
                "ri,io->ro", X[:, inputs], weights
            )
        return out

    def shapley(self, X: Floats, background: Floats, players: Ints, count: int) -> Floats:
        """Exact values of shape (rows, count, outputs), where input i belongs to player `players[i]`."""
        out, offsets = np.zeros((len(X), count, self.outputs)), X - background.mean(axis=0)
        for player, offset, weights in zip(players, offsets.T, self.weights, strict=True):
            out[:, player] += offset[:, None] * weights
        return out
