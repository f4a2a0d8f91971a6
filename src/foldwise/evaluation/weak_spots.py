"""The subgroups of the rows in which predictions go most wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Bools, Floats
from foldwise.charts.style import Columns, shortened
from foldwise.charts.whiskers import whisker_list
from foldwise.data.column import Column
from foldwise.metrics.estimate import Estimate, estimate, estimate_columns
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.rates import rate
from foldwise.metrics.registry import MEASURES
from foldwise.metrics.tabular import Tabular
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt

FEWEST_ROWS = 20
_SHOWN, _MOST_LEVELS, _FEW_NUMBERS = 6, 30, 8


@stored
@dataclass(frozen=True, eq=False, repr=False)
class WeakSpots(Tabular):
    """The worst subgroup of each of a few columns, by the share of wrong answers or the mean absolute error.

    `clear` marks those that are worse than the whole after allowing for the number that were `searched`.
    """

    names: tuple[str, ...]
    rows: tuple[int, ...]
    errors: tuple[Estimate, ...]
    clear: tuple[bool, ...]
    overall: float
    searched: int
    of_classes: bool

    @classmethod
    def of(cls, held: Predictions, units: Units, columns: Iterable[tuple[Column, Floats]]) -> "WeakSpots":
        """`columns` gives each column with its encoded cells in these rows."""
        losses = 1.0 * (held.decided != held.y) if held.n_classes else np.abs(held.y - held.values)
        overall, shares = held.mean(losses), held.shares
        gaps = shares * (losses - overall)
        # What each unit adds to the variance of a sum of gaps, for each unit of squared share.
        spread = np.square(gaps).sum() / np.square(shares).sum()

        def standard_errors(rows: Bools) -> float:
            signs = rows - shares @ rows
            alike = spread * np.square(shares * signs).sum()
            return float(gaps @ rows / np.sqrt(max(np.square(units.sums(gaps * signs)).sum(), alike, 1e-300)))

        worst, searched = [], 0
        for column, cells in columns:
            found = [
                (standard_errors(rows), f"{shortened(column.name)} {name}", rows)
                for name, rows in _subgroups(column, cells)
                if FEWEST_ROWS <= rows.sum() <= len(rows) - FEWEST_ROWS
            ]
            searched += len(found)
            worst += sorted((each for each in found if each[0] > 0), key=lambda each: -each[0])[:1]
        worst = sorted(worst, key=lambda each: -each[0])[:_SHOWN]
        worst.sort(key=lambda each: -held.take(each[2]).mean(losses[each[2]]))
        bar = NormalDist().inv_cdf(1 - 0.025 / max(searched, 1))
        return cls(
            tuple(name for _, name, _ in worst),
            tuple(int(rows.sum()) for *_, rows in worst),
            tuple(_error(held.take(rows), units.take(rows)) for *_, rows in worst),
            tuple(bool(size > bar) for size, *_ in worst),
            overall,
            searched,
            bool(held.n_classes),
        )

    def columns(self) -> Columns:
        return {
            "subgroup": self.names,
            "rows": self.rows,
            **estimate_columns(self.errors),
            "clear": self.clear,
        }

    def plot(self) -> "alt.LayerChart":
        parts = zip(self.names, self.rows, self.clear, strict=True)
        names = [f"{name} ({rows:,} rows){' *' * clear}" for name, rows, clear in parts]
        columns = {**self.columns(), "name": names, "reference": [self.overall] * len(names)}
        note = f"The worst of {self.searched:,} subgroups, so they look a little worse than they will prove. "
        note += "A star marks a gap too large for luck." if any(self.clear) else "Every gap here may be luck."
        axis, style = ("Wrong answers", "%") if self.of_classes else ("Average size of the error", None)
        return whisker_list(columns, axis, "Subgroups where it does worst", note, style)

    def __repr__(self) -> str:
        return f"WeakSpots({', '.join(self.names[:3]) or 'none'}{', ...' * (len(self.names) > 3)})"


def _error(held: Predictions, units: Units) -> Estimate:
    if held.n_classes:
        return rate(held.decided != held.y, held.weights, units)
    return estimate(MEASURES["mae"], held, units)


def _subgroups(column: Column, cells: Floats) -> Iterator[tuple[str, Bools]]:
    """Common levels, or quarters of a scale cut at round numbers, so that no name gives a cell away."""
    yield "is missing", np.isnan(cells)
    known = cells[~np.isnan(cells)]
    values, counts = np.unique(known, return_counts=True)
    if column.kind == "category":
        for code in values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]:
            if code < len(column.levels):
                yield f"is {shortened(column.levels[int(code)])}", cells == code
    elif column.kind == "number" and len(values) <= _FEW_NUMBERS:
        yield from ((f"is {value:g}", cells == value) for value in values)
    elif column.kind != "text" and len(known):
        cuts, dated = np.quantile(known, [0.25, 0.5, 0.75], method="lower"), column.kind == "date"
        reach = np.ptp(cuts) or np.ptp(known) or 1.0
        cuts = np.unique(cuts.round(0 if dated else 1 - int(np.floor(np.log10(reach)))))
        names = [str(np.datetime64(int(cut), "D")) if dated else f"{cut + 0.0:.10g}" for cut in cuts]
        yield f"{'before' if dated else 'under'} {names[0]}", cells < cuts[0]
        for (low, first), (high, last) in pairwise(zip(cuts, names, strict=True)):
            yield f"from {first} to under {last}", (low <= cells) & (cells < high)
        yield f"from {names[-1]} {'on' if dated else 'up'}", cells >= cuts[-1]
