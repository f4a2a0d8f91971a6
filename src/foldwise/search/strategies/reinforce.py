"""A policy over the settings, improved by the REINFORCE gradient (Williams, 1992)."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.strategy import Result, Setup, Strategy

_MEAN_RATE, _SPREAD_RATE, _OPTION_RATE = 0.2, 0.08, 0.5
_WIDEST, _NARROWEST = 0.3, 0.02
# Every option keeps a part in this share of the draws.
_EXPLORING = 0.1
# A result's reward is its rank among this many before it.
_MEMORY = 16


class Reinforce(Strategy):
    """A softmax for each choice, and a normal distribution for each number.

    The reward runs from 1, for beating all the recent results, to -1. Its baseline is therefore zero, and
    the loss's scale does not matter. Only the settings that mattered to a result learn from it.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._means, self._spreads = np.full(len(self.cube), 0.5), np.full(len(self.cube), _WIDEST)
        self._logits = {axis: np.zeros(count) for axis, count in enumerate(self.cube.options) if count}
        self._losses: dict[int, float] = {}

    def ideas(self, number: int, rng: np.random.Generator) -> Iterator[Floats]:
        for result in self.known(number):
            if result.proposal.number not in self._losses:
                self._learn(result)
        while True:
            # What falls outside the range is reflected back into it.
            point = np.abs((rng.normal(self._means, self._spreads) + 1) % 2 - 1)
            for axis, logits in self._logits.items():
                chances = (1 - _EXPLORING) * _softmax(logits) + _EXPLORING / len(logits)
                point[axis] = (rng.choice(len(logits), p=chances) + 0.5) / len(logits)
            yield self.cube.tidy(point[None])[0]

    def _learn(self, result: Result) -> None:
        """One step along the reward times the gradient of the log chance, the natural one for numbers."""
        recent = [*self._losses.values()][-_MEMORY:]
        reward = sum((loss > result.loss) - (loss < result.loss) for loss in recent) / (len(recent) + 1)
        self._losses[result.proposal.number] = result.loss
        steps = np.nan_to_num(result.point - self._means)
        surprise = np.where(np.isnan(result.point), 0, np.minimum((steps / self._spreads) ** 2, 4) - 1)
        self._means = (self._means + _MEAN_RATE * reward * steps).clip(0, 1)
        self._spreads = (self._spreads * np.exp(_SPREAD_RATE * reward * surprise)).clip(_NARROWEST, _WIDEST)
        for axis, logits in self._logits.items():
            if np.isfinite(result.point[axis]):
                taken = np.arange(len(logits)) == self.cube.picks(result.point, axis)
                logits += _OPTION_RATE * reward * (taken - _softmax(logits))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()
