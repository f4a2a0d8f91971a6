"""When a candidate stops: at the checkpoint with the least loss over all the folds' held-out rows."""

import math

import numpy as np

from foldwise.arrays import Floats
from foldwise.trials.problem import Problem

# A gain smaller than this share of the loss does not renew a learner's patience.
_LEAST_GAIN = 2e-4
# Nor does a log loss that is merely sinking towards zero, as it does for ever once the classes are parted.
_LEAST_NATS = 2e-5


class Stopping:
    """Picking the best checkpoint flatters its scores.

    So `apart` holds, for each of the problem's `rechecks`, the scores of its second rows at the checkpoint
    that its first rows would have picked.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._shares = problem, problem.scored_weights / problem.scored_weights.sum()
        self.least = self._mark = math.inf
        self._floor = _LEAST_NATS if problem.classes else 0.0
        self._leasts = np.full(len(problem.rechecks), math.inf)
        self.curve: list[tuple[int, float]] = []
        self.stale = 0
        self.apart: Floats | None = None

    def improves(self, iterations: int, scores: Floats) -> bool:
        losses = self._shares * self._problem.row_losses(self._problem.scored_y, scores)
        loss = float(losses.sum())
        self.curve.append((iterations, loss))
        self._mark, self.stale = (
            (loss, 0)
            if loss < min(self._mark * (1 - _LEAST_GAIN), self._mark - self._floor)
            else (self._mark, self.stale + 1)
        )
        if math.isfinite(loss):
            self.apart = scores.copy() if self.apart is None else self.apart
            for place, (fit, check) in enumerate(self._problem.rechecks):
                if (part := losses[fit].sum()) < self._leasts[place]:
                    self._leasts[place], self.apart[check] = part, scores[check]
        best, self.least = loss < self.least, min(self.least, loss)
        return best
