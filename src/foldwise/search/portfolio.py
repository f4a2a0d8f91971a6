"""The candidates that every run starts with."""

from collections.abc import Sequence

import numpy as np

from foldwise.learners.learner import Candidate, Learner, Settings
from foldwise.learners.registry import find_learners
from foldwise.trials.problem import Problem

# Name, learner, changes to its defaults, and the share of all the workers' time that it may take.
Entry = tuple[str, str, Settings, float]

_MEANS = {"categories": "means"}
_RAMPS = {"ramps": 8, "coded": True}
_SMOOTH = {"epochs": 150, "decay": 0.05, "dropout": 0.0, "rate": 0.004, "width": 64, "layers": 3}
_NARROW = {"epochs": 100, "decay": 0.15, "dropout": 0.0, "rate": 0.02, "width": 48, "layers": 3, "muon": True}
_NARROW_RAMPS = _NARROW | _RAMPS | {"epochs": 60, "decay": 0.2, "dropout": 0.05}
_WAVES = {"epochs": 300, "decay": 0.15, "dropout": 0.0, "rate": 0.005, "width": 96, "layers": 3, "waves": 1}
_CAUTIOUS = {
    "epochs": 40,
    "decay": 1.0,
    "dropout": 0.3,
    "rate": 0.004,
    "width": 32,
    "ramps": 4,
    "coded": True,
}
_SHALLOW = _MEANS | {"leaves": 6, "rate": 0.06, "leaf_rows": 10}
_PAIRS = _MEANS | {"leaves": 14, "leaf_rows": 20, "bins": 127, "pairs": 8}
_STUMPS = {"leaves": 3, "rate": 0.08, "leaf_rows": 20, "feature_share": 0.3, "row_share": 0.6, "l2": 10.0}
_RANDOM = _MEANS | {"leaves": 48, "rate": 0.05, "leaf_rows": 4, "feature_share": 0.8, "random_cuts": True}
_RANDOM_PAIRS = _RANDOM | {"leaves": 32, "feature_share": 0.6, "bins": 127, "pairs": 10}
_BIG = {"leaves": 127, "rate": 0.03, "leaf_rows": 30, "feature_share": 0.6, "l2": 5.0}

#: Experience orders these for each table. After changing one, run benchmarks/experience.py.
USUAL: list[Entry] = [
    ("lightgbm", "lightgbm", {}, 0.11),
    ("linear", "linear", {}, 0.04),
    ("mlp-ramps", "mlp", _RAMPS, 0.11),
    ("lightgbm-pairs", "lightgbm", _PAIRS, 0.11),
    ("mlp-narrow", "mlp", _NARROW, 0.11),
    ("extra-trees", "extra-trees", {}, 0.06),
    ("mlp-long", "mlp", _NARROW | {"epochs": 400, "decay": 0.1, "width": 40, "layers": 4}, 0.11),
    ("lightgbm-shallow", "lightgbm", _SHALLOW, 0.11),
    ("mlp-waves", "mlp", _WAVES, 0.11),
    ("lightgbm-random-pairs", "lightgbm", _RANDOM_PAIRS, 0.11),
    ("mlp", "mlp", {}, 0.08),
    ("mlp-narrow-waves", "mlp", _NARROW | {"decay": 0.3, "dropout": 0.05, "width": 64, "waves": 2}, 0.11),
    ("mlp-cautious", "mlp", _CAUTIOUS, 0.06),
    ("lightgbm-stumps", "lightgbm", _STUMPS | {"bins": 63}, 0.08),
    ("mlp-narrow-ramps", "mlp", _NARROW_RAMPS, 0.11),
    ("mlp-smooth", "mlp", _SMOOTH, 0.11),
    ("lightgbm-random", "lightgbm", _RANDOM, 0.11),
    ("lightgbm-deep", "lightgbm", {"leaves": 96, "rate": 0.03, "leaf_rows": 5, "feature_share": 0.3}, 0.11),
    ("linear-ramps", "linear", {"ramps": 6}, 0.04),
    ("mlp-wide", "mlp", {"epochs": 100, "decay": 0.05, "dropout": 0.15, "rate": 0.004, "width": 256}, 0.14),
]
_BIG_PAIRS: Entry = ("lightgbm-big-pairs", "lightgbm", _BIG | _MEANS | {"pairs": 6}, 0.14)
# With many rows a few long runs beat many short ones. The first is brief, so that there is a model early.
_LARGE: list[Entry] = [
    ("lightgbm-brief", "lightgbm", {"leaves": 48}, 0.04),
    (*_BIG_PAIRS[:3], 0.5),
    ("lightgbm-big", "lightgbm", _BIG, 0.25),
    ("mlp-big-ramps", "mlp", _NARROW_RAMPS | {"epochs": 20, "rate": 0.01, "width": 64}, 0.15),
    ("mlp-big", "mlp", _NARROW | {"epochs": 60, "rate": 0.01, "width": 64}, 0.15),
    ("lightgbm-small", "lightgbm", _SHALLOW, 0.15),
    ("linear-brief", "linear", {}, 0.04),
    ("extra-trees-coarse", "extra-trees", {"leaf_rows": 10}, 0.1),
]
_LOG: Entry = ("lightgbm-log", "lightgbm", _MEANS | {"leaf_rows": 8, "pairs": 4, "log_link": True}, 0.14)
_BALANCED: Entry = ("lightgbm-balanced", "lightgbm", {"leaves": 12, "balance": 0.5}, 0.1)
# Past the sizes that experience covers there is time for few candidates, and those with pairs did best.
LONG_ROWS = 12_000
_RARE_SHARE, _SKEW = 0.2, 0.8
# A model that reads the time carries its last level or slope into the future, which is right only if that
# lasts. With --time the candidates whose names end so go without it, and the blend finds out.
_TIMELESS = ("ramps", "waves", "narrow", "cautious", "random", "deep", "lightgbm-pairs", "lightgbm-big")


def portfolio(problem: Problem, learners: Sequence[Learner]) -> list[Candidate]:
    """It depends on the table and not on the budget, so a longer run extends a shorter one."""
    entries = list(_LARGE if len(problem.folds) == 1 and len(problem.y) > 20_000 else USUAL)
    if entries == USUAL and len(problem.y) > LONG_ROWS:
        entries.sort(key=lambda entry: entry[0] != "lightgbm-pairs")
        if problem.classes <= 3:
            entries.insert(2, _BIG_PAIRS)
    if problem.classes and np.bincount(problem.y).min() < _RARE_SHARE * len(problem.y) / problem.classes:
        entries.insert(8, _BALANCED)
    if _skewed(problem):
        entries.insert(3, _LOG)
    if problem.clock:
        entries = [
            (name, of, changes | {"timeless": True} if name.endswith(_TIMELESS) else changes, share)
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


def _skewed(problem: Problem) -> bool:
    """Whether the target is an amount with a long right tail, whose effects are likely to multiply."""
    if problem.loss.name != "squared" or problem.y.min() < 0 or not np.ptp(problem.y):
        return False
    return bool((((problem.y - problem.y.mean()) / problem.y.std()) ** 3).mean() > _SKEW)


def black_boxes() -> list[Candidate]:
    """Strong candidates to hold a readable model against."""
    usable = {learner.name: learner for learner in find_learners(None) if not learner.lacks()}
    return [
        Candidate(name, usable[of], changes, share)
        for name, of, changes, share in USUAL
        if name in ("lightgbm", "mlp-ramps", "lightgbm-random") and of in usable
    ]
