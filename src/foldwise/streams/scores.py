"""Prequential scores in fixed memory, with intervals by blocks of time."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.metrics.estimate import advantage, estimate
from foldwise.metrics.means import MeanLoss, log_losses
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.model.streamed import Prequential
from foldwise.stats.intervals import t_quantile, wilson
from foldwise.stats.units import Units
from foldwise.streams.rivals import CLASS_RIVALS, NUMBER_RIVALS

_CELLS = 512


def metrics_for(classes: int) -> tuple[str, str]:
    """The verdict goes by the first."""
    return ("log_loss", "accuracy") if classes else ("rmse", "mae")


def row_losses(values: Floats, y: Array, classes: int) -> Floats:
    """Two for each row, whose means give `metrics_for`."""
    if classes:
        return np.column_stack([log_losses(Predictions(y, values)), values.argmax(axis=1) == y])
    errors = np.abs(y - values[:, 0])
    return np.column_stack([errors * errors, errors])


def scores_of(means: Floats, classes: int) -> Floats:
    """From mean losses, with the two metrics on the last axis."""
    return means if classes else means ** np.array([0.5, 1])


@stored
@dataclass(eq=False)
class Timeline:
    """Sums of losses in cells of `size` rows each, for the model and then each rival.

    When the cells are full, each pair becomes one.
    """

    sums: Floats
    size: int = 1
    rows: int = 0

    @classmethod
    def of(cls, classes: int) -> Self:
        return cls(np.zeros((_CELLS, 1 + len(CLASS_RIVALS if classes else NUMBER_RIVALS), 2)))

    def add(self, losses: Floats) -> None:
        while self.rows + len(losses) > _CELLS * self.size:
            merged = self.sums[::2] + self.sums[1::2]
            self.sums, self.size = np.concatenate([merged, np.zeros_like(merged)]), 2 * self.size
        cells = (self.rows + np.arange(len(losses))) // self.size
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        self.sums[cells[starts]] += np.add.reduceat(losses, starts)
        self.rows += len(losses)

    def cells(self, most: int = _CELLS) -> tuple[Floats, Floats]:
        """The mean losses and the counts of rows in at most that many stretches of time."""
        filled = -(-self.rows // self.size)
        starts = np.arange(0, filled, -(-filled // most))
        if len(starts) > 2 and 2 * (self.rows - starts[-1] * self.size) < starts[1] * self.size:
            starts = starts[:-1]  # a stub of a few rows would only be noise
        counts = np.diff(starts * self.size, append=self.rows).astype(float)
        return np.add.reduceat(self.sums[:filled], starts) / counts[:, None, None], counts


def best_rivals(means: Floats, classes: int) -> tuple[int, int]:
    """For each metric, the place of the rival that did best, in hindsight. The model's own place is 0."""
    first, second = 1 + np.argmin(means[1:] * [1, -1 if classes else 1], axis=0)
    return int(first), int(second)


def judged(means: Floats, counts: Floats, classes: int) -> dict[str, Prequential]:
    """Both metrics, from the mean losses of consecutive stretches with these counts of rows."""
    units, found = Units.of(len(counts), times=np.arange(len(counts))), {}
    rivals = best_rivals(np.average(means, axis=0, weights=counts), classes)
    for at, (name, rival) in enumerate(zip(metrics_for(classes), rivals, strict=True)):
        measure = replace(
            MEASURES[name], formula=MeanLoss(attrgetter("values"), 0.5 if name == "rmse" else 1)
        )
        sides = [Predictions(np.zeros(len(counts)), means[:, who, at], weights=counts) for who in (0, rival)]
        scores = [estimate(measure, side, units) for side in sides]
        if name == "accuracy":
            # Blocks that all fared alike do not make the score surer than independent rows would.
            for side, each in enumerate(scores):
                low, high = wilson(each.value, counts.sum(), t_quantile(0.95, np.inf))
                scores[side] = replace(each, low=min(each.low, low), high=max(each.high, high))
        gain = advantage(measure, sides[0], sides[1], units)
        found[name] = Prequential(scores[0], scores[1], gain, NUMBER_RIVALS[rival - 1])
    return found
