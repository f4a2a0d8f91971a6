"""Training against held-out error, along the rows, the iterations or the capacity of a learner."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from foldwise.charts.lines import banded_lines
from foldwise.charts.style import Columns
from foldwise.evaluation.assessment.answer import Answer, figure, in_words
from foldwise.evaluation.assessment.probe import Probe, clock_caveat
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.metrics.estimate import Estimate, estimate_columns

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(Answer):
    """A score on training rows and one on held-out rows at each of `steps`, which count `axis`."""

    axis: str
    steps: tuple[float, ...]
    training: tuple[float, ...]
    held_out: tuple[Estimate, ...]
    baseline: Estimate

    @classmethod
    def of(
        cls,
        scoring: Scoring,
        title: str,
        axis: str,
        points: Mapping[float, Probe],
        verdict: str,
        *reading: str,
    ) -> Self:
        rows, probes = scoring.problem.folds.scored, list(points.values())
        return cls(
            title,
            verdict,
            (*reading, *clock_caveat(probes)),
            axis,
            tuple(points),
            tuple(scoring.measure.score(each.training) for each in probes),
            tuple(scoring.estimate(rows, each.held) for each in probes),
            scoring.estimate(rows, scoring.blind(probes[0].held)),
        )

    @classmethod
    def of_effort(cls, scoring: Scoring, title: str, axis: str, points: Mapping[float, Probe]) -> Self:
        """Points that fit the training rows ever harder. Both ends are judged against the best."""
        steps, rows = list(points), scoring.problem.folds.scored
        best = min(steps, key=lambda step: np.nan_to_num(scoring.measure.loss(points[step].held), nan=np.inf))
        gains = {step: scoring.estimate(rows, points[best].held, points[step].held) for step in steps}
        good = [step for step in steps if not scoring.is_clear(gains[step], points[step].held)]
        closer = scoring.measure.loss(points[steps[-1]].training) <= scoring.measure.loss(
            points[best].training
        )
        if steps[-1] not in good and not closer:
            verdict = "unclear"
            words = f"It does worse past {axis} = {figure(good[-1])}, but on its training rows too."
        elif steps[-1] not in good:
            verdict, words = "overfits", f"It overfits past {axis} = {figure(good[-1])}."
        elif steps[0] in good:
            verdict, words = "flat", f"No step of {axis} does clearly better than the first."
        elif len(good) == 1:
            verdict = "still_improving"
            words = f"It is still improving at {axis} = {figure(best)}, the furthest tried."
        else:
            verdict, words = "levelled_off", f"It levels off from {axis} = {figure(good[0])}."
        reading = [
            f"At {figure(step)} it {fault}is worse than at {figure(best)} by {in_words(gains[step])}."
            for step, fault in ((steps[0], "underfits, and "), (steps[-1], "overfits, and " * closer))
            if step not in good
        ]
        reading.append("The best point is picked on these held-out rows, so its score runs a little lucky.")
        return cls.of(scoring, title, axis, points, verdict, words, *reading)

    def columns(self) -> Columns:
        steps = {self.axis: list(self.steps), "training": list(self.training)}
        return steps | estimate_columns(self.held_out, "held_out")

    def plot(self) -> "alt.LayerChart":
        held = estimate_columns(self.held_out)
        return banded_lines(
            self.steps,
            {"held out": held["value"], "training": self.training},
            (held["low"], held["high"]),
            self.baseline.value,
            (self.axis, self.baseline.metric),
            self.title,
            f"{self.reading[0]} The band is a 95% interval, and the dashed line ignores the features.",
        )
