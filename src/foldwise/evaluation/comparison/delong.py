"""DeLong's test of two AUCs on the same rows."""

import math

from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import AUC
from foldwise.stats.outcome import Outcome
from foldwise.stats.units import Units


def delong(ours: Predictions, theirs: Predictions, units: Units, alpha: float = 0.05) -> Outcome:
    """A z test on plain rows. Groups and blocks of time are few, so they get Student's t."""
    first, second, spread = AUC.gap(ours, theirs, units)
    df = math.inf if units.kind == "rows" else spread.df
    return Outcome.from_t("DeLong test", ("difference in AUC", first - second), spread.error, df, alpha, None)
