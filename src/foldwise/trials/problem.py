"""What a worker needs to know about a run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.schema import Schema
from foldwise.data.task import Task
from foldwise.metrics.inner import InnerLoss, log_loss_rows
from foldwise.splits.folds import Folds
from foldwise.splits.structure import Structure
from foldwise.stats.units import Units


@dataclass(frozen=True, eq=False)
class Problem:
    """A task's arrays with its folds and inner loss. `classes` is 0 for regression."""

    schema: Schema
    X: Floats
    y: np.ndarray
    weights: Floats
    classes: int
    structure: Structure
    folds: Folds
    loss: InnerLoss
    seed: int

    @classmethod
    def of(cls, task: Task, structure: Structure, folds: Folds, loss: InnerLoss, seed: int) -> Self:
        weights = np.ones(len(task.y)) if task.weights is None else task.weights / task.weights.mean()
        return cls(
            task.schema, task.X, task.y, weights, len(task.target.classes), structure, folds, loss, seed
        )

    @cached_property
    def weighted(self) -> bool:
        return bool(np.ptp(self.weights))

    def units(self, rows: Ints) -> Units:
        """What an interval on these rows resamples: groups, blocks of time, or rows along with their copies."""
        structure = self.structure.take(rows)
        if structure.times is not None and not structure.grouped:
            return Units.of(len(rows), times=structure.times)
        codes, count = structure.unit_codes()
        return Units.of(len(rows), groups=codes if count < len(rows) else None)

    @cached_property
    def scored_y(self) -> np.ndarray:
        return self.y[self.folds.scored]

    @cached_property
    def scored_weights(self) -> Floats:
        return self.weights[self.folds.scored]

    def row_losses(self, y: np.ndarray, scores: Floats) -> Floats:
        """The inner loss of each row, for raw scores of shape (..., rows, outputs)."""
        return log_loss_rows(y, scores) if self.classes else self.loss.rows(y, scores[..., 0])

    def held_out_loss(self, scores: Floats) -> float:
        """The mean inner loss of raw scores for all the held-out rows."""
        return float(np.average(self.row_losses(self.scored_y, scores), weights=self.scored_weights))
