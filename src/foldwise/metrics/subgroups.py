"""One measure on each subgroup of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.metrics.estimate import Estimate, estimate, estimate_columns
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.tabular import Tabular
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt

MOST_LEVELS = 20
NUMBER_BANDS = 4
MISSING = "(missing)"


@dataclass(frozen=True, eq=False)
class Levels:
    """The subgroups' names, and each row's place among them."""

    names: tuple[str, ...]
    index: Ints

    @classmethod
    def of_labels(cls, labels: Sequence[str | None] | Array) -> "Levels":
        """In alphabetical order. Past `MOST_LEVELS` the rarest are pooled, so that every row is counted."""
        places: dict[str | None, int] = {}
        index = np.array([places.setdefault(label, len(places)) for label in labels], dtype=np.intp)
        counts = np.bincount(index)
        named = sorted(
            (label for label in places if label is not None), key=lambda label: -counts[places[label]]
        )
        names = sorted(named if len(named) <= MOST_LEVELS else named[: MOST_LEVELS - 1])
        moved = np.full(len(places), len(names))
        moved[[places[name] for name in names]] = np.arange(len(names))
        if len(names) < len(named):
            names.append(f"({len(named) - len(names):,} rarer levels)")
        if None in places:
            moved[places[None]] = len(names)
            names.append(MISSING)
        return cls(tuple(names), moved[index])

    @classmethod
    def of_numbers(cls, values: Floats, spell: Callable[[float], str] | None = None) -> "Levels":
        """Each value if there are few, or else quartiles, named by the least and greatest value in each."""
        known = ~np.isnan(values)
        starts = np.unique(values[known])
        if len(starts) > MOST_LEVELS:
            ordered = np.sort(values[known])
            quartiles = ordered[np.arange(NUMBER_BANDS) * len(ordered) // NUMBER_BANDS]
            # A least value that fills several quartiles, such as zero, is a band of its own.
            starts = np.unique(np.append(quartiles, starts[int(quartiles[1] == starts[0])]))
        index = np.where(known, np.searchsorted(starts, values, side="right") - 1, len(starts))
        ends = [values[index == place].max() for place in range(len(starts))]
        spell = spell or _shortest_spelling(np.union1d(starts, ends))
        names = [
            spell(a) if a == b else f"{spell(a)} to {spell(b)}" for a, b in zip(starts, ends, strict=True)
        ]
        return cls(tuple(names + [MISSING] * (not known.all())), index)


def _shortest_spelling(numbers: Floats) -> Callable[[float], str]:
    """Whole numbers in full, and others to as few digits as keep these distinct numbers apart."""

    def spell(digits: int, number: float) -> str:
        return f"{number:.0f}" if number == round(number) and abs(number) < 1e15 else f"{number:.{digits}g}"

    enough = (
        digits for digits in range(4, 18) if len({spell(digits, each) for each in numbers}) == len(numbers)
    )
    return partial(spell, next(enough))


@dataclass(frozen=True, eq=False)
class Subgroups(Tabular):
    """`baselines` scores the same feature-free prediction on each subgroup, since some are simply easier."""

    column: str
    names: tuple[str, ...]
    rows: Ints
    estimates: tuple[Estimate, ...]
    baselines: Floats

    @classmethod
    def of(
        cls,
        measure: Measure,
        ours: Predictions,
        blind: Predictions,
        units: Units,
        column: str,
        levels: Levels,
        seed: int = 0,
    ) -> "Subgroups":
        members = [np.flatnonzero(levels.index == place) for place in range(len(levels.names))]
        estimates = tuple(estimate(measure, ours.take(rows), units.take(rows), seed=seed) for rows in members)
        baselines = np.array([measure.score(blind.take(rows)) for rows in members])
        return cls(column, levels.names, np.bincount(levels.index), estimates, baselines)

    @property
    def metric(self) -> str:
        return self.estimates[0].metric

    def columns(self) -> Columns:
        ends = estimate_columns(self.estimates)
        return {"subgroup": self.names, "rows": self.rows, **ends, "baseline": self.baselines}

    def to_dict(self) -> dict[str, Any]:
        return {"column": self.column, "metric": self.metric, **super().to_dict()}

    def plot(self) -> "alt.LayerChart":
        names = [f"{name} (n = {rows:,})" for name, rows in zip(self.names, self.rows, strict=True)]
        columns = {**self.columns(), "name": names, "reference": self.baselines}
        note = "Bars are 95% intervals. A grey tick is the baseline that ignores the features."
        return whisker_list(columns, self.metric, f"{self.metric} by {self.column}", note)

    def __repr__(self) -> str:
        return f"Subgroups({self.metric} by {self.column}, {len(self.names)} subgroups)"
