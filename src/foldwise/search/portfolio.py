"""The candidates that every run starts with, in the order they are tried."""

from collections.abc import Sequence

import numpy as np

from foldwise.learners.learner import Candidate, Learner, Settings
from foldwise.trials.problem import Problem

# Name, learner, changes to its defaults, and the share of all the workers' time that it may take.
Entry = tuple[str, str, Settings, float]

_USUAL: list[Entry] = [
    ("lightgbm", "lightgbm", {}, 0.2),
    ("linear", "linear", {}, 0.04),
    ("mlp", "mlp", {}, 0.2),
    ("extra-trees", "extra-trees", {}, 0.06),
]
_LARGE: list[Entry] = _USUAL
_BALANCED: Entry = ("lightgbm-balanced", "lightgbm", {"leaves": 12, "balance": 0.5}, 0.1)
_RARE_SHARE = 0.2


def portfolio(problem: Problem, learners: Sequence[Learner]) -> list[Candidate]:
    """It depends on the table and not on the budget, so a longer run extends a shorter one."""
    entries = list(_LARGE if len(problem.folds) == 1 and len(problem.y) > 20_000 else _USUAL)
    if problem.classes and np.bincount(problem.y).min() < _RARE_SHARE * len(problem.y) / problem.classes:
        entries.insert(min(len(entries), 8), _BALANCED)
    by_name = {learner.name: learner for learner in learners}
    listed = {learner for _, learner, _, _ in entries}
    entries += [(name, name, {}, 0.2) for name in by_name if name not in listed]
    return [
        Candidate(name, by_name[learner], *rest) for name, learner, *rest in entries if learner in by_name
    ]  # type: ignore[arg-type]
