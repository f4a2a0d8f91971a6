"""How much of a table a candidate has the memory and the time to learn from."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.learners.learner import Candidate, Settings, outputs_for
from foldwise.selection.registry import KEEP
from foldwise.trials.problem import Problem
from foldwise.trials.trial import COLUMNS, ROWS

# In bytes: a row's target, weight and place in a worker's problem; those and its inner splits in a fold; a
# held-out row's scores for one output; and models, histograms and scratch space.
_KNOWN_ROW, _TRAINING_ROW, _PREPARING_ROW, _SCORE, _FIXED = 40, 60, 80, 60, 20e6
# The clock alone never leaves a fold fewer rows than these, unless they have more cells.
_ALWAYS_ROWS, _ALWAYS_CELLS = 100_000, 10_000_000
_BRIEF_SECONDS = 40
_FEWEST_ROWS, _FEWEST_COLUMNS = 200, 150
# Past this many columns, time is saved on columns before it is saved on rows beyond these.
_WIDE, _WIDE_ROWS, _BINS_AS_ROWS = 300, 30_000, 5000
# To read and screen one cell, over the share of a candidate's time that this may take.
_FETCH_SECONDS = 2.5e-8 / 0.25
# Rare classes are kept whole, for as long as they take no more than this share of the rows together.
_RARE_SHARE = 0.1


@dataclass(frozen=True)
class Portion:
    """The `rows` and `columns` that one fold trains on, and an estimate of the bytes that a worker needs."""

    rows: int
    columns: int
    memory: float

    @classmethod
    def of(cls, problem: Problem, candidate: Candidate, seconds: float = math.inf) -> Self:
        learner, settings = candidate.learner, candidate.settings_for(problem.outline)
        folds, slots, outputs = len(problem.folds), problem.schema.width, outputs_for(problem.classes)
        rows, columns = problem.folds.longest, len(problem.schema.columns)
        if problem.memory is None or (encoding := learner.encoding(settings)).blind or not columns:
            return cls(rows, columns, 0.0)
        seconds, cell_seconds = (
            seconds / folds,
            learner.cell_seconds * (outputs if learner.form == "forest" else 1),
        )
        each = encoding.expected_features(problem.schema, problem.classes, problem.look) / columns
        if KEEP in settings:
            each *= min(settings[KEEP] / columns, 1)
        elif columns > _WIDE and not learner.positional:
            # A column's bins cost about as much again as its cells, up to some thousands of rows.
            affordable = seconds / (each * cell_seconds * (min(rows, _WIDE_ROWS) + min(rows, _BINS_AS_ROWS)))
            columns = int(max(affordable, _FEWEST_COLUMNS)) if affordable < columns / 2 else columns
        features = each * columns

        # Every fold's features are held at once. A fold's own cells are held only while it is prepared.
        row = (
            folds * (features * learner.cell_bytes + _TRAINING_ROW + 24 * outputs)
            + 8 * slots
            + _PREPARING_ROW
        )
        fixed = fixed_memory(problem, features)
        # Where the held-out rows alone take most of its share, it overruns that share and trains by itself.
        by_memory = max(max(problem.memory - fixed, problem.memory / 4) / row, _FEWEST_ROWS)
        # Rows grow more slowly than a long budget, since the last millions gain little and take gigabytes.
        by_clock = min(seconds, _BRIEF_SECONDS**0.3 * max(seconds, 0) ** 0.7)
        by_clock /= features * cell_seconds + slots * _FETCH_SECONDS
        rows = int(min(rows, by_memory, max(by_clock, min(_ALWAYS_ROWS, _ALWAYS_CELLS / columns))))
        return cls(rows, columns, fixed + row * rows)

    def pace(self, problem: Problem) -> Settings:
        """What a trial records of it: only what is less than all."""
        parts = (ROWS, self.rows, problem.folds.longest), (COLUMNS, self.columns, len(problem.schema.columns))
        return {name: part for name, part, whole in parts if part < whole}


def fixed_memory(problem: Problem, features: float) -> float:
    """What a worker holds however few rows it trains on."""
    cells = features + problem.schema.width / max(len(problem.folds), 1)
    held_out = sum(len(fold.test) for fold in problem.folds.folds) * (
        8 * cells + _SCORE * outputs_for(problem.classes)
    )
    return _FIXED + _KNOWN_ROW * len(problem.y) + held_out


def ranking_rows(problem: Problem) -> float:
    """The most that a selector looks at. It holds several copies of their cells."""
    if problem.memory is None:
        return math.inf
    return int(np.clip(problem.memory / 40 / max(problem.schema.width, 1), _FEWEST_ROWS, 2 * _ALWAYS_ROWS))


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
