"""The options of a fit that are not about the table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.learners.learner import Learner
from foldwise.learners.registry import find_learners
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import find_measure

DEFAULT_BUDGET = 60.0


@dataclass(frozen=True)
class Plan:
    """How to search and how to score. See `foldwise.fit` for each field."""

    budget: float | None = None
    trials: int | None = None
    metric: str | Measure | None = None
    costs: str | Mapping[str, float] | Costs | None = None
    cv: str | int | None = None
    learners: str | Sequence[str | Learner] | None = None
    refit: bool = False
    seed: int = 0
    explain: bool = False

    def __post_init__(self) -> None:
        if self.budget is not None and self.trials is not None:
            raise FoldwiseError("--budget and --trials both say when to stop. Give only one.")
        if self.budget is not None and not (isinstance(self.budget, Real) and 0 < self.budget < math.inf):
            raise FoldwiseError(f"--budget is a number of seconds above zero, not {self.budget!r}.")
        if self.trials is not None and not (isinstance(self.trials, Integral) and self.trials >= 1):
            raise FoldwiseError(f"--trials is a whole number from 1 up, not {self.trials!r}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise FoldwiseError(f"--seed is a whole number from 0 up, not {self.seed!r}.")
        find_learners(self.learners)

    @property
    def seconds(self) -> float:
        return math.inf if self.trials else self.budget or DEFAULT_BUDGET

    @property
    def explaining(self) -> float:
        """The seconds of the budget that go to importance and effects."""
        return min(0.04 * self.seconds, 4.0) if self.explain and not self.trials else 0.0

    @property
    def parsed_costs(self) -> Costs | None:
        return None if self.costs is None else Costs.parse(self.costs)

    def measure(self, task: Task) -> Measure:
        return find_measure(self.metric, task.target.task, len(task.target.classes), self.parsed_costs)

    def identity(self, task: Task) -> dict[str, Any]:
        """What two runs must share for one to carry on from the other."""
        return {
            "data": task.fingerprint,
            "target": task.target.name,
            "positive": task.target.positive,
            "metric": self.measure(task).name,
            "costs": str(self.parsed_costs),
            "cv": str(self.cv),
            "learners": sorted(learner.name for learner in find_learners(self.learners))
            if self.learners
            else None,
            "seed": int(self.seed),
            "limit": "trials" if self.trials else "budget",
        }
