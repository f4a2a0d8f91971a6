"""The linear form."""

from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.forms.form import require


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
