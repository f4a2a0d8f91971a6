"""The training rows of one fold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.schema import Schema
from foldwise.splits.structure import Split, Structure

_MOST_CLASSES = 8


def target_columns(classes: int) -> int:
    return min(classes, _MOST_CLASSES) if classes > 2 else 1


@dataclass(frozen=True, eq=False)
class Sample:
    """All that preparation is allowed to see. `classes` is 0 for regression, and weights average 1."""

    schema: Schema
    X: Floats
    y: np.ndarray
    weights: Floats
    classes: int
    structure: Structure
    seed: int

    @cached_property
    def targets(self) -> Floats:
        """The target as columns of numbers: its value, or whether it is each of the commonest classes."""
        if self.classes:
            common = np.argsort(-np.bincount(self.y, minlength=self.classes), kind="stable")
            columns = (self.y[:, None] == common[: target_columns(self.classes)]).astype(float)
        else:
            columns = np.clip(self.y, -6, 6)[:, None]
        return columns

    @cached_property
    def splits(self) -> list[Split]:
        return self.structure.inner(self.seed, parts=5 if self.structure.times is None else 12)
