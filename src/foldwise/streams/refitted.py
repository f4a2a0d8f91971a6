"""The data-based approach: keep some rows, and fit a learner of the catalogue to them again and again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.learners.baseline import BASELINE
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import find_learners
from foldwise.metrics.registry import LOG, SQUARED
from foldwise.prepare.sample import Sample
from foldwise.splits.folds import Fold, Folds
from foldwise.streams.past import Past, answers
from foldwise.trials.fitted import Fitted
from foldwise.trials.problem import Problem
from foldwise.trials.train import refit, train

# With fewer rows than this, one fifth of them is too few to stop by, so each fifth takes a turn.
_FEW_ROWS = 500


@stored
@dataclass(eq=False)
class Reservoir:
    """A uniform sample of all the rows ever offered (Vitter's algorithm R)."""

    cells: Floats
    seed: int
    offered: int = 0

    @property
    def rows(self) -> Floats:
        return self.cells[: self.offered]

    def offer(self, rows: Floats) -> None:
        # The nth row gets the nth draw, however the rows are cut into batches.
        lots = np.random.Generator(np.random.PCG64(self.seed).advance(self.offered)).random(len(rows))
        before = self.offered + np.arange(len(rows))
        places = np.where(before < len(self.cells), before, (lots * (before + 1)).astype(np.int64))
        kept = places < len(self.cells)
        self.cells[places[kept]] = rows[kept]
        self.offered += len(rows)


@stored
@dataclass(eq=False)
class Refitted:
    """Learns from the rows after `since`: from those in the window, or from a `reservoir` of them all."""

    learner: str
    since: int
    every: int
    reservoir: Reservoir | None = None
    model: Fitted | None = None
    #: The rows that it was fitted to, which must not be taken for new ones when it is evaluated.
    taught: Floats | None = None
    due: int = 0
    #: Why the last fit failed, if it did.
    failure: str = ""

    @classmethod
    def start(cls, learner: str, since: int, every: int, sampled: bool, past: Past) -> "Refitted":
        pupil = cls(learner, since, every)
        if sampled:
            pupil.reservoir = Reservoir(np.zeros_like(past.window.cells), past.seed)
            pupil.reservoir.offer(past.since(since))
        pupil.review(past)
        return pupil

    def fitted(self) -> Fitted:
        assert self.model is not None
        return self.model

    def test_then_train(self, X: Floats, y: Array, past: Past) -> Floats:
        if self.reservoir:
            self.reservoir.offer(np.column_stack([X, y]))
        return answers(self.fitted().scores(X), past.classes)

    def add_class(self, X: Floats, y: Array, past: Past) -> None:
        """Learn the first row of a class, which is the last in the window."""
        if self.reservoir:
            self.reservoir.offer(np.column_stack([X, y]))
        self.model = None
        self._fit(past)

    def review(self, past: Past) -> None:
        """A young pupil is fitted whenever its rows have doubled. An old reservoir changes slowly."""
        if past.rows >= self.due:
            self._fit(past)
            age = past.rows - self.since
            self.due = past.rows + max(min(age, self.every), age // 8 if self.reservoir else 0)

    @cached_property
    def _candidate(self) -> Candidate:
        return Candidate(self.learner, find_learners(self.learner)[0])

    def _fit(self, past: Past) -> None:
        """After a failure the last model goes on, or failing that a constant."""
        rows = self.reservoir.rows.copy() if self.reservoir else past.since(self.since)
        sample = past.sample(rows)
        try:
            self.model, self.taught, self.failure = _fitted(self._candidate, sample), rows, ""
        except (ArithmeticError, ValueError) as error:
            self.model, self.failure = self.model or _fitted(BASELINE, sample), str(error).rstrip(".")


def _fitted(candidate: Candidate, sample: Sample) -> Fitted:
    """A learner that stops early finds its count on some held-out rows, and then learns from them all."""
    rows, stops = np.arange(len(sample.y)), candidate.learner.patience is not None
    splits = sample.structure.inner(sample.seed)[: None if stops and len(rows) < _FEW_ROWS else 1]
    folds = Folds("inner", "", tuple(Fold(some if stops else rows, held) for some, held in splits))
    arrays = sample.schema, sample.X, sample.y, sample.weights, sample.classes, sample.structure
    problem = Problem(*arrays, folds, LOG if sample.classes else SQUARED, sample.seed, rows)
    trial, (model, *_) = train(problem, candidate)
    return refit(problem, candidate, trial) if stops else model
