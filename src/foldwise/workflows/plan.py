"""The options of a fit that are not about the table."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.learner import Learner
from foldwise.learners.registry import INTERPRETABLE, Wanted, find_learners
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import find_measure
from foldwise.selection.registry import Selector

DEFAULT_BUDGET = 60.0
COMBINATIONS = ("blend", "best", "vote", "stack")


@dataclass(frozen=True)
class Plan:
    """How to search and how to score. See `foldwise.fit` for each field."""

    budget: float | None = None
    trials: int | None = None
    metric: str | Measure | None = None
    costs: str | Mapping[str, float] | Costs | None = None
    cv: str | int | None = None
    learners: Wanted = None
    refit: bool = False
    seed: int = 0
    explain: bool = False
    select: str | None = None
    combine: str | None = None
    shape: str | None = None
    search: str | None = None
    warm_start: str | os.PathLike[str] | None = None
    replay: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and self.trials is not None:
            raise FoldwiseError("--budget and --trials both say when to stop. Give only one.")
        if self.budget is not None and not (isinstance(self.budget, Real) and 0 < self.budget < math.inf):
            raise FoldwiseError(f"--budget is a number of seconds above zero, not {self.budget!r}.")
        if self.trials is not None and not (isinstance(self.trials, Integral) and self.trials >= 1):
            raise FoldwiseError(f"--trials is a whole number from 1 up, not {self.trials!r}.")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise FoldwiseError(f"--seed is a whole number from 0 up, not {self.seed!r}.")
        if self.how not in (None, *COMBINATIONS) or (":" in str(self.combine) and self.how != "stack"):
            raise FoldwiseError(
                f"there is no way {self.combine!r} to combine. {suggest(str(self.how), COMBINATIONS)}"
            )
        wanted, _, _ = self.wanted, self.selector, self.top
        if self.select and (whole := [each.name for each in wanted if each.positional]):
            raise FoldwiseError(f"{whole[0]} needs every column in its place, so it cannot go with --select.")

    @property
    def wanted(self) -> list[Learner]:
        """The learners asked for.

        A shape goes to those that take one, and adds `cnn` to the default search.
        """
        found = find_learners(self.learners)
        if self.shape is None:
            return found
        found += [] if self.learners else find_learners("cnn")
        if not any("shape" in each.defaults for each in found):
            raise FoldwiseError("--shape is for cnn. Add that to --learners, or leave the shape out.")
        return [each.fixing(shape=self.shape) if "shape" in each.defaults else each for each in found]

    @property
    def interpretable(self) -> bool:
        return INTERPRETABLE in str(self.learners).lower() and all(each.readable for each in self.wanted)

    @property
    def positional(self) -> bool:
        return any(each.positional for each in self.wanted)

    @property
    def selector(self) -> Selector | None:
        return None if self.select is None else Selector.parse(self.select)

    @property
    def how(self) -> str | None:
        return self.combine and str(self.combine).partition(":")[0].strip().lower()

    def way(self, learners: list[Learner]) -> str:
        """How these are combined. A blend of lines is still a line, but trees and rules read only alone."""
        alone = all(each.readable for each in learners) and any(each.form != "linear" for each in learners)
        return self.how or ("best" if alone else "blend")

    @property
    def top(self) -> Learner:
        """The learner that a stack ends in."""
        return find_learners(str(self.combine).partition(":")[2] or "linear")[0]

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
            "learners": sorted(learner.name for learner in self.wanted) if self.learners else None,
            "select": self.selector and str(self.selector),
            "stack": self.how == "stack",
            "shape": self.shape and str(self.shape),
            "seed": int(self.seed),
            "limit": "trials" if self.trials else "budget",
        }
