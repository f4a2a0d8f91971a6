"""Friedman's test that several learners rank alike. `ranks` has a row for each data set."""

import itertools
import math
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.stats.outcome import Effect, Outcome, ratio

_MOST_LISTED, _DRAWS = 50_000, 9_999


def rank_rows(merits: Floats) -> Floats:
    """Rank 1 for the highest merit in each row. Ties share their mean rank."""
    from scipy.stats import rankdata

    return rankdata(-merits, axis=1)


def friedman(ranks: Floats, alpha: float = 0.05, correct_ties: bool = True) -> Outcome:
    """The spread between mean ranks over the spread of all ranks. Its effect is Kendall's concordance."""
    from scipy.special import chdtrc, chdtri

    sets, learners = ranks.shape
    concordance = _concordance(ranks, correct_ties)
    statistic, df = sets * (learners - 1) * concordance, learners - 1
    return Outcome(
        "Friedman test",
        "chi-square",
        statistic,
        float(chdtrc(df, statistic)),
        alpha,
        Effect("Kendall's W", concordance, *_concordance_interval(ranks, concordance, alpha)),
        critical_value=float(chdtri(df, alpha)),
        df=(df,),
        least_p=math.exp((1 - sets) * math.lgamma(learners + 1)),
    )


def friedman_by_permutation(ranks: Floats, alpha: float = 0.05, seed: int = 0) -> Outcome:
    """The same statistic against shuffles within each data set: all of them, if they are few enough.

    With three learners on three data sets, the F approximation rejects a true null 19% of the time.
    """
    found, learners = friedman(ranks, alpha), ranks.shape[1]
    if exact := found.least_p * _MOST_LISTED >= 1:
        orders, sums = np.array(list(itertools.permutations(range(learners)))), ranks[:1]
        for row in ranks[1:]:
            sums = (sums[:, None] + row[orders]).reshape(-1, learners)
    else:
        shuffled = np.random.default_rng(seed).permuted(np.tile(ranks, (_DRAWS, 1, 1)), axis=2)
        sums = np.vstack([ranks.sum(axis=0), shuffled.sum(axis=1)])
    p_value = float(np.mean((sums**2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum()))
    test = "exact Friedman test" if exact else "Friedman permutation test"
    return replace(found, test=test, p_value=p_value, critical_value=math.nan, df=())


def _concordance(ranks: Floats, correct_ties: bool = True) -> float:
    learners = ranks.shape[1]
    overall = float(ranks.var()) if correct_ties else (learners**2 - 1) / 12
    return min(ratio(float(ranks.mean(axis=0).var()), overall), 1.0)


def _concordance_interval(ranks: Floats, concordance: float, alpha: float) -> tuple[float, float]:
    """Invert the noncentral chi-square, whose noncentrality is N (k - 1) times the population's W."""
    from scipy.special import chdtr, chndtrinc

    df, most = ranks.shape[1] - 1, len(ranks) * (ranks.shape[1] - 1)
    statistic = most * concordance
    low, high = (
        min(float(chndtrinc(statistic, df, tail)) / most, 1.0) if chdtr(df, statistic) > tail else 0.0
        for tail in (1 - alpha / 2, alpha / 2)
    )
    return low, max(high, concordance)
