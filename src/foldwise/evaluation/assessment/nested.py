"""Nested cross-validation: what whole fits said of themselves, beside how they did on rows they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.evaluation.assessment.answer import BLIND, Answer, figure, in_words
from foldwise.evaluation.assessment.scoring import Scoring, joined
from foldwise.metrics.estimate import Estimate, estimate_columns
from foldwise.metrics.predictions import Predictions

if TYPE_CHECKING:
    import altair as alt

_MOST_FOLDS_DRAWN = 20


@dataclass(frozen=True, eq=False)
class OuterFold:
    """One whole fit: its predictions for the outer fold, its own estimate, and its weightiest candidate."""

    held: Predictions
    claimed: Estimate
    leader: str
    candidates: int


@dataclass(frozen=True, eq=False, repr=False)
class Nested(Answer):
    """`estimate` pools the outer folds, and `claimed` is the mean of the fits' own estimates."""

    estimate: Estimate
    baseline: Estimate
    advantage: Estimate
    claimed: float
    folds: tuple[OuterFold, ...]
    scores: tuple[Estimate, ...]

    @classmethod
    def of(cls, scoring: Scoring, fits: Sequence[OuterFold], effort: str) -> Self:
        outer, measure, held = scoring.problem.folds, scoring.measure, joined([fit.held for fit in fits])
        found, blind = scoring.estimate(outer.scored, held), scoring.blind(held)
        baseline, advantage = (
            scoring.estimate(outer.scored, blind),
            scoring.estimate(outer.scored, held, blind),
        )
        claims = np.ma.masked_invalid([fit.claimed.value for fit in fits])
        claimed = (
            float(np.ma.average(claims, weights=[len(fit.held) for fit in fits]))
            if claims.count()
            else np.nan
        )
        if found.low <= claimed <= found.high:
            verdict, words = "agrees", "which lies within that interval"
        elif np.isnan(claimed - found.value):
            verdict, words = "unclear", f"but {measure.name} is undefined on some of these rows"
        elif (claimed > found.high) == measure.higher_is_better:
            verdict, words = "optimistic", "which is too hopeful. Trust the nested figure"
        else:
            verdict, words = "pessimistic", "which is too cautious"
        rows = np.mean([len(fold.train) for fold in outer.folds])
        reading = (
            f"The whole procedure scores {measure.name} {in_words(found)} on rows it never saw, against "
            f"{figure(baseline.value)} for {BLIND}."
            + ("" if scoring.has_skill(outer.scored, held) else " That shows no skill."),
            f"The fits' own estimates average {figure(claimed)}, {words}.",
            f"Each fit took {effort} and had about {rows:,.0f} rows. "
            "One with more of both will usually do a little better.",
        )
        scores = tuple(
            scoring.estimate(fold.test, fit.held) for fold, fit in zip(outer.folds, fits, strict=True)
        )
        title = "Nested cross-validation"
        return cls(title, verdict, reading, found, baseline, advantage, claimed, tuple(fits), scores)

    def columns(self) -> Columns:
        return {
            "fold": list(range(1, len(self.folds) + 1)),
            "candidates": [fold.candidates for fold in self.folds],
            "leader": [fold.leader for fold in self.folds],
            "claimed": [fold.claimed.value for fold in self.folds],
            **estimate_columns(self.scores, "held_out"),
        }

    def plot(self) -> "alt.LayerChart":
        shown = len(self.folds) if len(self.folds) <= _MOST_FOLDS_DRAWN else 0
        columns = {
            "name": [*(f"fold {place + 1}" for place in range(shown)), "all folds", BLIND],
            "reference": [*(fold.claimed.value for fold in self.folds[:shown]), self.claimed, None],
            **estimate_columns([*self.scores[:shown], self.estimate, self.baseline]),
        }
        key = (
            "Dots are scores on the outer folds, with 95% intervals. Grey ticks are the fits' own estimates."
        )
        return whisker_list(columns, self.estimate.metric, self.title, key)
