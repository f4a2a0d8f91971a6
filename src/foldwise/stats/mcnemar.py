"""McNemar's test of two classifiers on the same rows.

`only_first` rows were classed correctly by the first alone, and `only_second` by the second alone.
"""

import math
from dataclasses import replace

from foldwise.stats.intervals import t_quantile
from foldwise.stats.outcome import Effect, Outcome, ratio
from foldwise.stats.sign import wins_test


def mcnemar_exact(only_first: int, only_second: int, rows: int, alpha: float = 0.05) -> Outcome:
    """The sign test on the rows where the two disagree."""
    found = wins_test("exact McNemar test", only_first, only_second, alpha)
    margins = found.effect.value, found.effect.low, found.effect.high
    odds = Effect("odds ratio", *(ratio(1 + margin, 1 - margin) for margin in margins))
    return replace(found, effect=_gain(only_first, only_second, rows, alpha), size=odds)


def mcnemar_chi_square(only_first: int, only_second: int, rows: int, alpha: float = 0.05) -> Outcome:
    """The chi-square form, with the continuity correction."""
    from scipy.special import chdtrc, chdtri

    statistic = ratio(max(abs(only_first - only_second) - 1, 0) ** 2, only_first + only_second)
    return replace(
        mcnemar_exact(only_first, only_second, rows, alpha),
        test="McNemar chi-square test",
        symbol="chi-square",
        statistic=statistic,
        p_value=float(chdtrc(1, statistic)),
        critical_value=float(chdtri(1, alpha)),
        df=(1,),
    )


def _gain(only_first: int, only_second: int, rows: int, alpha: float) -> Effect:
    """Wald's interval after adding one row to each kind of disagreement, so that it keeps a width at none."""
    first, second = (only_first + 1) / (rows + 2), (only_second + 1) / (rows + 2)
    gap = first - second
    arm = t_quantile(1 - alpha, math.inf) * math.sqrt((first + second - gap**2) / (rows + 2))
    value = (only_first - only_second) / rows
    return Effect("difference in accuracy", value, max(gap - arm, -1.0), min(gap + arm, 1.0))
