"""Individual against population models, side by side on the same later rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from foldwise.arrays import Ints
from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.evaluation.assessment.answer import BLIND, Answer, in_words
from foldwise.evaluation.assessment.scoring import Scoring, joined
from foldwise.metrics.estimate import Estimate, estimate_columns
from foldwise.metrics.predictions import Predictions
from foldwise.splits.structure import partition

if TYPE_CHECKING:
    import altair as alt

ALONE, ADJUSTED = "individual, from own rows alone", "individual, adjusting the population model"
KNOWN, UNSEEN = "population, known people", "population, unseen people"
_PARTS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Individual(Answer):
    """Each model's score on `rows` later rows of `people` people.

    `kind` is the better kind of individual model. Its `held` predictions, its `estimate`, and its
    `advantage` over the better population model all allow for that choice.
    """

    scores: dict[str, Estimate]
    kind: str
    held: Predictions
    estimate: Estimate
    advantage: Estimate
    people: int
    rows: int

    @classmethod
    def of(cls, scoring: Scoring, rows: Ints, models: dict[str, Predictions], notes: Sequence[str]) -> Self:
        kind, held = _better_kind(scoring, rows, models)
        # A population model that had an unlucky search must not hand the others a win.
        rival = min(models[KNOWN], models[UNSEEN], key=scoring.measure.loss)
        gain = scoring.estimate(rows, held, rival)
        if scoring.is_clear(gain, rival):
            verdict, words = "individual", "Individual models win for people who are already known."
        elif gain.high < scoring.worthwhile(rival):
            verdict, words = (
                "population",
                "The population model does as well or better, even for known people.",
            )
        else:
            verdict, words = "unclear", "Individual models cannot be shown to beat the population model."
        reading = (
            words,
            f"The better kind ({kind.partition(', ')[2]}) gains {in_words(gain)} in {gain.metric} over the "
            "better population model.",
            "The population models come from separate fits. Those for unseen people learn from fewer people.",
            *notes,
        )
        scores = {
            name: scoring.estimate(rows, each)
            for name, each in (models | {BLIND: scoring.blind(held)}).items()
        }
        people = scoring.problem.structure.take(rows).unit_codes()[1]
        title, found = "Individual against population models", scoring.estimate(rows, held)
        return cls(title, verdict, reading, scores, kind, held, found, gain, people, len(rows))

    def columns(self) -> Columns:
        return {"model": list(self.scores), **estimate_columns(self.scores.values(), "held_out")}

    def plot(self) -> "alt.LayerChart":
        columns = {"name": list(self.scores), **estimate_columns(self.scores.values())}
        key = f"All are scored on the same {self.rows:,} later rows, with 95% intervals."
        return whisker_list(columns, self.estimate.metric, self.title, f"{self.reading[0]} {key}")


def _better_kind(scoring: Scoring, rows: Ints, models: dict[str, Predictions]) -> tuple[str, Predictions]:
    """The kind that does better, and for each person the predictions of the kind that other people pick."""

    def pick(places: Ints) -> str:
        return min((ADJUSTED, ALONE), key=lambda kind: scoring.measure.loss(models[kind].take(places)))

    structure = replace(scoring.problem.structure.take(rows), times=None)
    splits = partition(structure.deal(_PARTS, np.random.default_rng(scoring.problem.seed)))
    picked = joined([models[pick(others)].take(own) for others, own in splits])
    return pick(np.arange(len(rows))), picked.take(np.argsort(np.concatenate([own for _, own in splits])))
