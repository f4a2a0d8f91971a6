"""Holm's step-down correction for a family of tests."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Floats


def holm(p_values: Sequence[float]) -> Floats:
    """Adjusted p-values. Rejecting those at or below alpha errs anywhere with a chance of at most alpha."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)
