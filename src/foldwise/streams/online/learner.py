"""What an incremental learner offers, and what those that learn in small batches share."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.forms.form import Form
from foldwise.prepare.encoding import Encoding

BATCH_ROWS = 32
#: The raw score with which a late class starts, against about zero for the others.
NEWCOMER = -3.0


class Online:
    """Works on prepared features, and on class indices or a standardised number. `classes` is then 0."""

    encoding: ClassVar[Encoding] = Encoding("standard")
    #: How many times a new learner goes through the rows in the window.
    passes: ClassVar[int] = 1

    @classmethod
    def start(cls, features: Array, classes: int, seed: int) -> Self:
        raise NotImplementedError

    def run(self, X: Floats, y: Array) -> Floats:
        """What its form gave for each row before that row was learned."""
        raise NotImplementedError

    def form(self) -> Form:
        raise NotImplementedError

    def grow(self, features: Array, classes: int) -> None:
        """Take on the features and classes that are new at the end."""
        raise NotImplementedError

    @property
    def shares(self) -> bool:
        """Whether its form gives the classes' shares, and not log-odds."""
        return False

    @property
    def forgot(self) -> bool:
        """Whether it was loaded without the state that it learns with."""
        return False


@dataclass(eq=False)
class InBatches(Online):
    """Holds rows, each with its target last, until there are enough for a step."""

    waiting: Floats

    def learn(self, X: Floats, y: Floats) -> None:
        raise NotImplementedError

    def run(self, X: Floats, y: Array) -> Floats:
        rows, scores, at = np.column_stack([X, y]), [], 0
        while at < len(X):
            some = slice(at, at := at + BATCH_ROWS - len(self.waiting))
            scores.append(self.form().predict(X[some]))
            self.waiting = np.concatenate([self.waiting, rows[some]])
            if len(self.waiting) == BATCH_ROWS:
                self.learn(self.waiting[:, :-1], self.waiting[:, -1])
                self.waiting = self.waiting[:0]
        return np.concatenate(scores)

    def widen_waiting(self, inputs: int) -> None:
        self.waiting = np.column_stack([padded(self.waiting[:, :-1].T, inputs).T, self.waiting[:, -1]])


def padded(array: Array, rows: int, value: float = 0.0) -> Array:
    """With more rows at the end."""
    return np.concatenate([array, np.full((rows - len(array), *array.shape[1:]), value, array.dtype)])


def with_outputs(array: Floats, outputs: int, value: float = 0.0, signed: bool = True) -> Floats:
    """With more outputs on its last axis. If `signed`, one log-odds becomes half for and half against."""
    if array.shape[-1] == 1 < outputs:
        array = array * np.array([-0.5, 0.5] if signed else [1, 1], array.dtype)
    return np.ascontiguousarray(padded(array.T, outputs, value).T)
