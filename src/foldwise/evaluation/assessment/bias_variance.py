"""How much of a learner's error is bias, how much is variance, and how much no model could avoid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.answer import Answer
from foldwise.evaluation.assessment.bench import Bench, required
from foldwise.evaluation.assessment.decomposition import SYSTEMATIC, Parts, squared_parts, zero_one_parts
from foldwise.evaluation.assessment.probe import clock_caveat
from foldwise.learners.learner import Candidate
from foldwise.metrics.estimate import estimate_columns
from foldwise.splits.folds import Fold
from foldwise.trials.problem import Problem

if TYPE_CHECKING:
    import altair as alt

_PAIRS = 4
# Of the time, for the models on whole folds, whose loss is a ceiling on the noise.
_RIVALS_SHARE = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Answer):
    """The parts of each loss, "squared" and for classes "0-1", for models trained on `rows` rows.

    A part that the data can only bound has `low` and `high`, and NaN for its `value`.
    """

    losses: dict[str, Parts]
    rows: int

    def columns(self) -> Columns:
        named = [(loss, part) for loss, parts in self.losses.items() for part in parts]
        names = {"loss": [loss for loss, _ in named], "part": [part for _, part in named]}
        return names | estimate_columns([self.losses[loss][part] for loss, part in named])

    def plot(self) -> "alt.LayerChart":
        columns = dict(self.columns())
        names = [
            f"{loss}: {part}" for loss, part in zip(columns.pop("loss"), columns.pop("part"), strict=True)
        ]
        key = (
            " A bar with no dot is a part that the data can only bound."
            * np.isnan(columns["value"]).any().item()
        )
        return whisker_list({"name": names, **columns}, "loss", self.title, self.reading[0] + key)


def bias_variance(bench: Bench, subject: Candidate, yardsticks: Sequence[Candidate]) -> BiasVariance:
    problem = bench.scoring.problem
    bench.probes([(candidate, bench.folds) for candidate in (subject, *yardsticks)], _RIVALS_SHARE)
    rng = np.random.default_rng(problem.seed)
    drawn = [[halves(problem, fold, rng) for fold in bench.folds] for _ in range(_PAIRS)]
    sides = [side for pair in drawn for side in zip(*pair, strict=True)]
    found = [
        required(each, f"{subject.name} on half the rows")
        for each in bench.probes([(subject, s) for s in sides])
    ]

    values = np.array([[a.held.values, b.held.values] for a, b in zip(found[::2], found[1::2], strict=True)])
    rivals = [each.held.values for each in bench.tried.values()]
    losses = {"squared": squared_parts(problem, values, rivals)}
    verdict, *reading = _judge(losses["squared"])
    if problem.classes:
        losses["0-1"] = zero_one_parts(problem, values, rivals)
        reading.append(
            "For 0-1 loss, variance is half the share of rows on which two models disagree. Even the best "
            "classifier has some of that bias, so the unavoidable error rate is given apart, as bounds."
        )
    rows = round(np.mean([each.rows for each in found]))
    reading.append(
        f"The parts describe models trained on about {rows:,} rows, half of a fold's, so that two of them "
        "share none. With all the rows the variance is usually smaller."
    )
    title = f"Bias, variance and noise of {subject.name}"
    return BiasVariance(title, verdict, (*reading, *clock_caveat(found)), losses, rows)


def halves(problem: Problem, fold: Fold, rng: np.random.Generator) -> tuple[Fold, Fold]:
    """Part a fold's training rows by whole groups, blocks of time or rows."""
    units = problem.units(fold.train)
    if units.count < 2:
        raise FoldwiseError("a fold trains on only one group or moment, which cannot be halved.")
    first = (rng.permutation(units.count) % 2 == 0)[units.index]
    return Fold(fold.train[first], fold.test), Fold(fold.train[~first], fold.test)


def _judge(parts: Parts) -> tuple[str, str, str]:
    """The largest part of the squared loss, the shares in words, and what can be told apart."""
    total = parts["total"].value or 1.0
    variance, bias, noise = (parts[name] for name in ("variance", "bias", "noise"))
    words = f"Of the squared loss, {variance.value / total:.0%} is variance"
    if math.isfinite(noise.value):
        return (
            max(("variance", "bias", "noise"), key=lambda name: parts[name].value),
            f"{words}, about {bias.value / total:.0%} is bias and about "
            f"{min(noise.value / total, 1):.0%} is unavoidable noise.",
            "Noise is measured from independent rows that have the same features.",
        )
    words += " and the rest is bias and noise."
    if bias.low > 0.01 * total:
        words += f" At least {bias.low / total:.0%} is bias, since another model avoids it."
    verdict = "variance" if variance.value > parts[SYSTEMATIC].value else "bias_or_noise"
    return (
        "bias" if bias.low > max(variance.value, noise.high) else verdict,
        words,
        "The data cannot separate bias from noise, since too few independent rows have the same features. "
        "It only bounds them: noise is at most the loss of the best model tried.",
    )
