"""Isotonic regression on a short sequence."""

import numpy as np

from foldwise.arrays import Floats, Ints


def pool_adjacent_violators(values: Floats, weights: Floats) -> Ints:
    """The pool of each value, such that the pools' weighted means strictly rise and fit best."""
    pools: list[tuple[float, float, int]] = []
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        size = 1
        while pools and pools[-1][0] >= mean:
            last_mean, last_weight, last_size = pools.pop()
            mean = (mean * weight + last_mean * last_weight) / (weight + last_weight)
            weight, size = weight + last_weight, size + last_size
        pools.append((mean, weight, size))
    return np.repeat(np.arange(len(pools)), [size for _, _, size in pools])
