"""How often prediction intervals hold the true value."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.errors import FoldwiseError
from foldwise.metrics.estimate import Estimate, estimate_columns
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.rates import rate
from foldwise.metrics.tabular import Tabular
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt

LEVELS, USUAL = (0.5, 0.8, 0.9, 0.95), 0.9
MOST_ROWS = 5000
_THIRDS = ("low", "middle", "high")
_FEWEST_IN_A_THIRD = 20


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Tabular):
    """The share of `rows` inside intervals of each `promised` level, overall and by size of prediction."""

    names: tuple[str, ...]
    promised: tuple[float, ...]
    covered: tuple[Estimate, ...]
    rows: int

    @classmethod
    def of(
        cls, held: Predictions, units: Units, bounds: Callable[[float], Floats], widen: float = 1.0
    ) -> "Coverage | None":
        """`bounds` gives the rows' intervals at a level. None if it can give none."""
        inside = {}
        for level in LEVELS:
            with suppress(FoldwiseError):
                low, high = bounds(level).T
                inside[level] = (low <= held.y) & (held.y <= high)
        lines = [
            (f"{level:.0%} range", level, rate(hit, held.weights, units, widen))
            for level, hit in inside.items()
        ]
        if USUAL in inside and len(held) >= 3 * _FEWEST_IN_A_THIRD and np.ptp(held.values):
            for name, rows in zip(_THIRDS, np.array_split(np.argsort(held.values), 3), strict=True):
                found = rate(inside[USUAL][rows], held.take(rows).weights, units.take(rows), widen)
                lines.append((f"{USUAL:.0%} range, {name} predictions", USUAL, found))
        if not lines:
            return None
        names, promised, covered = zip(*lines, strict=True)
        return cls(names, promised, covered, len(held))

    def columns(self) -> Columns:
        return {"interval": self.names, "promised": self.promised, **estimate_columns(self.covered)}

    def plot(self) -> "alt.LayerChart":
        columns = {**self.columns(), "name": self.names, "reference": self.promised}
        note = f"On {self.rows:,} rows, with 95% intervals."
        return whisker_list(columns, "Rows whose true value is in the range", "Interval coverage", note, "%")

    def __repr__(self) -> str:
        pairs = zip(self.names[: len(LEVELS)], self.covered, strict=False)
        return f"Coverage({', '.join(f'{name} {found.value:.1%}' for name, found in pairs)})"
