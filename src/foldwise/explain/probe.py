"""Rows to try variations on, a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.arrays import Floats, Ints
from foldwise.explain.fields import Field, owners
from foldwise.explain.subject import Outcome, Subject
from foldwise.forms.variation import Variation, rows_at_once, vary_plainly
from foldwise.kernels import cores

T = TypeVar("T")
Groups = Sequence[Sequence[Field]]
Donors = Floats | Callable[[slice], Floats]

_CHUNK_CELLS = 2**21
_FEWEST_ROWS, _ROWS_IN_CACHE = 16, 256


@dataclass(frozen=True, eq=False)
class Probe:
    """Row i is answered by `subjects[route[i]]`, so a training row can meet only models that never saw it.

    `route` does not fall, so that a subject's rows lie together.
    """

    fields: Sequence[Field]
    X: Floats
    subjects: Sequence[Subject]
    route: Ints
    threads: int | None = None

    @classmethod
    def of(cls, subject: Subject, fields: Sequence[Field], X: Floats) -> "Probe":
        return cls(fields, X, [subject], np.zeros(len(X), np.intp))

    def __len__(self) -> int:
        return len(self.X)

    @property
    def outcome(self) -> Outcome:
        return self.subjects[0].outcome

    def take(self, rows: Ints) -> "Probe":
        return replace(self, X=self.X[rows], route=self.route[rows])

    def sample(self, most: int, rng: np.random.Generator) -> "Probe":
        return self.take(some_rows(len(self), most, rng)) if len(self) > most else self

    def vary(
        self, groups: Groups, points: Sequence[int], donors: Donors, take: Callable[[slice, Floats], T]
    ) -> Iterator[T]:
        """Hand each chunk's rows and their answer to `take`, on any thread, and give its results in order.

        `donors` has a row for each point, or is a function that gives some rows their own, as `Variation`
        says.
        """
        width, quick = self.X.shape[1], all(subject.vary for subject in self.subjects)
        owner, counts = owners(groups, width), np.array(points, np.int64)
        cells = max(counts.sum() * self.outcome.outputs, counts.max() * width if callable(donors) else 1)
        most = _ROWS_IN_CACHE if quick else rows_at_once(width) // counts.max()
        step = int(max(min(_CHUNK_CELLS // cells, most), _FEWEST_ROWS))

        def answer(rows: slice) -> T:
            subject, X = self.subjects[self.route[rows.start]], self.X[rows]
            variation = Variation(owner, counts, donors(rows) if callable(donors) else donors[:, None])
            if subject.vary:
                return take(rows, subject.vary(X, variation))
            return take(rows, vary_plainly(subject.predict, X, variation, subject.outcome.outputs))

        if not quick:  # a stranger's predict may not be safe on threads
            yield from map(answer, self._chunks(step))
            return
        blas = any(subject.uses_blas for subject in self.subjects)
        with _pools().limit(limits=1, user_api="blas") if blas else nullcontext():
            pool = ThreadPoolExecutor(self.threads or cores())
            try:
                yield from pool.map(answer, self._chunks(step))
            finally:
                pool.shutdown(cancel_futures=True)

    def answers(self, groups: Groups, points: Sequence[int], donors: Donors) -> list[Floats]:
        """For each group, every row's answers, of shape (points, rows, outputs)."""
        out = np.empty((sum(points), len(self), self.outcome.outputs))
        list(self.vary(groups, points, donors, lambda rows, answer: np.copyto(out[:, rows], answer)))
        return np.split(out, np.cumsum(points)[:-1])

    def means(self, groups: Groups, points: Sequence[int], donors: Donors) -> list[Floats]:
        """For each group, the mean answer over the rows, of shape (points, outputs)."""
        total = sum(self.vary(groups, points, donors, lambda _, answer: answer.sum(axis=1)))
        return np.split(np.divide(total, len(self)), np.cumsum(points)[:-1])

    def shared(self, fields: Sequence[Field], values: Sequence[Floats]) -> Floats:
        """Donors that give each field its own values in turn."""
        donors = np.repeat(self.X[:1], max(map(len, values)), axis=0)
        for each, cells in zip(fields, values, strict=True):
            donors[: len(cells), each.slot] = cells
        return donors

    def _chunks(self, step: int) -> Iterator[slice]:
        """Even chunks. They do not depend on the number of cores, so neither does any result."""
        starts = np.flatnonzero(np.diff(self.route, prepend=-1, append=-1)).tolist()
        for first, last in pairwise(starts):
            parts = -(-(last - first) // step)
            edges = [first + (last - first) * part // parts for part in range(parts + 1)]
            yield from map(slice, edges, edges[1:])


def some_rows(count: int, most: int, rng: np.random.Generator) -> Ints:
    """At most `most` positions at random, in order."""
    return np.sort(rng.choice(count, most, replace=False)) if count > most else np.arange(count)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
