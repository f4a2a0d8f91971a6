"""Closed-form intervals for a statistic whose error is a sum of one term for each row."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.stats.units import Units

Interval = tuple[float, float]
UNBOUNDED: Interval = (-math.inf, math.inf)


def t_quantile(level: float, df: float) -> float:
    """The multiple of a standard error in a two-sided interval. An infinite `df` gives the normal one."""
    from scipy.special import ndtri, stdtrit

    upper = (1 + level) / 2
    return float(ndtri(upper) if math.isinf(df) else stdtrit(df, upper))


def effective_count(shares: Floats) -> float:
    """Kish's count of equally weighted units that would be as precise. The shares add up to one."""
    return float(1 / (shares @ shares))


@dataclass(frozen=True)
class Spread:
    """How a statistic varies between samples: its standard error, skewness and degrees of freedom."""

    error: float
    skew: float
    df: float

    @classmethod
    def of(cls, influence: Floats, shares: Floats, units: Units) -> "Spread":
        """From each row's term in the statistic's error and its share of the weight. Needs two units."""
        sizes = units.sums(shares)
        # A unit pulls the statistic towards itself, which shrinks its own term by its leverage. For
        # equal units this is the usual n / (n - 1).
        terms = units.sums(influence) / np.sqrt(np.maximum(1 - sizes, 1e-12))
        squares = terms * terms
        variance = float(squares.sum())
        skew = float((squares / variance) @ terms) / math.sqrt(variance) if variance > 0 else 0.0
        return cls(math.sqrt(variance), skew, max(effective_count(sizes) - 1, 1.0))


def skewed_t(value: float, spread: Spread, level: float) -> Interval:
    """A t interval whose arm on the side of the long tail is stretched, as in the ABC interval.

    A sample that lacks the rare large losses has a small mean and a small variance together, so a
    symmetric interval misses on the flattering side. The other arm is not shortened, because the
    skewness of a small sample is too noisy to take coverage away on its word.
    """
    t = t_quantile(level, spread.df)
    acceleration = abs(spread.skew) / 6
    shifted = t + acceleration
    long = shifted / (1 - min(acceleration * shifted, 0.4)) ** 2
    below, above = (t, long) if spread.skew > 0 else (long, t)
    return value - below * spread.error, value + above * spread.error


def wilson(share: float, trials: float, quantile: float) -> Interval:
    """Wilson's score interval for a proportion. It keeps a width at none and at all."""
    pull = quantile**2 / trials
    centre = share + pull / 2
    half = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4)
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def logit_t(share: float, spread: Spread, level: float) -> Interval:
    """A t interval on the log-odds scale, for a value strictly between zero and one."""
    centre = math.log(share / (1 - share))
    half = t_quantile(level, spread.df) * spread.error / (share * (1 - share))
    return (1 + math.tanh((centre - half) / 2)) / 2, (1 + math.tanh((centre + half) / 2)) / 2
