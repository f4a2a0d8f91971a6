"""Model-based optimisation by expected improvement, whatever the model."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.arrays import Floats
from foldwise.search.strategy import Result, Strategy

_RANDOM_RESULTS = 5
_RANDOM_SHARE = 0.05
_DRAWN, _LEADERS, _STEPS = 300, 5, 50
# Dividing by the seconds themselves would spend the whole search on cheap and poor candidates.
_COST_POWER = 0.5
# What any evaluation costs, if only to propose it.
_LEAST_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class Belief:
    """`at` gives the mean and standard deviation of the true loss at some points. An observation of it
    has `noise` besides."""

    at: Callable[[Floats], tuple[Floats, Floats]]
    noise: float = 0.0


def expected_improvement(mean: Floats, spread: Floats, best: float, noise: float = 0.0) -> Floats:
    """The mean gain over `best`, discounted where one more look would show mostly noise (Huang, 2006)."""
    from scipy.special import ndtr

    spread = np.maximum(spread, 1e-9)
    z = (best - mean) / spread
    gain = spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
    return gain * (1 - noise / np.hypot(spread, noise))


def warped(results: list[Result]) -> Floats:
    """Standardised losses, with the worst pulled in by a logarithm. A failure counts as the worst."""
    losses = np.array([result.loss for result in results])
    finite = losses[np.isfinite(losses)]
    if not len(finite):
        return np.zeros(len(losses))
    gaps = np.minimum(losses, finite.max() + (0 if np.ptp(finite) else 1)) - finite.min()
    logs = np.log(gaps + (0.5 * np.median(gaps[gaps > 0]) if gaps.any() else 1))
    return (logs - logs.mean()) / (logs.std() if gaps.any() else 1)


class Improving(Strategy):
    """Under a budget, improvement is weighed against the seconds that a candidate is expected to take."""

    @abstractmethod
    def believe(self, known: list[Result], pending: Floats, rng: np.random.Generator) -> Belief:
        """A model of the `warped` losses."""

    def ideas(self, number: int, rng: np.random.Generator) -> Iterator[Floats]:
        known, pending = self.known(number), self.pending(number)
        if len(known) < _RANDOM_RESULTS or rng.random() < _RANDOM_SHARE:
            return iter(())
        # Threads only slow down matrices this small, and take the cores from the workers.
        with _thread_pools().limit(limits=1):
            points, gains = self._climb(known, self.believe(known, pending, rng), rng)
        return (points[at] for at in np.argsort(-gains, kind="stable") if self.is_new(points[at], number))

    def _climb(self, known: list[Result], belief: Belief, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Random points and neighbours of the best results, and then neighbours of the best of those."""
        cube, seen = self.cube, np.array([result.point for result in known])
        # The least loss that was seen may be luck, so the one to beat is the least that the model believes.
        believed, cost = belief.at(seen)[0], self._cost(known, seen)

        def around(points: Floats, losses: Floats) -> Floats:
            leaders = points[np.argsort(losses, kind="stable")[:_LEADERS]]
            return cube.near(np.repeat(leaders, _STEPS, axis=0), rng)

        def gains(points: Floats) -> Floats:
            return expected_improvement(*belief.at(points), believed.min(), belief.noise) / cost(points)

        first = np.vstack([cube.draw(rng, _DRAWN), around(seen, believed)])
        second = around(first, -(found := gains(first)))
        return np.vstack([first, second]), np.concatenate([found, gains(second)])

    def _cost(self, known: list[Result], seen: Floats) -> Callable[[Floats], Floats]:
        """A ridge regression of log seconds, since costs multiply. A number of trials knows no clock."""
        if self.setup.trials:
            return lambda points: np.ones(len(points))
        logs = np.log([result.seconds + _LEAST_SECONDS for result in known])
        X = self.cube.features(seen, 0.5)
        centred = X - X.mean(axis=0)
        slopes = np.linalg.solve(centred.T @ centred + 0.1 * np.eye(X.shape[1]), centred.T @ logs)
        return lambda points: np.exp(_COST_POWER * self.cube.features(points, 0.5) @ slopes)


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (so that its BLAS is among them)

    return ThreadpoolController()
