"""How many rows a candidate has the memory and the time to learn from, and which they are."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.learners.learner import Candidate, outputs_for
from foldwise.trials.problem import Problem

# In bytes: a row's target, weight and place in a worker's problem; those and its inner splits in a fold; a
# held-out row's scores for one output; and models, histograms and scratch space.
_KNOWN_ROW, _TRAINING_ROW, _PREPARING_ROW, _SCORE, _FIXED = 40, 60, 80, 60, 20e6
# The clock alone never leaves a fold fewer rows than these, unless they have more cells.
_ALWAYS_ROWS, _ALWAYS_CELLS = 100_000, 10_000_000
_FEWEST_ROWS = 200
# Rare classes are kept whole, for as long as they take no more than this share of the rows together.
_RARE_SHARE = 0.1


@dataclass(frozen=True)
class Portion:
    """The most `rows` that one fold trains on, and an estimate of the bytes that a worker then needs."""

    rows: int
    memory: float

    @classmethod
    def of(cls, problem: Problem, candidate: Candidate, seconds: float = math.inf) -> Self:
        learner, folds, slots = candidate.learner, len(problem.folds), problem.schema.width
        encoding = learner.encoding(candidate.settings_for(problem.outline))
        if encoding.blind:
            return cls(problem.folds.longest, 0.0)
        features = encoding.expected_features(problem.schema, problem.classes, problem.look)
        outputs = outputs_for(problem.classes)
        # Every fold's features are held at once. A fold's own cells are held only while it is prepared.
        row = folds * (features * learner.cell_bytes + _TRAINING_ROW + 24 * outputs)
        row += 8 * slots + _PREPARING_ROW
        held_out = len(problem.folds.scored) * (8 * features + _SCORE * outputs + 8 * slots / folds)
        fixed = _FIXED + _KNOWN_ROW * len(problem.y) + held_out

        by_memory = max((problem.memory - fixed) / row, _FEWEST_ROWS)
        cells = max(features, slots, 1) * (outputs if learner.form == "forest" else 1)
        by_clock = max(
            seconds / folds / cells / learner.cell_seconds, min(_ALWAYS_ROWS, _ALWAYS_CELLS / max(slots, 1))
        )
        rows = int(min(problem.folds.longest, by_memory, by_clock))
        return cls(rows, fixed + row * rows)


def drawn(problem: Problem, rows: Ints, most: float, seed: int) -> tuple[Ints, Floats]:
    """About `most` of the rows, and their weights.

    A rare class keeps more than its share. Its rows then weigh less, so the classes' odds are unchanged.
    """
    if len(rows) <= most:
        return rows, problem.weights[rows]
    strata = problem.y[rows] if problem.classes else np.zeros(len(rows), np.intp)
    counts = np.bincount(strata).clip(1)
    chances = np.clip(_RARE_SHARE * most / len(counts) / counts, most / len(rows), 1.0)
    chances = np.where(chances > most / len(rows), chances, chances * most / (chances @ counts))
    kept = np.random.default_rng(seed).random(len(rows)) < chances[strata]
    rows = rows[kept]
    return rows, problem.weights[rows] / chances[strata[kept]]
