"""The bootstrap, for a statistic about which nothing is known."""

import math
from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.stats.intervals import UNBOUNDED, Interval, effective_count, t_quantile
from foldwise.stats.units import Units

FEWEST_DRAWS, MOST_DRAWS = 100, 400
ROW_BUDGET = 4_000_000


def bootstrap_interval(
    statistic: Callable[[Ints], float], shares: Floats, units: Units, level: float, seed: int
) -> Interval:
    """Resample whole units, and allow for their number with Student's t.

    Each arm is the longer of the percentile arm and the normal one, which steadies the few draws that
    a slow function allows. Samples on which the statistic is undefined are left out.
    """
    rows = len(units.index)
    draws = int(np.clip(ROW_BUDGET // rows, FEWEST_DRAWS, MOST_DRAWS))
    values = np.array([statistic(sample) for sample in units.resamples(draws, seed)])
    values = values[np.isfinite(values)]
    if len(values) < draws // 2:
        return UNBOUNDED
    value = statistic(np.arange(rows))
    df = max(effective_count(units.sums(shares)) - 1, 1.0)
    normal = t_quantile(level, math.inf)
    stretch = math.sqrt((df + 1) / df) * t_quantile(level, df) / normal
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    half = normal * float(values.std(ddof=1))
    return value - stretch * max(value - low, half), value + stretch * max(high - value, half)
