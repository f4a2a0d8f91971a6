"""Nemenyi's test of every pair of mean ranks."""

import math
from functools import lru_cache

from foldwise.stats.outcome import Effect, Outcome


def rank_error(learners: int, sets: int) -> float:
    """The standard error of the difference between two mean ranks, when no learner is better."""
    return math.sqrt(learners * (learners + 1) / (6 * sets))


def nemenyi_difference(learners: int, sets: int, alpha: float = 0.05) -> float:
    """The critical difference: how far apart two mean ranks must be."""
    return _quantile(learners, alpha) * rank_error(learners, sets)


def nemenyi(lead: float, learners: int, sets: int, alpha: float = 0.05) -> Outcome:
    """Test a `lead` in mean rank. The p-value and the interval hold for all pairs at once."""
    error, critical = rank_error(learners, sets), _quantile(learners, alpha)
    effect = Effect("lead in mean rank", lead, lead - critical * error, lead + critical * error)
    p_value, least_p = (_tail(gap / error, learners) for gap in (abs(lead), learners - 1))
    return Outcome(
        "Nemenyi test", "q", abs(lead) / error, p_value, alpha, effect, None, critical, (), least_p
    )


@lru_cache(maxsize=64)
def _quantile(learners: int, alpha: float) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.isf(alpha, learners, math.inf)) / math.sqrt(2)


@lru_cache(maxsize=4096)
def _tail(q: float, learners: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.sf(q * math.sqrt(2), learners, math.inf))
