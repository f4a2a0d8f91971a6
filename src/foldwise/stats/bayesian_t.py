"""The Bayesian correlated t-test of Corani and Benavoli."""

from dataclasses import dataclass

from foldwise.arrays import Floats
from foldwise.stats.corrected_t import corrected_error


@dataclass(frozen=True)
class Posterior:
    """The probabilities that the first learner leads by more than `rope`, is within it, or trails by more."""

    test: str
    rope: float
    better: float
    equivalent: float
    worse: float


def bayesian_t(differences: Floats, test_share: float, rope: float) -> Posterior:
    """Under a flat prior the mean difference follows Student's t, on the corrected test's scale."""
    from scipy.special import stdtr

    mean, error = float(differences.mean()), corrected_error(differences, test_share)
    better, worse = (
        float(stdtr(len(differences) - 1, (lead - rope) / error) if error else lead > rope)
        for lead in (mean, -mean)
    )
    return Posterior("Bayesian correlated t-test", rope, better, max(1 - better - worse, 0.0), worse)
