"""The candidates that every run starts with, in the order they are tried."""

from collections.abc import Sequence

import numpy as np

from foldwise.learners.learner import Candidate, Learner, Settings
from foldwise.learners.registry import find_learners
from foldwise.trials.problem import Problem

# Name, learner, changes to its defaults, and the share of all the workers' time that it may take.
Entry = tuple[str, str, Settings, float]

_RAMPS = {"ramps": 8, "coded": True}
_SMOOTH = {"epochs": 150, "decay": 0.05, "dropout": 0.0, "rate": 0.004, "width": 64, "layers": 3}
_WAVES = {"epochs": 300, "decay": 0.15, "dropout": 0.0, "rate": 0.005, "width": 96, "layers": 3, "waves": 1}
_WIDE = {"epochs": 100, "decay": 0.05, "dropout": 0.15, "rate": 0.004, "width": 256}
_SHALLOW = {"leaves": 6, "rate": 0.06, "leaf_rows": 10, "categories": "means"}
_RANDOM = {
    "leaves": 48,
    "rate": 0.05,
    "leaf_rows": 4,
    "feature_share": 0.8,
    "random_cuts": True,
    "categories": "means",
}
_DEEP = {"leaves": 96, "rate": 0.03, "leaf_rows": 5, "feature_share": 0.3}
_BIG = {"leaves": 127, "rate": 0.03, "leaf_rows": 30, "feature_share": 0.6, "l2": 5.0}

# In order of how much each added to the blend for each second, on the tuning tables.
_USUAL: list[Entry] = [
    ("lightgbm", "lightgbm", {}, 0.18),
    ("linear", "linear", {}, 0.04),
    ("mlp-ramps", "mlp", _RAMPS, 0.14),
    ("mlp-smooth", "mlp", _SMOOTH, 0.12),
    ("lightgbm-random", "lightgbm", _RANDOM, 0.14),
    ("mlp", "mlp", {}, 0.08),
    ("lightgbm-shallow", "lightgbm", _SHALLOW, 0.1),
    ("extra-trees", "extra-trees", {}, 0.05),
    ("mlp-waves", "mlp", _WAVES, 0.14),
    ("lightgbm-deep", "lightgbm", _DEEP, 0.14),
    ("mlp-wide", "mlp", _WIDE, 0.18),
    ("linear-ramps", "linear", {"ramps": 6}, 0.04),
]
# With many rows a few long runs beat many short ones. The first is brief, so that there is a model early.
_LARGE: list[Entry] = [
    ("lightgbm", "lightgbm", {"leaves": 48}, 0.04),
    ("lightgbm-big-means", "lightgbm", _BIG | {"categories": "means"}, 0.5),
    ("lightgbm-big", "lightgbm", _BIG, 0.3),
    ("mlp-ramps", "mlp", _RAMPS | {"epochs": 20, "rate": 0.004}, 0.2),
    ("mlp-smooth", "mlp", _SMOOTH | {"epochs": 60, "width": 96}, 0.2),
    ("lightgbm-shallow", "lightgbm", _SHALLOW, 0.15),
    ("linear", "linear", {}, 0.04),
    ("extra-trees", "extra-trees", {"leaf_rows": 10}, 0.1),
]
_BALANCED: Entry = ("lightgbm-balanced", "lightgbm", {"leaves": 12, "balance": 0.5}, 0.1)
_RARE_SHARE = 0.2
# A model that reads the time carries its last level or slope into the future, which is right only
# if that lasts.
# With --time these go without it, and the blend finds out.
_TIMELESS = (
    "mlp-ramps",
    "mlp",
    "mlp-waves",
    "lightgbm-random",
    "lightgbm-deep",
    "lightgbm-big",
    "linear-ramps",
)


def portfolio(problem: Problem, learners: Sequence[Learner]) -> list[Candidate]:
    """It depends on the table and not on the budget, so a longer run extends a shorter one."""
    entries = list(_LARGE if len(problem.folds) == 1 and len(problem.y) > 20_000 else _USUAL)
    if problem.classes and np.bincount(problem.y).min() < _RARE_SHARE * len(problem.y) / problem.classes:
        entries.insert(min(len(entries), 8), _BALANCED)
    if problem.clock:
        entries = [
            (name, of, changes | {"timeless": True} if name in _TIMELESS else changes, share)
            for name, of, changes, share in entries
        ]
    by_name = {learner.name: learner for learner in learners}
    listed = {learner for _, learner, _, _ in entries}
    entries += [(name, name, {}, 0.3) for name in by_name if name not in listed]
    candidates = [
        Candidate(name, by_name[of], changes, share) for name, of, changes, share in entries if of in by_name
    ]
    if by_name.keys() == listed:
        return candidates
    # Where the user chose the learners, each gets a turn before any gets a second.
    firsts = {candidate.learner: candidate for candidate in reversed(candidates)}
    return sorted(candidates, key=lambda candidate: firsts[candidate.learner] is not candidate)


def black_boxes() -> list[Candidate]:
    """Strong candidates to hold a readable model against."""
    usable = {learner.name: learner for learner in find_learners(None) if not learner.lacks()}
    return [
        Candidate(name, usable[of], changes, share)
        for name, of, changes, share in _USUAL
        if name in ("lightgbm", "mlp-ramps", "lightgbm-random") and of in usable
    ]
