"""Whether probabilities mean what they say: in the large, along a line, and bin by bin."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_line
from foldwise.metrics.estimate import Estimate, estimate_columns, linear_estimate
from foldwise.metrics.means import SMALLEST_PROBABILITY
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.rates import rate
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked
from foldwise.stats.logistic import logistic_fit
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt

MOST_BINS, ROWS_IN_A_BIN = 10, 20


@dataclass(frozen=True, eq=False)
class Reliability(Tabular):
    """The calibration of the positive class or, with more classes, of the likeliest one.

    `in_the_large` is the observed rate less the mean probability. `slope` is that of a logistic regression
    on the log-odds: under 1, the model is too sure. `intercept` is the shift in log-odds that would put
    the mean right, with the slope held at 1. `error` is the mean gap over the bins, and `error_by_chance`
    is the gap that sampling alone would leave if the probabilities were right and rows independent.
    """

    of_likeliest: bool
    rows: Ints
    predicted: Floats
    observed: tuple[Estimate, ...]
    in_the_large: Estimate
    slope: Estimate
    intercept: Estimate
    error: float
    error_by_chance: float

    @classmethod
    def of(cls, predictions: Predictions, units: Units) -> "Reliability":
        watched = predictions.values.argmax(axis=1) if predictions.positive is None else predictions.positive
        said = predictions.values[np.arange(len(predictions)), watched]
        happened, shares = (predictions.y == watched).astype(np.float64), predictions.shares
        members = quantile_bins(said, shares)
        mass, expected, gaps, variances = (
            np.array([shares[rows] @ each[rows] for rows in members])
            for each in (np.ones(len(said)), said, happened - said, shares * said * (1 - said))
        )
        gap = float(gaps.sum())
        return cls(
            predictions.positive is None,
            np.array([len(rows) for rows in members]),
            expected / mass,
            tuple(rate(happened[at] > 0, predictions.take(at).weights, units.take(at)) for at in members),
            linear_estimate("in_the_large", gap, shares * (happened - said - gap), shares, units),
            *_line(said, happened, shares, units),
            float(np.abs(gaps).sum()),
            float(np.sqrt(variances).sum()) * math.sqrt(2 / math.pi),
        )

    def columns(self) -> Columns:
        return {"rows": self.rows, "predicted": self.predicted, **estimate_columns(self.observed, "observed")}

    def to_dict(self) -> dict[str, Any]:
        figures = picked(self, "in_the_large", "slope", "intercept", "error", "error_by_chance")
        return (
            {"of": "likeliest class" if self.of_likeliest else "positive class"} | figures | super().to_dict()
        )

    def plot(self) -> "alt.LayerChart":
        watched = "likeliest" if self.of_likeliest else "positive"
        slope = f"Slope {self.slope.value:.2f}. " if math.isfinite(self.slope.value) else ""
        note = f"{slope}Calibration error {self.error:.3f}, where chance gives {self.error_by_chance:.3f}."
        axes = (f"Predicted probability of the {watched} class", "Observed rate")
        return whisker_line(self.columns(), axes, "Reliability", note)

    def __repr__(self) -> str:
        slope, intercept = self.slope.value, self.intercept.value
        return f"Reliability(slope {slope:.3g}, intercept {intercept:.3g}, error {self.error:.3g})"


def quantile_bins(values: Floats, shares: Floats) -> list[Ints]:
    """The rows of each bin. Bins hold equal weight, equal values share one, and few rows get fewer bins."""
    bins = min(MOST_BINS, max(len(values) // ROWS_IN_A_BIN, 2))
    _, levels = np.unique(values, return_inverse=True)
    mass = np.bincount(levels, shares)
    cells = np.minimum(((np.cumsum(mass) - mass / 2) * bins).astype(np.intp), bins - 1)[levels]
    members = (np.flatnonzero((cells == cell) & (shares > 0)) for cell in range(bins))
    return [rows for rows in members if len(rows)]


def _line(said: Floats, happened: Floats, shares: Floats, units: Units) -> tuple[Estimate, Estimate]:
    """The slope and the intercept. Each is undefined where the rows are separable or all alike."""
    said = np.clip(said, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    odds, ones = np.log(said / (1 - said)), np.ones(len(said))

    def coefficient(name: str, columns: Floats, offset: Floats) -> Estimate:
        fit = logistic_fit(columns, happened, shares, offset)
        if fit is None:
            return Estimate(name, math.nan, math.nan, math.nan)
        return linear_estimate(name, fit[0][0], fit[1][0], shares, units)

    return coefficient("slope", np.array([odds, ones]), 0 * ones), coefficient("intercept", ones[None], odds)
