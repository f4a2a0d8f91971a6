"""Numeric predictions against their outcomes, counted in bins so that no single row shows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.bins import density_chart, histogram
from foldwise.charts.style import Columns
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.tabular import Tabular

if TYPE_CHECKING:
    import altair as alt

_TAIL = 0.005


@dataclass(frozen=True, eq=False, repr=False)
class Scatter(Tabular):
    """`counts[i, j]` rows were predicted in bin i of `edges` and observed in bin j. The end bins are open."""

    edges: Floats
    counts: Ints

    @classmethod
    def of(cls, held: Predictions) -> "Scatter":
        edges = _edges(np.concatenate([held.y, held.values]), len(held))
        size = len(edges) - 1
        cells = _places(held.values, edges) * size + _places(held.y, edges)
        return cls(edges, np.bincount(cells, minlength=size**2).reshape(size, size))

    def columns(self) -> Columns:
        across, up = np.nonzero(self.counts)
        return {"predicted": self.edges[across], "observed": self.edges[up], "rows": self.counts[across, up]}

    def plot(self) -> "alt.LayerChart":
        note = "The outermost squares also count the few rows beyond them."
        return density_chart(
            self.edges, self.counts, ("Predicted", "Observed"), "Predicted against observed", note
        )

    def __repr__(self) -> str:
        return f"Scatter({self.counts.sum():,} rows in {np.count_nonzero(self.counts)} squares)"


@dataclass(frozen=True, eq=False, repr=False)
class Residuals(Tabular):
    """How many rows have an outcome less its prediction in each bin of `edges`. The end bins are open."""

    edges: Floats
    counts: Ints

    @classmethod
    def of(cls, held: Predictions) -> "Residuals":
        errors = held.y - held.values
        edges = _edges(errors, len(held))
        return cls(edges, np.bincount(_places(errors, edges), minlength=len(edges) - 1))

    def columns(self) -> Columns:
        return {"from": self.edges[:-1], "to": self.edges[1:], "rows": self.counts}

    def plot(self) -> "alt.LayerChart":
        note = "The outermost bars also count the few rows beyond them."
        return histogram(self.edges, self.counts, "Observed minus predicted", "Residuals", note)

    def __repr__(self) -> str:
        return f"Residuals({self.counts.sum():,} rows in {len(self.counts)} bins)"


def _edges(values: Floats, rows: int) -> Floats:
    """Multiples of a round step, over all but the far tails."""
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    wanted = max(high - low, 1e-9 * abs(high), 1e-300) / np.clip(np.sqrt(rows), 8, 40)
    steps = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 2.5, 5, 10])
    step = steps[np.argmax(steps >= wanted)]
    return np.arange(np.floor(low / step), np.floor(high / step) + 2) * step


def _places(values: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges[1:-1], values, side="right")
