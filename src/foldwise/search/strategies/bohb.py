"""BOHB (Falkner, Klein and Hutter, 2018), with its usual constants and a floor under its bandwidths."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.search.strategies.hyperband import Hyperband
from foldwise.search.strategy import Result

GOOD_SHARE, CANDIDATES, RANDOM_SHARE, WIDENING = 0.15, 64, 1 / 3, 3
# The least bandwidth, times the points. By Scott's rule alone the good ones huddle, and stop moving.
_NARROWEST = 0.5


class Bohb(Hyperband):
    """Hyperband whose new candidates come from where good results are dense and bad ones sparse.

    The densities are those of the highest fidelity that has enough results.
    """

    def ideas(self, number: int, rng: np.random.Generator) -> Iterable[Floats]:
        if rng.random() < RANDOM_SHARE:
            return ()
        known, fewest = self.known(number), self.cube.breadth + 1
        levels: dict[float, list[Result]] = defaultdict(list)
        for result in known:
            levels[result.proposal.fidelity].append(result)
        if not (enough := [fidelity for fidelity, some in levels.items() if len(some) >= fewest + 2]):
            return ()
        results = levels[max(enough)]
        order = np.argsort(self.comparable(results, known), kind="stable")
        points = self.cube.filled(np.array([results[at].point for at in order]), rng)
        count = max(fewest, int(GOOD_SHARE * len(points)))
        good = _Density(points[:count], self.cube.options)
        bad = _Density(points[-max(fewest, len(points) - count) :], self.cube.options)
        drawn = self.cube.tidy(good.draw(rng))
        return drawn[np.argsort(bad.log_at(drawn) - good.log_at(drawn), kind="stable")]


class _Density:
    """A product of normal kernels for numbers and Aitchison-Aitken kernels for options, by Scott's rule.

    An option's bandwidth is the chance of drawing it afresh.
    """

    def __init__(self, points: Floats, options: Ints) -> None:
        self._points, self._options = points, options
        scott = 1.06 * len(points) ** (-1 / (4 + points.shape[1]))
        picks = np.floor(points * options)
        mixed = (picks[:, None] != picks[None, : 4 * CANDIDATES]).mean(axis=(0, 1))
        self._widths = np.where(
            options,
            (scott * mixed).clip(0.05, 1),
            np.maximum(scott * points.std(axis=0), _NARROWEST / len(points)),
        )

    def draw(self, rng: np.random.Generator) -> Floats:
        from scipy.special import ndtr, ndtri

        centres = self._points[rng.integers(len(self._points), size=CANDIDATES)]
        wide = WIDENING * self._widths
        numbers = centres + wide * ndtri(rng.uniform(ndtr(-centres / wide), ndtr((1 - centres) / wide)))
        options = np.where(rng.random(centres.shape) < self._widths, rng.random(centres.shape), centres)
        return np.where(self._options, options, numbers)

    def log_at(self, points: Floats) -> Floats:
        """Over only the settings that matter at each point."""
        options, widths, points = self._options, self._widths, points[:, None]
        numbers = -0.5 * ((points - self._points) / widths) ** 2 - np.log(widths)
        same = np.floor(points * options) == np.floor(self._points * options)
        choices = np.log(widths / np.maximum(options, 1) + same * (1 - widths).clip(0))
        logs = np.where(np.isnan(points), 0, np.where(options, choices, numbers)).sum(axis=2)
        return np.logaddexp.reduce(logs, axis=1) - np.log(len(self._points))
