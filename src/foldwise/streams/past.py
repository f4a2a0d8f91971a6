"""What a pupil may look back on."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.data.schema import Schema
from foldwise.metrics.inner import probabilities
from foldwise.prepare.sample import Sample
from foldwise.splits.structure import Structure
from foldwise.streams.ring import Ring

#: Every decision is taken at a multiple of this many rows, so none depends on how the rows arrived.
STEP = 128


@dataclass(frozen=True, eq=False)
class Past:
    """The `window` holds the latest rows, each with its target last. `classes` is 0 for regression."""

    schema: Schema
    window: Ring
    classes: int
    seed: int

    @property
    def rows(self) -> int:
        return self.window.count

    def since(self, row: int) -> Floats:
        return self.window.last(self.rows - row)

    def split(self, rows: Floats) -> tuple[Floats, Array]:
        return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].astype(
            np.int64 if self.classes else np.float64
        )

    def sample(self, rows: Floats) -> Sample:
        """Its schema ends at the last level in these rows, since the rest may be from rows yet to come."""
        X, y = self.split(rows)
        columns = [
            replace(column, levels=column.levels[: int(np.fmax.reduce(X[:, slot], initial=0)) + 1])
            if column.levels
            else column
            for column, slot in zip(self.schema.columns, self.schema.starts, strict=True)
        ]
        structure = Structure(np.arange(len(y)), classes=y if self.classes else None)
        return Sample(Schema(tuple(columns)), X, y, np.ones(len(y)), self.classes, structure, self.seed)


def answers(scores: Floats, classes: int) -> Floats:
    """Raw scores as a column of numbers, or as a column of probabilities for each class."""
    return probabilities(scores) if classes else scores
