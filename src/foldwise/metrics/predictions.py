"""What was predicted beside what was true: the input of every measure."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    """One prediction for each row. A row may appear more than once.

    For classification, `y` and `decisions` are class indices and `values` holds probabilities, with a
    column for each class. Without `decisions`, the likeliest class is taken. `positive` is the index of
    the positive class of a two-class problem, 1 by default. For regression, `y` and `values` are numbers.
    """

    y: Array
    values: Floats
    decisions: Ints | None = None
    weights: Floats | None = None
    positive: int | None = None

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float64)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "y", np.asarray(self.y, dtype=np.intp if values.ndim == 2 else np.float64))
        if self.positive is None and self.n_classes == 2:
            object.__setattr__(self, "positive", 1)

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} rows, {self.task})"

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return self.values.shape[1] if self.values.ndim == 2 else 0

    @property
    def task(self) -> str:
        return "classification" if self.n_classes else "regression"

    @cached_property
    def decided(self) -> Ints:
        """The predicted class of each row."""
        return self.values.argmax(axis=1) if self.decisions is None else np.asarray(self.decisions, np.intp)

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of the total weight."""
        weights = np.ones(len(self)) if self.weights is None else np.asarray(self.weights, np.float64)
        total = weights.sum()
        return weights / total if total > 0 else weights

    def mean(self, values: Array) -> float:
        """The weighted mean of one value for each row."""
        return float(values.mean() if self.weights is None else self.shares @ values)

    def take(self, rows: Array) -> "Predictions":
        """Some of the rows, by position or by mask."""
        decisions = None if self.decisions is None else self.decisions[rows]
        weights = None if self.weights is None else self.weights[rows]
        return Predictions(self.y[rows], self.values[rows], decisions, weights, self.positive)
