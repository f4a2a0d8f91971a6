"""The default search: the portfolio, in the order experience advises, then more of what the blend uses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from foldwise.arrays import Floats
from foldwise.learners.learner import HURRIED, Candidate, Learner
from foldwise.learners.registry import find_learners
from foldwise.search.experience import experience
from foldwise.search.meta_features import meta_features
from foldwise.search.portfolio import portfolio
from foldwise.spaces.dimensions import Real, active, near
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial

# A candidate is picked without the latest results, so that this many can run at once and repeat exactly.
_LAG = 8
# A timed search ends after this many variations in which none earned a place in the blend.
_PATIENCE = 24
# A member of this weight may train again for longer, once the time left is within these multiples of its own.
_HEAVY, _LONGER = 0.25, (1.8, 3.3)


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
        self._problem, self._blend = problem, blend
        # Learners that the user chose each keep their first turn.
        turns = 0 if set(learners) == set(find_learners(None)) else len(learners) - 1
        self._movable = [each for each in rest[turns:] if each.name in experience().candidates]
        self._asked: dict[int, str] = {}
        self._loss = cache(self._held_out_loss)

    def needs(self, number: int) -> int:
        """For a run that must repeat exactly: the last candidate whose result this one waits for."""
        return max(number - _LAG, len(self.portfolio) if number > len(self.portfolio) else 0)

    def ask(self, number: int, known: list[Trial], seconds: float = math.inf) -> Candidate | None:
        """The candidate for this number, or None if nothing is worth the `seconds` that are left."""
        self._asked |= {trial.number: trial.name for trial in known}
        for earlier in range(1, min(number, len(self.portfolio) + 1)):
            if earlier not in self._asked:  # it ran before a resume, and its result is not yet to be used
                self.ask(earlier, known[: self.needs(earlier) + 1])
        # Under --select, a name gains the number of columns.
        begun = {part for name in self._asked.values() for part in (name, name.rpartition("@")[0])}
        waiting = [each for each in self.portfolio if each.name not in begun]
        usable = [trial for trial in known if trial.scores is not None and trial.learner in self._learners]
        candidate = self._longer(usable, begun, seconds, bool(waiting)) or (
            self._advised(waiting, usable, begun) if waiting else self._variation(number, usable, seconds)
        )
        if candidate:
            self._asked[number] = candidate.name
        return candidate

    def candidate(self, trial: Trial) -> Candidate:
        return Candidate(trial.name, self._learners[trial.learner], trial.settings)

    def _advised(self, waiting: list[Candidate], usable: list[Trial], begun: set[str]) -> Candidate:
        """The next of the portfolio. A candidate that experience does not know keeps its place."""
        place, past = len(self.portfolio) - len(waiting), experience()
        fixed = [each for each in waiting if each not in self._movable]
        movable = {each.name: each for each in waiting if each in self._movable}
        if fixed and (not movable or self.portfolio.index(fixed[0]) <= place):
            return fixed[0]
        losses = {trial.name: self._loss(trial) for trial in usable if trial.name in past.candidates}
        tried = [name for name in past.candidates if name in begun]
        return movable[past.advise(self._features, tried, losses, list(movable))]

    def _longer(
        self, usable: list[Trial], begun: set[str], seconds: float, waiting: bool
    ) -> Candidate | None:
        """Another go for a heavy member that had more to learn. While others wait, it is left until late."""
        least, most = _LONGER[0], _LONGER[1] if waiting else math.inf
        due = [
            trial
            for trial in usable
            if least * trial.seconds < seconds < most * trial.seconds
            and f"{trial.name}+" not in begun
            and (trial.cut_short or trial.pace.get(HURRIED) or self._ended_at_its_best(trial))
        ]
        weights = dict(zip(usable, self._blend(usable), strict=True)) if due else {}
        if not due or weights[trial := max(due, key=weights.__getitem__)] < _HEAVY:
            return None
        longer = self.candidate(trial)
        changes = {"epochs": 4 * trial.settings["epochs"]} if self._ended_at_its_best(trial) else {}
        return replace(longer, name=f"{trial.name}+", changes=longer.changes | changes, time_share=0.5)

    def _ended_at_its_best(self, trial: Trial) -> bool:
        """For a learner on a schedule whose length the search may set."""
        if "epochs" not in self._learners[trial.learner].space or trial.curve is None or not len(trial.curve):
            return False
        return bool(trial.iterations >= 0.8 * trial.curve[-1, 0])

    def _variation(self, number: int, usable: list[Trial], seconds: float) -> Candidate | None:
        if not usable:
            return None
        weights = self._blend(usable)
        latest = max(trial.number for trial, weight in zip(usable, weights, strict=True) if weight)
        if seconds < math.inf and number - max(len(self.portfolio), latest) > _PATIENCE:
            return None
        weights = (weights + 0.1 / len(usable)) * [
            t.seconds < 1.5 * seconds and self._varies(t) for t in usable
        ]
        if not weights.any():
            return None
        rng = np.random.default_rng([self._problem.seed, number])
        parent = self.candidate(usable[rng.choice(len(usable), p=weights / weights.sum())])
        changes = near(parent.learner.space, parent.changes, rng)
        return Candidate(f"{parent.learner.name}-{number}", parent.learner, changes, 0.3)

    def _varies(self, trial: Trial) -> bool:
        """With only a few choices to make, variations would mostly repeat one another."""
        spans = active(self._learners[trial.learner].space, trial.settings)
        return any(isinstance(span, Real) for _, span in spans)

    def _held_out_loss(self, trial: Trial) -> float:
        assert trial.scores is not None
        return self._problem.held_out_loss(trial.scores) ** (
            0.5 if self._problem.loss.name == "squared" else 1
        )

    @cached_property
    def _features(self) -> Floats:
        return meta_features(self._problem)
