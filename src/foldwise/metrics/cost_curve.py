"""Cost curves: the loss of each model at its best threshold, for every balance of costs and classes.

The horizontal axis is the probability cost, p fn / (p fn + (1 - p) fp), where p is the share of positives.
The vertical axis is the expected cost over that of being wrong on every row. A fixed threshold is the line
from (0, false positive rate) to (1, false negative rate), and a model is the lower envelope of its lines.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.charts.lines import Line, line_chart
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError
from foldwise.metrics.costs import Costs
from foldwise.metrics.curves import named_rankings
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranking
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked
from foldwise.stats.isotonic import pool_adjacent_violators

if TYPE_CHECKING:
    import altair as alt

ONE_CLASS: Line = (np.array([0.0, 0.5, 1.0]), np.array([0.0, 0.5, 0.0]))
TIED = 1e-12


def lower_envelope(ranking: Ranking) -> Line:
    """The envelope's corners. Each is a side of the ROC curve's convex hull, which isotonic pooling finds."""
    weights = ranking.positives + ranking.negatives
    positives, negatives = ranking.positives[weights > 0], ranking.negatives[weights > 0]
    pools = pool_adjacent_violators(negatives / weights[weights > 0], weights[weights > 0])
    rise, run = (
        np.bincount(pools, positives) / positives.sum(),
        np.bincount(pools, negatives) / negatives.sum(),
    )
    x = run / (run + rise)
    y = x * (1 - np.cumsum(rise)) + (1 - x) * np.cumsum(run)
    inside = (x > 0) & (x < 1)
    return np.concatenate([[0], x[inside], [1]]), np.concatenate([[0], y[inside], [0]])


@dataclass(frozen=True)
class CostRange:
    """A stretch of probability cost, and of the ratio fn / fp at these rows' share of positives.

    `winners` are the cheapest models there: several if they tie, and none if always giving one class is
    as cheap.
    """

    winners: tuple[str, ...]
    start: float
    end: float
    ratio_start: float
    ratio_end: float


@dataclass(frozen=True, eq=False)
class CostCurves(Tabular):
    """Each model's lower envelope, and where it wins.

    An envelope picks thresholds with hindsight, so it lies a little under what new rows would cost.
    `chosen` holds what the decisions really made do cost, at the given costs or else at equal ones.
    """

    envelopes: dict[str, Line]
    ranges: tuple[CostRange, ...]
    chosen: dict[str, tuple[float, float]]

    @classmethod
    def of(cls, models: Mapping[str, Predictions], costs: Costs | None = None) -> "CostCurves":
        """For two-class models on the same rows."""
        if any(predictions.positive is None for predictions in models.values()):
            raise FoldwiseError("a cost curve needs a target with two classes.")
        costs = costs or Costs(1, 1)
        envelopes, chosen = {}, {}
        for name, predictions, ranking in named_rankings(models, ()):
            envelopes[name] = lower_envelope(ranking)
            actual, called = (
                predictions.y == predictions.positive,
                predictions.decided == predictions.positive,
            )
            stakes = np.where(actual, costs.fn, costs.fp)
            x, y = (
                predictions.mean(stakes * rows) / predictions.mean(stakes)
                for rows in (actual, actual != called)
            )
            chosen[name] = (x, y)
        odds = ranking.negatives.sum() / ranking.positives.sum()
        return cls(envelopes, _winning_ranges(envelopes, odds), chosen)

    @property
    def areas(self) -> dict[str, float]:
        """The mean height of each envelope: zero for a perfect model and 1/4 for a useless one."""
        return {name: float(np.trapezoid(y, x)) for name, (x, y) in self.envelopes.items()}

    def columns(self) -> Columns:
        x, y = np.hstack([np.array(line) for line in self.envelopes.values()])
        names = np.repeat(list(self.envelopes), [len(line[0]) for line in self.envelopes.values()])
        return {"curve": names, "probability_cost": x, "normalised_cost": y}

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "areas", "ranges") | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        note = (
            "Lower is better. Lines take the best threshold in hindsight, and a dot is the decisions made. "
            "The dashed line always gives one class."
        )
        axes = ("Probability cost (false negatives matter more to the right)", "Normalised expected cost")
        return line_chart(self.envelopes, axes, "Cost curve", note, ONE_CLASS, self.chosen)

    def __repr__(self) -> str:
        return f"CostCurves({', '.join(f'{name} {area:.4g}' for name, area in self.areas.items())})"


def _winning_ranges(envelopes: Mapping[str, Line], odds_against: float) -> tuple[CostRange, ...]:
    """Between neighbouring corners and crossings all lines are straight, so one point tells who wins."""
    lines = [*envelopes.values(), ONE_CLASS]
    corners = np.unique(np.concatenate([x for x, _ in lines]))
    edges = [corners]
    for first, second in combinations([np.interp(corners, *line) for line in lines], 2):
        gap = first - second
        at = np.flatnonzero(gap[:-1] * gap[1:] < -(TIED**2))
        edges.append(corners[at] + np.diff(corners)[at] * gap[at] / (gap[at] - gap[at + 1]))
    ends = np.unique(np.concatenate(edges))
    ends = np.append(ends[:-1][np.diff(ends) > 1e-9], 1.0)
    heights = np.array([np.interp((ends[:-1] + ends[1:]) / 2, *line) for line in lines])
    cheapest = heights <= heights.min(axis=0) + TIED
    wins = cheapest[:-1] & ~cheapest[-1]
    starts = np.flatnonzero(np.concatenate([[True], (wins[:, 1:] != wins[:, :-1]).any(axis=0)]))
    x = np.append(ends[starts], 1.0)
    ratios = np.append(odds_against * x[:-1] / (1 - x[:-1]), np.inf)
    names = np.array(list(envelopes))
    return tuple(
        CostRange(
            tuple(names[wins[:, start]].tolist()), *x[at : at + 2].tolist(), *ratios[at : at + 2].tolist()
        )
        for at, start in enumerate(starts)
    )
