"""What a worker needs to know about a run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.schema import Column, Schema
from foldwise.data.task import Task
from foldwise.learners.learner import Outline
from foldwise.metrics.inner import InnerLoss, log_loss_rows
from foldwise.prepare.encoding import Look
from foldwise.selection.registry import Selector
from foldwise.splits.folds import Fold, Folds
from foldwise.splits.structure import Split, Structure
from foldwise.stats.units import Units
from foldwise.trials.row_file import RowFile

_LOOK_CELLS = 50_000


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
    #: Where each row stands in the user's table.
    source_rows: Ints
    selector: Selector | None = None
    #: The name of the column that orders the rows in time.
    clock: str | None = None
    #: The bytes that one candidate may use. Without this it gets every row and column, come what may.
    memory: float | None = None

    @classmethod
    def of(cls, task: Task, structure: Structure, folds: Folds, loss: InnerLoss, seed: int) -> Self:
        weights = np.ones(len(task.y)) if task.weights is None else task.weights / task.weights.mean()
        classes = len(task.target.classes)
        return cls(
            task.schema,
            task.X,
            task.y,
            weights,
            classes,
            structure,
            folds,
            loss,
            seed,
            task.source_rows,
            clock=task.roles.time,
        )

    def travel_as(self, file: RowFile) -> None:
        """Let workers get this file in place of `X`. A problem made from this one takes its own matrix."""
        vars(self)["file"] = file

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"X": vars(self).get("file", self.X)}

    def take(self, rows: Ints, folds: Folds, seed: int) -> Self:
        """A problem of its own on some rows, with `folds` of those."""
        arrays = {name: getattr(self, name)[rows] for name in ("X", "y", "weights", "source_rows")}
        return replace(self, **arrays, structure=self.structure.take(rows), folds=folds, seed=seed)

    def derived(self, rows: Ints, extra: Floats, keep_columns: bool) -> Self:
        """A problem on some rows and inner folds, with `extra` columns after or instead of its own."""
        made = tuple(Column(f"\0{place}", "number") for place in range(extra.shape[1]))
        splits = self.structure.take(rows).inner(self.seed, parts=4)
        some = self.take(rows, Folds("inner", "", tuple(Fold(*split) for split in splits)), self.seed)
        return replace(
            some,
            schema=Schema(self.schema.columns + made if keep_columns else made),
            X=np.column_stack([some.X, extra]) if keep_columns else np.ascontiguousarray(extra),
            selector=None,
        )

    @property
    def outline(self) -> Outline:
        return Outline(self.schema, self.y, self.classes)

    @cached_property
    def rankings(self) -> dict[tuple[bytes, str], Ints]:
        """The selector's order of the columns on each fold, which a worker keeps between candidates."""
        return {}

    @cached_property
    def look(self) -> Look:
        rows = min(len(self.y), max(50, _LOOK_CELLS // max(self.schema.width, 1)))
        return Look.at(self.X[np.linspace(0, len(self.y) - 1, rows).astype(np.intp)])

    @cached_property
    def weighted(self) -> bool:
        return bool(np.ptp(self.weights))

    def weights_of(self, rows: Ints) -> Floats | None:
        """None where all rows weigh the same."""
        return self.weights[rows] if self.weighted else None

    def units(self, rows: Ints) -> Units:
        """What an interval on these rows resamples: groups, blocks of time, or rows along with
        their copies.
        """
        structure = self.structure.take(rows)
        if structure.times is not None and not structure.grouped:
            return Units.of(len(rows), times=structure.times)
        codes, count = structure.unit_codes()
        return Units.of(len(rows), groups=codes if count < len(rows) else None)

    @cached_property
    def rechecks(self) -> list[Split]:
        """Splits of the held-out predictions.

        Each choice is made again on the first part, to score the second.
        """
        return self.structure.take(self.folds.scored).inner(self.seed + 1)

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
