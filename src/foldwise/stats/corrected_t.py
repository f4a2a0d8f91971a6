"""The corrected resampled t-test of Nadeau and Bengio."""

import math

from foldwise.arrays import Floats
from foldwise.stats.outcome import Outcome
from foldwise.stats.paired_t import mean_test


def corrected_t(differences: Floats, test_share: float, alpha: float = 0.05) -> Outcome:
    """Test paired scores of splits that each hold out `test_share` of one table's rows."""
    error = corrected_error(differences, test_share)
    return mean_test("corrected resampled t-test", differences, error, alpha)


def corrected_error(differences: Floats, test_share: float) -> float:
    """sqrt((1/J + n_test/n_train) var(d)), which allows for the overlap of the training sets."""
    overlap = test_share / (1 - test_share)
    return math.sqrt((1 / len(differences) + overlap) * differences.var(ddof=1))
