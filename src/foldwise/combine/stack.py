"""Stacking: a second model that learns from the candidates' held-out scores."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.combine.ensemble import Ensemble, fold_members
from foldwise.forms.variation import Variation
from foldwise.learners.learner import Candidate
from foldwise.trials.problem import Problem
from foldwise.trials.train import train


@stored
@dataclass(frozen=True, eq=False)
class Stack(Ensemble):
    """`top` reads the scores of each candidate in turn, each the mean of that candidate's members."""

    top: Ensemble

    def scores(self, X: Floats) -> Floats:
        return self.top.scores(np.hstack([part.scores(X) for part in self.candidates]))

    def vary(self, X: Floats, variation: Variation) -> Floats:
        below = np.concatenate([part.vary(X, variation) for part in self.candidates], axis=2)
        return self.top.scores(below.reshape(-1, below.shape[2])).reshape(*below.shape[:2], -1)

    def shapley(self, X: Floats, background: Floats, columns: int) -> None:
        return None

    @cached_property
    def candidates(self) -> list[Ensemble]:
        parts = []
        for name in dict.fromkeys(member.candidate for member in self.members):
            own = [member for member in self.members if member.candidate == name]
            parts.append(Ensemble(tuple(replace(member, weight=1 / len(own)) for member in own)))
        return parts


def fit_top(
    problem: Problem, scores: Floats, candidate: Candidate, seconds: float = math.inf
) -> tuple[Ensemble, Floats, np.ndarray]:
    """The second model, from scores of shape (candidates, held-out rows, outputs).

    Also its own held-out scores, and their places in `Folds.scored`.
    """
    above = problem.derived(
        problem.folds.scored, np.hstack(list(scores), dtype=np.float64), keep_columns=False
    )
    trial, models = train(above, candidate, time.time() + seconds)
    assert trial.scores is not None
    return Ensemble(tuple(fold_members(trial.name, 1.0, models))), trial.scores, above.folds.scored
