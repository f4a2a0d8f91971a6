"""The default search: the portfolio, then variations on whatever the blend is using."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.learners.learner import Candidate, Learner
from foldwise.search.portfolio import portfolio
from foldwise.spaces.dimensions import Real, active, near
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial

# A variation is drawn without the latest results, so that this many can run at once and still repeat exactly.
_LAG = 8
# A timed search ends after this many variations in which none earned a place in the blend.
_PATIENCE = 24


class Auto:
    """Candidates are numbered from 1. `blend` gives the weights of some successful trials.

    `yardsticks` are tried too, and never varied.
    """

    def __init__(
        self,
        problem: Problem,
        learners: Sequence[Learner],
        blend: Callable[[list[Trial]], Floats],
        yardsticks: Sequence[Candidate] = (),
    ) -> None:
        first, *rest = portfolio(problem, learners)
        self.portfolio = [first, *yardsticks[:1], *rest, *yardsticks[1:]]
        self._learners = {learner.name: learner for learner in learners}
        self._seed, self._blend = problem.seed, blend
        self._extended: set[str] = set()

    def needs(self, number: int) -> int:
        """For a run that must repeat exactly: the candidate up to which results must be in before
        this one.
        """
        return 0 if number <= len(self.portfolio) else max(len(self.portfolio), number - _LAG)

    def ask(self, number: int, known: list[Trial], seconds: float = math.inf) -> Candidate | None:
        """The candidate for this number, or None if nothing is worth the `seconds` that are left."""
        if number <= len(self.portfolio):
            return self.portfolio[number - 1]
        usable = [trial for trial in known if trial.scores is not None and trial.learner in self._learners]
        if not usable:
            return None
        weights = self._blend(usable)
        members = [trial for trial, weight in zip(usable, weights, strict=True) if weight]
        if seconds < math.inf:
            if longer := self._longer(members, known, seconds):
                return longer
            if number - max(len(self.portfolio), *(trial.number for trial in members)) > _PATIENCE:
                return None
        weights = (weights + 0.1 / len(usable)) * [
            t.seconds < 1.5 * seconds and self._varies(t) for t in usable
        ]
        if not weights.any():
            return None
        rng = np.random.default_rng([self._seed, number])
        parent = self.candidate(usable[rng.choice(len(usable), p=weights / weights.sum())])
        changes = near(parent.learner.space, parent.changes, rng)
        return Candidate(f"{parent.learner.name}-{number}", parent.learner, changes, 0.3)

    def candidate(self, trial: Trial) -> Candidate:
        return Candidate(trial.name, self._learners[trial.learner], trial.settings)

    def _varies(self, trial: Trial) -> bool:
        """With only a few choices to make, variations would mostly repeat one another."""
        spans = active(self._learners[trial.learner].space, trial.settings)
        return any(isinstance(span, Real) for _, span in spans)

    def _longer(self, members: list[Trial], known: list[Trial], seconds: float) -> Candidate | None:
        """A member that the clock held back gets another go once there is time for twice as much."""
        self._extended |= {trial.name for trial in known}
        for trial in members:
            name = f"{trial.name}+"
            if trial.cut_short and seconds > 2 * trial.seconds and name not in self._extended:
                self._extended.add(name)
                return replace(self.candidate(trial), name=name, time_share=1.0)
        return None
