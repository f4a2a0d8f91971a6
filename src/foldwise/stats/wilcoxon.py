"""Wilcoxon's signed-rank test, exact with ties and zeros.

SciPy is exact with ties only by listing all 2^n signs. Counting the rank sums instead takes polynomial time.
"""

import math
from functools import lru_cache

import numpy as np

from foldwise.arrays import Bools, Floats
from foldwise.stats.outcome import Effect, Outcome

MOST_EXACT = 200


def rank_sums(differences: Floats) -> tuple[float, float]:
    """R+ and R-. Zeros are ranked with the rest, and their ranks are split between the two."""
    return _sums(_ranks(differences), differences)


def _sums(ranks: Floats, differences: Floats) -> tuple[float, float]:
    above = float(ranks @ (np.sign(differences) + 1) / 2)
    return above, float(ranks.sum()) - above


def wilcoxon(differences: Floats, alpha: float = 0.05) -> Outcome:
    """The statistic is the smaller rank sum, which is significant at or below the critical value.

    An infinite difference, from a failure, takes the highest rank.
    """
    above, below = _sums(ranks := _ranks(differences), differences)
    signed, zeros = ranks[differences != 0], float(ranks[differences == 0].sum()) / 2
    chances = _at_most(tuple(np.sort(2 * signed).astype(int).tolist()))
    smaller, rejected = min(above, below), np.flatnonzero(2 * chances <= alpha)
    return Outcome(
        f"{'exact ' if len(signed) <= MOST_EXACT else ''}Wilcoxon signed-rank test",
        "T",
        smaller,
        min(1.0, 2 * float(chances[round(2 * (smaller - zeros))])),
        alpha,
        _hodges_lehmann(differences, alpha),
        Effect("rank-biserial correlation", (above - below) / (above + below)),
        zeros + float(rejected[-1]) / 2 if len(rejected) else math.nan,
        least_p=min(1.0, 0.5 ** (len(signed) - 1)),
    )


def walsh_averages(differences: Floats) -> Floats:
    """The mean of every two differences, as a square. A failure of each side cancels out."""
    with np.errstate(invalid="ignore"):
        means = np.add.outer(differences, differences) / 2
    return np.where(np.isnan(means), 0.0, means)


def _ranks(differences: Floats) -> Floats:
    """Ties share their mean rank. SciPy's rankdata would take half of the whole test's time."""
    ordered = np.sort(sizes := np.abs(differences))
    return (ordered.searchsorted(sizes, "left") + ordered.searchsorted(sizes, "right") + 1) / 2


@lru_cache(maxsize=16)
def _at_most(doubled: tuple[int, ...]) -> Floats:
    """Under random signs, the chance that the positive ranks add up to at most 0, 1/2, 1 and so on."""
    from scipy.special import ndtr

    total = sum(doubled)
    if len(doubled) > MOST_EXACT:
        spread = math.sqrt(sum(rank * rank for rank in doubled)) / 2
        return ndtr((np.arange(total // 2 + 1) - total / 2) / spread)
    counts = np.zeros(total // 2 + 1)
    counts[0] = 1
    for rank in doubled:
        counts[rank:] += counts[:-rank].copy()
    # Sums that cannot occur repeat the chance before them, and must not pass for critical values.
    return np.where(counts > 0, np.cumsum(counts) / 2.0 ** len(doubled), 1.0)


@lru_cache(maxsize=1)
def _pairs_and_cut(count: int, alpha: float) -> tuple[Bools, int]:
    """Which Walsh averages are distinct, and how many at each end lie outside the interval."""
    cut = (2 * _at_most(tuple(range(2, 2 * count + 1, 2)))[::2] <= alpha).sum()
    return np.tri(count, dtype=bool), int(cut)


def _hodges_lehmann(differences: Floats, alpha: float) -> Effect:
    """The median Walsh average, with the interval that inverts the test on untied ranks."""
    pairs, cut = _pairs_and_cut(len(differences), alpha)
    averages = np.sort(walsh_averages(differences)[pairs])
    low, high = (averages[cut - 1], averages[-cut]) if cut else (-math.inf, math.inf)
    middle = walsh_averages(averages[[(len(averages) - 1) // 2, len(averages) // 2]])[0, 1]
    return Effect("Hodges-Lehmann difference", float(middle), float(low), float(high))
