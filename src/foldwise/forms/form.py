"""What every form offers."""

from typing import Protocol

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.forms.variation import Variation


class Form(Protocol):
    """A fitted model as plain arrays. Building one checks every index that its kernel will follow."""

    @property
    def inputs(self) -> int:
        """How many features it reads."""

    @property
    def outputs(self) -> int:
        """How many raw scores it gives for each row."""

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds it takes to predict one row alone."""

    def predict(self, X: Floats) -> Floats:
        """Raw scores of shape (rows, outputs), from C-ordered float64 features."""

    def vary(self, X: Floats, variation: Variation) -> Floats:
        """What `vary_plainly` gives with `predict`, to rounding error, and faster."""


def laid_out(array: Array, dtype: object, dimensions: int = 1) -> bool:
    """Whether a kernel can take it as it is."""
    return array.dtype == dtype and array.ndim == dimensions and array.flags.c_contiguous


def within(indices: Array, least: int, end: int) -> bool:
    return indices.dtype.kind in "iu" and bool(np.all((indices >= least) & (indices < end)))


def require(sound: object, what: str) -> None:
    """Refuse arrays that would send a kernel out of bounds."""
    if not sound:
        raise ValueError(f"inconsistent {what}")
