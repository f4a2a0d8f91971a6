"""Iman and Davenport's F form of Friedman's test, which is less conservative than the chi-square."""

from dataclasses import replace

from foldwise.arrays import Floats
from foldwise.stats.friedman import friedman
from foldwise.stats.outcome import Outcome, ratio


def iman_davenport(ranks: Floats, alpha: float = 0.05, correct_ties: bool = True) -> Outcome:
    """F = (N - 1) W / (1 - W). Where all agree F is infinite, and the p-value is the chance of that."""
    from scipy.special import fdtrc, fdtri

    found, (sets, learners) = friedman(ranks, alpha, correct_ties), ranks.shape
    f = ratio((sets - 1) * found.effect.value, 1 - found.effect.value)
    df = learners - 1, (learners - 1) * (sets - 1)
    return replace(
        found,
        test="Iman-Davenport test",
        symbol="F",
        statistic=f,
        p_value=max(float(fdtrc(*df, f)), found.least_p),
        critical_value=float(fdtri(*df, 1 - alpha)),
        df=df,
    )
