"""The options of a fit that are not about the table."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from foldwise.data.room import Room
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.learner import Learner
from foldwise.learners.registry import INTERPRETABLE, Wanted, find_learners
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import find_measure
from foldwise.search.registry import AUTO, ROWS, find_strategy, strategy_name
from foldwise.selection.registry import Selector
from foldwise.workflows.limits import check_limits
from foldwise.workflows.replay import Note, Replay
from foldwise.workflows.warm_start import WarmStart, known_learners

DEFAULT_BUDGET = 60.0
COMBINATIONS = ("blend", "best", "vote", "stack")
# The options that a replay takes from the earlier run, unless they are given.
_REPLAYED = (
    *("metric", "costs", "cv", "learners", "refit", "seed"),
    *("select", "combine", "shape", "search", "memory"),
)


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
    memory: str | float | None = None

    def __post_init__(self) -> None:
        check_limits(self.budget, self.trials, self.seed)
        if self.replay is not None and not self.replayed:
            self._adopt(Replay.read(self.replay))
        if self.how not in (None, *COMBINATIONS) or (":" in str(self.combine) and self.how != "stack"):
            raise FoldwiseError(
                f"there is no way {self.combine!r} to combine. {suggest(str(self.how), COMBINATIONS)}"
            )
        wanted, *_ = self.wanted, self.selector, self.top, self.strategy, self.warm, self.room
        if self.select and self.how == "stack":
            raise FoldwiseError("a stack keeps every fold's own columns, so it cannot go with --select.")
        if self.select and (whole := [each.name for each in wanted if each.positional]):
            raise FoldwiseError(f"{whole[0]} needs every column in its place, so it cannot go with --select.")

    def _adopt(self, earlier: Replay) -> None:
        """A replay has no clock: the earlier ledger says what to train, and how far."""
        if self.warm_start is not None:
            raise FoldwiseError("--replay rebuilds a run and --warm-start begins a new search. Give one.")
        given = {each.name for each in fields(self) if getattr(self, each.name) != each.default}
        taken = {name: earlier.first.options.get(name) for name in _REPLAYED if name not in given}
        taken |= {"budget": None, "trials": earlier.trials, "warm_start": None, "replay": earlier}
        for name, value in taken.items():
            object.__setattr__(self, name, value)

    @property
    def replayed(self) -> Replay | None:
        return self.replay if isinstance(self.replay, Replay) else None

    @cached_property
    def room(self) -> Room:
        return Room.of(self.memory)

    @cached_property
    def warm(self) -> WarmStart | None:
        return None if self.warm_start is None else WarmStart.read(self.warm_start)

    @property
    def strategy(self) -> str | None:
        """The search as it is spelt here, or None for the default."""
        name, colon, fidelity = str(AUTO if self.search is None else self.search).partition(":")
        name = strategy_name(name, AUTO)
        if colon and (
            name == AUTO or fidelity.strip().lower() != ROWS or not find_strategy(name).multi_fidelity
        ):
            raise FoldwiseError(
                f"cannot read the search {self.search!r}. One that trains briefly first may be told to use "
                f"fewer rows, as in hyperband:{ROWS}."
            )
        return None if name == AUTO else name + f":{ROWS}" * bool(colon)

    @property
    def inherited(self) -> list[str]:
        """The learners that an earlier run adds to the default ones."""
        return self.replayed.first.inherited if self.replayed else self.warm.learners if self.warm else []

    @property
    def wanted(self) -> list[Learner]:
        """The learners asked for.

        A shape goes to those that take one, and adds `cnn` to the default search.
        """
        found = find_learners(self.learners)
        if not self.learners:
            more = [each for each in known_learners(self.inherited) if not each.positional]
            found = list(dict.fromkeys(found + more))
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

    def seconds_for(self, task: Task) -> float:
        """The budget that sizes the choices made after the search. A replay's is that of the earlier run."""
        if not self.replayed:
            return self.seconds
        return self.replayed.notes[self.replayed.ledger_of(task.target.name)].seconds or math.inf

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
            "search": self.strategy,
            "warm_start": self.warm and self.warm.digest,
            "replay": self.replayed and self.replayed.digest,
        }

    def note(self, task: Task) -> Note:
        """What a later replay needs to know."""
        learners = [self.learners] if isinstance(self.learners, str | Learner) else self.learners
        options = {name: getattr(self, name) for name in _REPLAYED} | {
            "metric": self.metric and self.measure(task).name,
            "costs": self.parsed_costs and self.parsed_costs.to_dict(),
            "learners": learners and [getattr(each, "name", each) for each in learners],
            "seed": int(self.seed),
        }
        seconds = self.seconds_for(task)
        return Note(self.identity(task), options, self.inherited, None if seconds == math.inf else seconds)
