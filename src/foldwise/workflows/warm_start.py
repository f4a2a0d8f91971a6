"""The best candidates of an earlier run, to begin another with."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from foldwise.errors import FoldwiseError
from foldwise.learners.learner import Candidate, Learner
from foldwise.learners.registry import find_learners
from foldwise.model.folder import load
from foldwise.model.model import Model
from foldwise.model.summary import Standing
from foldwise.selection.registry import KEEP
from foldwise.trials.train import SELECT

_MOST = 6
_PREFIX = "warm-"
_TIME_SHARES = 0.15, 0.5


@dataclass(frozen=True, eq=False)
class WarmStart:
    """For each target of the earlier run: its blend, heaviest first, and then its best other candidates."""

    path: Path
    leaders: dict[str, list[Standing]]

    @classmethod
    def read(cls, run: str | os.PathLike[str]) -> "WarmStart":
        found = load(run)
        models = [found] if isinstance(found, Model) else found.models
        if not (leaders := {model.target.name: some for model in models if (some := _leaders(model))}):
            raise FoldwiseError(f"no candidate of the run in {run} finished. Leave out --warm-start.")
        return cls(Path(run), leaders)

    @property
    def digest(self) -> str:
        listed = [(each.learner, each.settings) for some in self.leaders.values() for each in some]
        return hashlib.sha256(repr(listed).encode()).hexdigest()[:12]

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys(each.learner for some in self.leaders.values() for each in some))

    def candidates(self, target: str, learners: Sequence[Learner], selecting: bool) -> list[Candidate]:
        """Those of these `learners`. A run that is `selecting` decides the number of columns for itself."""
        usable = {learner.name: learner for learner in learners}
        leaders = self.leaders.get(target, next(iter(self.leaders.values())))
        if not (leaders := [each for each in leaders if each.learner in usable][:_MOST]):
            raise FoldwiseError(
                f"the best candidates in {self.path} use none of this run's learners. "
                f"Add one of {', '.join(self.learners)} to --learners, or leave out --warm-start."
            )
        whole = sum(each.seconds for each in leaders) or 1
        found: dict[str, Candidate] = {}
        for each in leaders:
            dropped = {"shape", *((SELECT, KEEP) if selecting or SELECT not in each.settings else ())}
            changes = {name: value for name, value in each.settings.items() if name not in dropped}
            # Next month's run starts from this one, so names must not grow, nor meet.
            name = f"{_PREFIX}{len(found) + 1}-{each.learner}"
            share = min(max(each.seconds / whole, _TIME_SHARES[0]), _TIME_SHARES[1])
            found.setdefault(
                repr((each.learner, changes)), Candidate(name, usable[each.learner], changes, share)
            )
        return list(found.values())


def known_learners(names: Sequence[str]) -> list[Learner]:
    """Those that the catalogue can make from their names. A user's own kernel is not among them."""
    found: list[Learner] = []
    for name in names:
        with suppress(FoldwiseError):
            found += find_learners(name)
    return found


def _leaders(model: Model) -> list[Standing]:
    board = [
        e for e in model.summary.leaderboard if e.learner != "baseline" and not e.status.startswith("failed")
    ]
    if model.summary.black_box:  # which were tried only as yardsticks
        readable = {each.name for each in known_learners([e.learner for e in board]) if each.readable}
        board = [each for each in board if each.learner in readable]
    return sorted(board, key=lambda each: -each.weight)[:_MOST]
