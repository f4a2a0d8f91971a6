"""The search under --select: one candidate on a ladder of numbers of columns, then the rest on the best
number.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.learners.learner import Candidate, Learner
from foldwise.search.auto import Auto
from foldwise.selection.registry import KEEP
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial

_RUNGS = 9
_LADDER_SHARE = 0.6


def ladder(columns: int) -> list[int]:
    """Counts spread evenly on a log scale, from the middle outwards so that a short run has the likeliest."""
    counts = (
        np.arange(1, columns + 1)
        if columns <= _RUNGS
        else np.unique(np.geomspace(1, columns, _RUNGS).round())
    )
    return sorted(map(int, counts), key=lambda count: abs(math.log(count / math.sqrt(2 * columns))))


class Selecting(Auto):
    def __init__(
        self,
        problem: Problem,
        learners: Sequence[Learner],
        blend: Callable[[list[Trial]], Floats],
        yardsticks: Sequence[Candidate] = (),
    ) -> None:
        super().__init__(problem, learners, blend, yardsticks)
        assert problem.selector is not None
        (lead, *rest), columns, keep = self.portfolio, len(problem.schema.columns), problem.selector.keep
        self._counts = ladder(columns) if keep is None else [min(keep, columns)]
        share = min(lead.time_share, _LADDER_SHARE / len(self._counts))
        rungs = [
            Candidate(f"{lead.name}@{count}", lead.learner, lead.changes | {KEEP: count}, share)
            for count in self._counts
        ]
        self.portfolio = rungs + rest

    def needs(self, number: int) -> int:
        return max(super().needs(number), len(self._counts) if number > len(self._counts) else 0)

    def ask(self, number: int, known: list[Trial], seconds: float = math.inf) -> Candidate | None:
        candidate = super().ask(number, known, seconds)
        if candidate is None or KEEP in candidate.changes or candidate.learner.name not in self._learners:
            return candidate
        count = self._counts[0]
        if rungs := [trial for trial in known if 0 < trial.number <= len(self._counts) and not trial.error]:
            count = max(
                trial.settings[KEEP]
                for trial, weight in zip(rungs, self._blend(rungs), strict=True)
                if weight
            )
        return replace(candidate, name=f"{candidate.name}@{count}", changes=candidate.changes | {KEEP: count})
