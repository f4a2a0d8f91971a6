"""The sign test."""

import math
from functools import lru_cache

import numpy as np

from foldwise.arrays import Floats
from foldwise.stats.outcome import Effect, Outcome


def sign_test(differences: Floats, alpha: float = 0.05) -> Outcome:
    """An exact binomial test of the wins. Ties say nothing about which is better, and are left out."""
    return wins_test("sign test", int((differences > 0).sum()), int((differences < 0).sum()), alpha)


@lru_cache(maxsize=1024)
def wins_test(test: str, wins: int, losses: int, alpha: float) -> Outcome:
    """The critical value is the fewest wins, by either side, that are significant."""
    from scipy.special import betainc, betaincinv

    count, name = wins + losses, "share of wins less share of losses"
    if not count:
        return Outcome(test, "wins", 0, 1.0, alpha, Effect(name, 0.0, -1.0, 1.0), least_p=1.0)
    # SciPy's binomtest searches for these bounds of Clopper and Pearson, which takes a millisecond a pair.
    low = betaincinv(wins, losses + 1, alpha / 2) if wins else 0.0
    high = betaincinv(wins + 1, losses, 1 - alpha / 2) if losses else 1.0
    effect = Effect(name, *(float(2 * share - 1) for share in (wins / count, low, high)))
    most = np.arange(1, count + 1)
    p_values = np.minimum(2 * betainc(most, count - most + 1, 0.5), 1)
    enough, p_value = most[p_values <= alpha], float(p_values[max(wins, losses) - 1])
    critical = float(enough[0]) if len(enough) else math.nan
    return Outcome(test, "wins", wins, p_value, alpha, effect, None, critical, (), 0.5 ** (count - 1))
