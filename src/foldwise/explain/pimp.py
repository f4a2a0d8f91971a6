"""PIMP (Altmann and others, 2010): is a column's importance more than a shuffled target would give it?

The statistic is held-out permutation importance over its own standard error. Raw importance will not do: its
null is far too wide beside strong columns, and has no width at all for a learner that stops early on noise.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError, check_choice
from foldwise.explain.fields import Field
from foldwise.explain.held_out import by_fold
from foldwise.explain.importance import Exam, Shuffling
from foldwise.explain.refitting import Learn
from foldwise.metrics.measure import Measure
from foldwise.metrics.tabular import Tabular
from foldwise.splits.structure import Structure
from foldwise.stats.holm import holm
from foldwise.stats.units import Units
from foldwise.trials.workers import Job, Workers

if TYPE_CHECKING:
    import altair as alt

NULLS = ("empirical", "normal", "lognormal", "gamma")
ADJUSTMENTS = ("holm", "bh")
_REPEATS, _FEWEST_ROWS, _FEWEST_TO_FIT = 4, 20, 10


@dataclass(frozen=True)
class Question:
    """The `null` to fit, the way to `adjust` for many columns, and the error rate to allow."""

    permutations: int | None = None
    null: str = "empirical"
    adjust: str = "holm"
    alpha: float = 0.05

    def __post_init__(self) -> None:
        check_choice("null", self.null, NULLS)
        check_choice("adjustment", self.adjust, ADJUSTMENTS)
        if not 0 < self.alpha < 1:
            raise FoldwiseError(f"alpha lies between 0 and 1, as 0.05 does, not at {self.alpha}.")
        least = 1 if self.null == "empirical" else _FEWEST_TO_FIT
        if self.permutations is not None and self.permutations < least:
            raise FoldwiseError(
                f"the {self.null} null needs {least} or more permutations, not {self.permutations}."
            )

    def needed(self, columns: int) -> int:
        """The fewest permutations with which one column alone can survive, on the empirical null."""
        return math.ceil(columns / self.alpha - 1e-9) - 1

    def count(self, columns: int) -> int:
        return self.permutations or (
            max(100, min(self.needed(columns), 1000)) if self.null == "empirical" else 100
        )


@dataclass(frozen=True, eq=False, repr=False)
class Pimp(Tabular):
    """Each column's `importance`, its `statistic`, and its `null`, of shape (permutations, columns)."""

    names: tuple[str, ...]
    importance: Floats
    statistic: Floats
    null: Floats
    p: Floats
    adjusted: Floats
    question: Question
    note: str

    @property
    def significant(self) -> Bools:
        return self.adjusted <= self.question.alpha * (1 + 1e-12)

    def columns(self) -> Columns:
        numbers = {"importance": self.importance, "statistic": self.statistic, "p": self.p}
        return {"column": self.names} | numbers | {"adjusted": self.adjusted, "significant": self.significant}

    def to_dict(self) -> dict[str, Any]:
        return vars(self.question) | {"permutations": len(self.null), "note": self.note} | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.contributions import contribution_bars

        names = [f"{name} (adjusted p {p:.2g})" for name, p in zip(self.names, self.adjusted, strict=True)]
        return contribution_bars(names, self.statistic, "importance, in standard errors", "PIMP", self.note)

    def __repr__(self) -> str:
        return f"Pimp({self.significant.sum()} of {len(self.names)} columns matter. {self.note})"


@dataclass(frozen=True, eq=False)
class _Study:
    learn: Learn
    fields: list[Field]
    X: Floats
    y: Array
    units: Units
    weights: Floats | None
    halves: Ints
    measure: Measure
    seed: int


def pimp(exam: Exam, learn: Learn, measure: Measure, question: Question, workers: Workers, seed: int) -> Pimp:
    fields, rng = list(exam.probe.fields), np.random.default_rng(seed)
    if len(exam.y) < _FEWEST_ROWS or exam.units.count < 4:
        raise FoldwiseError(
            f"PIMP needs at least {_FEWEST_ROWS} rows, in at least 4 groups if they have groups."
        )
    halves = Structure(exam.units.index, classes=exam.y if exam.probe.outcome.classes else None).deal(2, rng)
    study = _Study(learn, fields, exam.probe.X, exam.y, exam.units, exam.weights, halves, measure, seed)
    found = np.empty((question.count(len(fields)) + 1, 2, len(fields)))
    with workers:
        for done in workers.run(Job(turn, _measure, study, (turn,)) for turn in range(len(found))):
            if done.error:
                raise FoldwiseError(f"PIMP could not fit the model again: {done.error.rstrip('.')}.")
            found[done.key] = done.value
    (importance, statistic), null = found[0], found[1:, 1]
    # A statistic in standard errors spreads by one, even where the models of a shuffled target are constant.
    null += np.sqrt((1 - null.var(axis=0)).clip(0)) * rng.standard_normal(null.shape)
    p = p_values(statistic, null, question.null)
    order, names = np.lexsort((-statistic, p)), np.array([each.name for each in fields], object)
    importance, statistic, null, p = importance[order], statistic[order], null[:, order], p[order]
    adjusted, note = _adjusted(p, question.adjust), _note(question, len(null), len(fields))
    return Pimp(tuple(names[order]), importance, statistic, null, p, adjusted, question, note)


def p_values(statistic: Floats, null: Floats, family: str) -> Floats:
    """The log-normal and the gamma are shifted, and match the null's mean, spread and skewness."""
    from scipy import stats

    if family == "empirical":
        return (1 + (null >= statistic).sum(axis=0)) / (len(null) + 1)
    count, z = len(null), (statistic - null.mean(axis=0)) / null.std(axis=0, ddof=1)
    # Student's t allows for the mean and the spread having been estimated.
    normal = stats.t.sf(z / math.sqrt(1 + 1 / count), count - 1)
    if family == "normal":
        return normal
    z, skew = stats.norm.isf(normal), stats.skew(null, bias=False).clip(1e-3)
    if family == "gamma":
        return stats.pearson3.sf(z, skew)
    root = 2 * np.sinh(np.arcsinh(skew / 2) / 3)  # solves skew = (r^2 + 3) r, where r^2 = exp(sigma^2) - 1
    return stats.lognorm.sf(1 + root * z, np.sqrt(np.log1p(root**2)), scale=1 / np.sqrt(1 + root**2))


def _measure(study: _Study, turn: int) -> Floats:
    """Importance and its statistic, each half scored by a model of the other. Turn 0 is unshuffled."""
    rng, y, weights = np.random.default_rng([study.seed, turn]), study.y.copy(), study.weights
    parts = [study.halves == half for half in (0, 1)]
    for part in parts if turn else ():
        y[part] = rng.permutation(y[part])
    subjects = {
        half: study.learn(
            study.X[~part], y[~part], None if weights is None else weights[~part], int(rng.integers(2**31))
        )
        for half, part in enumerate(parts)
    }
    probe, rows = by_fold(subjects, study.fields, study.X, study.halves)
    exam = Exam(
        replace(probe, threads=1), y[rows], study.units.take(rows), None if weights is None else weights[rows]
    )
    lines = Shuffling(exam, study.measure, _REPEATS, rng).lines({each.name: [each] for each in study.fields})
    values, lows = np.array([(draws.mean(), low) for _, draws, low, _ in lines]).T
    return np.array([values, np.divide(1.96 * values, values - lows, out=0 * values, where=values > lows)])


def _adjusted(p: Floats, method: str) -> Floats:
    from scipy.stats import false_discovery_control

    return holm(p.tolist()) if method == "holm" else false_discovery_control(p)


def _note(question: Question, permutations: int, columns: int) -> str:
    note, needed = f"From {permutations:,} permutations of the target.", question.needed(columns)
    if question.null != "empirical" or permutations >= needed:
        return note
    alone = " alone" if question.adjust == "bh" and permutations >= question.needed(1) else ""
    return (
        f"{note} That is too few permutations for any column{alone} to survive adjustment for {columns:,} "
        f"columns: it takes {needed:,}, or a fitted null such as the normal."
    )
