"""Student's paired t-test."""

import math

from foldwise.arrays import Floats
from foldwise.stats.outcome import Effect, Outcome, ratio


def paired_t(differences: Floats, alpha: float = 0.05) -> Outcome:
    """Takes the differences to be independent. Folds share training rows, so on them it rejects too often."""
    count = len(differences)
    return mean_test("paired t-test", differences, float(differences.std(ddof=1)) / math.sqrt(count), alpha)


def mean_test(test: str, differences: Floats, error: float, alpha: float) -> Outcome:
    """Test the mean difference against a standard error, on one degree of freedom fewer than differences."""
    effect = "mean difference", float(differences.mean())
    return Outcome.from_t(test, effect, error, len(differences) - 1, alpha, cohens_d(differences))


def cohens_d(differences: Floats) -> Effect:
    return Effect("Cohen's d", ratio(float(differences.mean()), float(differences.std(ddof=1))))
