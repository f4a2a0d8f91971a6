"""Which settings mattered: a functional ANOVA of a kernel model of the results (Durrande and others, 2013).

It takes milliseconds and no training library, so every fit can afford it.
"""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.splits.structure import partition

FEWEST_RESULTS, _MOST_RESULTS = 8, 100
_LENGTH, _NOISES, _ROUNDS, _PARTS = 0.3, (0.1, 1.0), 4, 5


def importance(points: Floats, options: Ints, losses: Floats) -> Floats:
    """Each axis's share of the variation in the losses' ranks, alone or together with others.

    The shares add up to what the model explains of results that it has not seen, so luck goes to no axis.
    """
    some = np.unique(np.linspace(0, len(losses) - 1, _MOST_RESULTS).round().astype(int))
    points, losses = points[some], losses[some]
    if not np.ptp(losses):
        return np.zeros(len(options))
    y = np.sign(losses[:, None] - losses).sum(axis=1)
    y, kernels = y / y.std(), np.array(list(map(_kernel, points.T, options)))
    shares, varied = np.zeros(len(options)), kernels.any(axis=(1, 2))
    if not len(kernels := kernels[varied]):
        return shares
    explained, noise = max((_explained(kernels, y, noise), noise) for noise in _NOISES)
    shares[varied] = _fit(kernels, y, noise)[2] * max(explained, 0.0)
    return shares


def _explained(kernels: Floats, y: Floats, noise: float) -> float:
    """The cross-validated share of a standardised `y`."""
    missed = 0.0
    for train, test in partition(np.arange(len(y)) % _PARTS):
        weights, dual, _ = _fit(kernels[:, train][:, :, train], y[train], noise)
        guesses = np.prod(1 + weights[:, None, None] * kernels[:, test][:, :, train], axis=0) @ dual
        missed += np.sum((y[test] - guesses) ** 2) / len(y)
    return 1 - missed


def _fit(kernels: Floats, y: Floats, noise: float) -> tuple[Floats, Floats, Floats]:
    """Each axis's weight, the dual coefficients and the shares. Weights follow the shares, round by round."""
    shares = np.full(len(kernels), 1 / len(kernels))
    for _ in range(_ROUNDS):
        weights = 0.99 * np.sqrt(shares)
        factors = 1 + weights[:, None, None] * kernels
        whole = factors.prod(axis=0)
        dual = np.linalg.solve(whole + noise * np.eye(len(y)), y)
        effects = ((whole - whole / factors) @ dual).var(axis=1)
        shares = effects / (effects.sum() or 1)
    return weights, dual, shares


def _kernel(values: Floats, options: int) -> Floats:
    """Centred over the points where the setting matters, and zero at the others."""
    there = np.flatnonzero(np.isfinite(values))
    gaps = values[there, None] - values[there]
    alike = (gaps == 0) * 1.0 if options else np.exp(-0.5 * (gaps / _LENGTH) ** 2)
    kernel = np.zeros((len(values), len(values)))
    if len(there):
        kernel[np.ix_(there, there)] = alike - alike.mean(axis=0) - alike.mean(axis=1)[:, None] + alike.mean()
    return kernel
