"""Fit a ridge model for each person, on top of raw scores that all of them share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.metrics.inner import probabilities
from foldwise.model.individual import Personal, raw_scores
from foldwise.prepare.encoding import Encoding
from foldwise.prepare.sample import Sample
from foldwise.splits.structure import Split, Structure
from foldwise.trials.problem import Problem

LATER_SHARE = 0.25
# Penalties on a person's intercept and on their slopes, against a loss that is a sum over rows.
_ON_INTERCEPT, _ON_SLOPES = (0.03, 0.5, 3.0, 20.0, 1e6), (0.03, 0.3, 2.0, 10.0, 50.0, 300.0, 3e3, 1e7)
_UNTUNED = (0.5, 50.0)
# People with this many rows may bend each number's line at so many quantiles.
_ROWS_TO_BEND, _RAMPS = 40, 5
_NEWTON_STEPS = 25
_MOST_TUNING_CELLS = 20_000
_BATCH_CELLS = 2**21

Penalties = tuple[float, float]


def later_rows(people: Ints, times: Floats | None) -> Split:
    """The earlier rows, and the later rows of people who have earlier ones. Person -1 is nobody.

    With times, one moment parts everyone, so that no model learns from anybody's future. Without, each
    person's last rows in the file are the later ones.
    """
    later = np.zeros(len(people), bool)
    if times is not None:
        later[Structure(np.arange(len(people)), times).hold_out(LATER_SHARE, np.random.default_rng(0))[1]] = (
            True
        )
    else:
        order = np.argsort(people, kind="stable")
        first, last = (np.searchsorted(people[order], people[order], side) for side in ("left", "right"))
        later[order] = np.arange(len(people)) - first >= np.maximum(
            (last - first) * (1 - LATER_SHARE) // 1, 1
        )
    return np.flatnonzero(~later), np.flatnonzero(later & (people >= 0) & np.isin(people, people[~later]))


@dataclass(frozen=True, eq=False)
class Panel:
    """Rows of many people: a `design` whose first column is ones, and the `shared` raw scores of each."""

    design: Floats
    y: Array
    weights: Floats
    shared: Floats
    people: Ints
    classes: int

    def ridge(self, rows: Ints, penalties: Penalties) -> Floats:
        """Coefficients from some of the rows, of shape (people, columns, outputs)."""
        found = np.zeros((self.people.max() + 1, self.design.shape[1], self.shared.shape[1]))
        for places, real in _batches(self.people[rows], self.design.shape[1] + self.classes):
            found[self.people[rows[places[:, 0]]]] = self._solve(rows[places], real, penalties)
        return found

    def scores(self, rows: Ints, coefficients: Floats) -> Floats:
        return self.shared[rows] + np.einsum("rc,rco->ro", self.design[rows], coefficients[self.people[rows]])

    def _solve(self, rows: Ints, real: Array, penalties: Penalties) -> Floats:
        """Classes take Newton steps under Böhning's bound on the curvature, so one inverse serves all."""
        X, shared, y = self.design[rows], self.shared[rows], self.y[rows]
        basis = None
        if X.shape[1] < X.shape[2] - 1:
            # The slopes lie in the span of a person's rows, which is small when they have few.
            basis = np.linalg.qr(X[..., 1:].mT)[0]
            X = np.concatenate([X[..., :1], X[..., 1:] @ basis], axis=-1)
        pull, weighted = (
            np.repeat(penalties, [1, X.shape[2] - 1]),
            X.mT * (self.weights[rows] * real)[:, None],
        )
        curvature, outputs = {0: 1.0, 2: 0.25}.get(self.classes, 0.5), slice(-shared.shape[2], None)
        inverse = np.linalg.inv(curvature * weighted @ X + np.diag(pull))
        wanted = np.eye(self.classes)[y][..., outputs] if self.classes else y[..., None]
        found = np.zeros((len(X), X.shape[2], shared.shape[2]))
        for _ in range(_NEWTON_STEPS if self.classes else 1):
            scores = shared + X @ found
            errors = wanted - (probabilities(scores)[..., outputs] if self.classes else scores)
            found += inverse @ (weighted @ errors - pull[:, None] * found)
        return found if basis is None else np.concatenate([found[:, :1], basis @ found[:, 1:]], axis=1)


def fit_personal(problem: Problem, people: Ints, rows: Ints, starts: list[Floats]) -> list[Personal]:
    """Models from `rows` for each of `starts`: a constant, or the population model's values for those rows.

    The penalties, and whether lines may bend, are the same for everyone and are tuned on the later rows.
    """
    y, own, structure = problem.y[rows], people[rows], problem.structure.take(rows)
    weights = problem.weights[rows] / problem.weights[rows].mean()
    target = y if problem.classes else (y - y.mean()) / (y.std() or 1.0)
    sample = Sample(
        problem.schema, problem.X[rows], target, weights, problem.classes, structure, problem.seed
    )
    history = np.median(np.bincount(own + 1)[own + 1])
    prepared = [
        Encoding("standard", ramps=ramps).fit(sample)
        for ramps in (0, _RAMPS)[: 1 + (history >= _ROWS_TO_BEND)]
    ]
    designs = [np.column_stack([np.ones(len(rows)), each.X]) for each in prepared]
    split = _some_people(own, later_rows(own, structure.times), max(problem.classes - 1, 1), problem.seed)

    def fit(start: Floats) -> Personal:
        constant = start if start.ndim == (1 if problem.classes else 0) else None
        shared = raw_scores(start if constant is None else np.repeat(start[None], len(rows), axis=0))
        panels = [Panel(design, y, weights, shared, own, problem.classes) for design in designs]
        tunings = [_tune(problem, panel, *split) for panel in panels]
        best = int(np.argmin([loss for loss, _, _ in tunings]))
        _, penalties, shift = tunings[best]
        found = np.zeros((people.max() + 1, designs[best].shape[1], shared.shape[1]))
        found[: own.max() + 1] = panels[best].ridge(np.arange(len(rows)), penalties)
        found[:, 0] += shift
        return Personal(prepared[best].preparation, found, constant)

    return [fit(start) for start in starts]


def _tune(problem: Problem, panel: Panel, earlier: Ints, later: Ints) -> tuple[float, Penalties, float]:
    """The least loss on the later rows, its penalties, and the shift from a mean to a wanted quantile."""
    if not len(later):
        return 0.0, _UNTUNED, 0.0
    y, weights = panel.y[later], panel.weights[later]

    @cache
    def outcome(penalties: Penalties) -> tuple[float, Penalties, float]:
        scores, shift = panel.scores(later, panel.ridge(earlier, penalties)), 0.0
        if problem.loss.name == "pinball":
            shift = problem.loss.best_constant(y - scores[:, 0], weights)
        return float(problem.row_losses(y, scores + shift) @ weights), penalties, shift

    best = outcome(_UNTUNED)
    for _ in range(2):
        best = min(outcome((best[1][0], slopes)) for slopes in _ON_SLOPES)
        best = min(outcome((intercept, best[1][1])) for intercept in _ON_INTERCEPT)
    return best


def _some_people(people: Ints, split: Split, outputs: int, seed: int) -> Split:
    """The split's rows of as many people as it takes to tune on."""
    earlier, later = split
    drawn = np.random.default_rng(seed).permutation(np.unique(people[later]))
    share = _MOST_TUNING_CELLS / outputs / max(np.isin(people, drawn).sum(), 1)
    kept = np.isin(people, drawn[: max(int(share * len(drawn)), 10)])
    return earlier[kept[earlier]], later[kept[later]]


def _batches(people: Ints, width: int) -> Iterator[tuple[Ints, Array]]:
    """People with like numbers of rows: places of shape (people, most rows), and which are not padding."""
    order = np.argsort(people, kind="stable")
    order = order[people[order] >= 0]
    _, starts, counts = np.unique(people[order], return_index=True, return_counts=True)
    sizes = np.ceil(2 * np.log2(counts))
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        steps = np.arange(counts[alike].max())
        for some in np.array_split(
            alike, min(len(alike), 1 + len(alike) * len(steps) * width // _BATCH_CELLS)
        ):
            yield (
                order[starts[some, None] + np.minimum(steps, counts[some, None] - 1)],
                steps < counts[some, None],
            )
