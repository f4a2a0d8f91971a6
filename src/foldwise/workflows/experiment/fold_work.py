"""A worker's job: prepare one fold, and fit learners on it."""

import os
import sys
import time
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.kernels import compile_kernels
from foldwise.prepare.encoding import Encoding, Prepared
from foldwise.prepare.sample import Sample
from foldwise.splits.folds import Fold, Folds
from foldwise.splits.structure import Structure
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial

STOPPING_SHARE = 0.2
_LONGEST_MESSAGE = 300

#: Predicts the held-out rows: probabilities or numbers, and decisions unless they are the likeliest classes.
Predict = Callable[[], tuple[Floats, Ints | None]]


class FoldData:
    """One fold, with each preparation of it made once. `preparing` is the seconds that those took."""

    def __init__(self, problem: Problem, number: int) -> None:
        self.problem, self.fold = problem, problem.folds.folds[number]
        self.seed = zlib.crc32(f"{problem.seed} fold {number}".encode()) % 2**31
        self.preparing = 0.0
        self._prepared: dict[tuple[Encoding, str], Prepared] = {}

    @cached_property
    def X_test(self) -> Floats:
        return self.problem.X[self.fold.test]

    @cached_property
    def training(self) -> Problem:
        """The training rows as a problem of their own, with one inner split on which a learner may stop."""
        problem, rows, rng = self.problem, self.fold.train, np.random.default_rng(self.seed)
        structure = problem.structure.take(rows)
        split = structure.hold_out(STOPPING_SHARE, rng)
        if not all(map(len, split)):  # a single group or moment
            split = Structure(np.arange(len(rows))).hold_out(STOPPING_SHARE, rng)
        return problem.take(rows, Folds("holdout", "an inner split", (Fold(*split),)), self.seed)

    def load_kernels(self) -> None:
        """Ahead of a fit that needs them, so that its time is its own."""
        started = time.perf_counter()
        compile_kernels()
        self.preparing += time.perf_counter() - started

    def prepared(self, encoding: Encoding, rows: str, sample: Sample) -> Prepared:
        """`rows` names the sample. The fold's own seed is used, so it is the same whoever asks first."""
        if (encoding, rows) not in self._prepared:
            started = time.perf_counter()
            self._prepared[encoding, rows] = encoding.fit(replace(sample, seed=self.seed))
            self.preparing += time.perf_counter() - started
        return self._prepared[encoding, rows]

    @cached_property
    def standardised(self) -> tuple[Floats, Floats]:
        """Training and held-out features that any estimator can take: complete numbers on one scale."""
        own = self.training
        y = own.y if own.classes else (own.y - own.y.mean()) / (own.y.std() or 1.0)
        sample = Sample(own.schema, own.X, y, own.weights / own.weights.mean(), own.classes, own.structure, 0)
        prepared = self.prepared(Encoding("standard"), "plain", sample)
        return prepared.X, prepared.preparation.apply(self.X_test)


class Method(Protocol):
    """A learner made ready for one table.

    `key` changes when its predictions may. It `gives` "probabilities", "rankings", "labels" or "numbers".
    """

    @property
    def key(self) -> str: ...

    @property
    def gives(self) -> str: ...

    def fit(self, data: FoldData) -> Predict: ...


@dataclass(frozen=True, eq=False)
class Field:
    """What a worker is sent once for each table."""

    problem: Problem
    methods: Mapping[str, Method]


def fit_fold(field: Field, number: int, names: Sequence[str]) -> list[Trial]:
    data = FoldData(field.problem, number)
    with _prints_to_stderr():
        return [replace(_attempt(name, field.methods[name], data), number=number) for name in names]


def _attempt(name: str, method: Method, data: FoldData) -> Trial:
    def clock() -> float:
        return time.perf_counter() - data.preparing

    started = clock()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            predict = method.fit(data)
            fitted = clock()
            values, decisions = predict()
        if not np.isfinite(values).all():
            raise FoldwiseError("it predicted values that are not finite numbers")
    except (Exception, SystemExit) as error:
        return Trial(name, name, {}, clock() - started, error=in_brief(error))
    trial = Trial(name, name, {}, fitted - started, values, decisions=decisions)
    warning = in_brief(caught[0].message) if caught else None
    return replace(trial, predict_seconds=clock() - fitted, warning=warning)


def in_brief(error: object) -> str:
    text = " ".join(str(error).split())
    text = text if len(text) <= _LONGEST_MESSAGE else f"{text[:_LONGEST_MESSAGE]}..."
    return text if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {text}".rstrip(": ")


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Standard output is for the result, whatever an estimator or its compiled library prints."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
