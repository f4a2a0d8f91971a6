"""The share of rows in which something happens, with its interval."""

import numpy as np

from foldwise.arrays import Bools, Floats
from foldwise.metrics.estimate import Estimate, estimate
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.stats.units import Units


def rate(happened: Bools, weights: Floats | None, units: Units, widen: float = 1.0) -> Estimate:
    """It is the accuracy of saying that it always happens."""
    rows = len(happened)
    always = Predictions(happened, np.broadcast_to([0.0, 1.0], (rows, 2)), np.ones(rows, np.intp), weights)
    return estimate(MEASURES["accuracy"], always, units, widen=widen)
