"""Reliability for numbers: the mean outcome among rows with like predictions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_line
from foldwise.metrics.estimate import Estimate, estimate_columns, linear_estimate
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.reliability import quantile_bins
from foldwise.metrics.tabular import Tabular
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False)
class Agreement(Tabular):
    """By quantile of the prediction. A model of the mean should lie on the diagonal."""

    rows: Ints
    predicted: Floats
    observed: tuple[Estimate, ...]

    @classmethod
    def of(cls, predictions: Predictions, units: Units) -> "Agreement":
        members = quantile_bins(predictions.values, predictions.shares)
        predicted, observed = [], []
        for rows in members:
            part = predictions.take(rows)
            mean = part.mean(part.y)
            predicted.append(part.mean(part.values))
            observed.append(
                linear_estimate("mean", mean, part.shares * (part.y - mean), part.shares, units.take(rows))
            )
        return cls(np.array([len(rows) for rows in members]), np.array(predicted), tuple(observed))

    def columns(self) -> Columns:
        return {"rows": self.rows, "predicted": self.predicted, **estimate_columns(self.observed, "observed")}

    def plot(self) -> "alt.LayerChart":
        note = "Means by quantile of the prediction, with 95% intervals."
        return whisker_line(self.columns(), ("Predicted", "Observed"), "Observed against predicted", note)

    def __repr__(self) -> str:
        return f"Agreement({len(self.rows)} bins)"
