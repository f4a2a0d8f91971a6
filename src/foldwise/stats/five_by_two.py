"""Tests on five repeats of two-fold cross-validation. The differences come repeat by repeat."""

import math
from dataclasses import replace

from foldwise.arrays import Floats
from foldwise.stats.intervals import t_quantile
from foldwise.stats.outcome import Effect, Outcome, ratio
from foldwise.stats.paired_t import cohens_d


def five_by_two_t(differences: Floats, alpha: float = 0.05) -> Outcome:
    """Dietterich's test: the first difference alone, over the root of the mean variance within a repeat."""
    effect = "difference on the first fold", float(differences[0])
    error = math.sqrt(_variance(differences))
    return Outcome.from_t("5x2cv t-test", effect, error, 5, alpha, cohens_d(differences))


def five_by_two_f(differences: Floats, alpha: float = 0.05) -> Outcome:
    """Alpaydin's combined test, which uses all ten differences and so does not hang on their order."""
    from scipy.special import fdtrc, fdtri

    variance, mean = _variance(differences), float(differences.mean())
    f = ratio(float((differences**2).mean()), variance)
    # The mean varies no more than one fold does, however strongly the folds are correlated.
    arm = t_quantile(1 - alpha, 5) * math.sqrt(variance)
    effect = Effect("mean difference", mean, mean - arm, mean + arm)
    found = Outcome("5x2cv F-test", "F", f, float(fdtrc(10, 5, f)), alpha, effect, cohens_d(differences))
    return replace(found, critical_value=float(fdtri(10, 5, 1 - alpha)), df=(10, 5))


def _variance(differences: Floats) -> float:
    return float(differences.reshape(5, 2).var(axis=1, ddof=1).mean())
