"""Bayesian optimisation with scikit-learn's Gaussian process."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.improvement import Belief, Improving, warped
from foldwise.search.strategy import Result, Setup

# The cost grows with the cube of the results, so only the best and the latest are modelled.
_MOST_RESULTS, _MOST_FOR_KERNEL = 200, 80
# The kernel is learnt again whenever the results have grown by this factor.
_GROWTH = 1.4


class BayesGp(Improving):
    """A Matérn kernel with a length for each feature, and a learnt level of noise."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._learnt: tuple[int, Any] = 0, None

    def believe(self, known: list[Result], pending: Floats, rng: np.random.Generator) -> Belief:
        from sklearn.gaussian_process import GaussianProcessRegressor

        kernel = self._kernel(known)
        X, y = self._data(known, _MOST_RESULTS)
        process = GaussianProcessRegressor(kernel.k1, alpha=kernel.k2.noise_level, optimizer=None).fit(X, y)
        if len(pending):
            # Taking a pending result to be as expected removes the doubt around it, and so the pull.
            out = self.cube.features(pending, 0.5)
            process.fit(np.vstack([X, out]), np.append(y, np.maximum(process.predict(out), y.min())))

        def at(points: Floats) -> tuple[Floats, Floats]:
            return process.predict(self.cube.features(points, 0.5), return_std=True)

        return Belief(at, float(np.sqrt(kernel.k2.noise_level)))

    def _data(self, known: list[Result], most: int) -> tuple[Floats, Floats]:
        y = warped(known)
        latest = np.arange(max(len(y) - most // 2, 0), len(y))
        kept = np.append(np.argsort(y[: latest[0]], kind="stable")[: most // 2], latest)
        return self.cube.features(np.array([known[at].point for at in kept]), 0.5), y[kept]

    def _kernel(self, known: list[Result]) -> Any:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

        count = 5
        while (more := int(count * _GROWTH)) <= len(known):
            count = more
        if self._learnt[0] != count:
            X, y = self._data(known[:count], _MOST_FOR_KERNEL)
            # An option is two features away from any other, and a number's values lie a third apart.
            options = self.cube.options
            lengths = np.repeat(np.where(options, 1.5, 0.3), np.maximum(options, 1)) * self.cube.breadth**0.5
            kernel = ConstantKernel(1.0, (0.05, 50)) * Matern(lengths, (0.02, 100), nu=2.5)
            kernel += WhiteKernel(0.01, (1e-6, 2))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self._learnt = count, GaussianProcessRegressor(kernel, optimizer=_likeliest).fit(X, y).kernel_
        return self._learnt[1]


def _likeliest(objective: Callable[..., Any], start: Floats, bounds: Floats) -> tuple[Floats, float]:
    """The kernel's logs under a normal prior around their start. A few results alone would give extremes."""
    from scipy.optimize import minimize

    spreads = np.append(np.ones(len(start) - 1), 3.0)

    def with_prior(logs: Floats) -> tuple[float, Floats]:
        (value, slope), z = objective(logs), (logs - start) / spreads
        return value + z @ z / 2, slope + z / spreads

    options = {"maxiter": 25, "ftol": 1e-3}
    found = minimize(with_prior, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return found.x, found.fun
