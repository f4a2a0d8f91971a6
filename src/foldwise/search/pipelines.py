"""One space for whole pipelines: the learner, its settings and preparation, and the columns it keeps."""

from collections.abc import Sequence

import numpy as np

from foldwise.learners.learner import Candidate, Learner, Settings
from foldwise.selection.registry import KEEP
from foldwise.spaces.dimensions import Choice, Integer, Space, When
from foldwise.trials.problem import Problem
from foldwise.trials.train import SELECT

LEARNER = "learner"
_ALL = "all"
_FEWEST_TO_SELECT_FROM = 12
_RARE_SHARE = 0.4
# What a candidate does when it has no such setting.
_UNSET = {SELECT: _ALL, "balance": 0.0, "timeless": False}


class Pipelines:
    """A learner's own setting is named like `lightgbm.rate`, and matters only under that learner."""

    def __init__(self, problem: Problem, learners: Sequence[Learner]) -> None:
        self.learners = {learner.name: learner for learner in learners}
        self._shared = _shared_space(problem, learners)
        self.space: Space = {LEARNER: Choice(*self.learners), **self._shared}
        for learner in learners:
            for name, span in learner.space.items():
                own = When(LEARNER, learner.name, span.span if isinstance(span, When) else span)
                if isinstance(span, When) and span.setting in learner.space:
                    own = When(f"{learner.name}.{span.setting}", span.values, span.span)
                elif isinstance(span, When) and learner.defaults[span.setting] not in span.values:
                    continue  # the user fixed the setting that it depends on
                self.space[f"{learner.name}.{name}"] = own

    def candidate(self, name: str, settings: Settings, time_share: float) -> Candidate:
        learner = self.learners[settings[LEARNER]]
        changes = {
            key: settings[own] for key in learner.space if (own := f"{learner.name}.{key}") in settings
        }
        shared = {
            key: settings[key] for key in self._shared if settings.get(key) not in (None, _UNSET.get(key))
        }
        return Candidate(name, learner, changes | shared, time_share)

    def settings(self, learner: str, own: Settings) -> Settings:
        """A candidate's settings under their names in the space. Empty if its learner is not in that."""
        if learner not in self.learners:
            return {}
        named = {**_UNSET, **own, LEARNER: learner} | {
            f"{learner}.{key}": value for key, value in own.items()
        }
        found: Settings = {}
        for name, span in self.space.items():
            if name in named and (not isinstance(span, When) or found.get(span.setting) in span.values):
                found[name] = named[name]
        return found


def _shared_space(problem: Problem, learners: Sequence[Learner]) -> Space:
    columns, selector = len(problem.schema.columns), problem.selector
    space: Space = {}
    if selector:
        fixed = selector.keep or columns == 1
        space[KEEP] = Choice(min(selector.keep or 1, columns)) if fixed else Integer(1, columns, log=True)
    elif columns >= _FEWEST_TO_SELECT_FROM and not any(learner.positional for learner in learners):
        space[SELECT] = Choice(_ALL, "mutual-information")
        space[KEEP] = When(SELECT, "mutual-information", Integer(max(columns // 10, 4), columns - 1))
    if problem.classes and np.bincount(problem.y).min() < _RARE_SHARE * len(problem.y) / problem.classes:
        space["balance"] = Choice(0.0, 0.5)
    if problem.clock in problem.schema.names:
        space["timeless"] = Choice(False, True)
    return space
