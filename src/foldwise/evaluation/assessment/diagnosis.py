"""Whether a learner underfits or overfits, judged against other models on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from foldwise.charts.style import Columns
from foldwise.charts.whiskers import whisker_list
from foldwise.evaluation.assessment.answer import BLIND, Answer, figure, in_words
from foldwise.evaluation.assessment.bench import Bench, required
from foldwise.evaluation.assessment.probe import Probe, clock_caveat
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.learners.learner import Candidate
from foldwise.metrics.estimate import Estimate, estimate_columns

if TYPE_CHECKING:
    import altair as alt

# Training error counts as far below held-out error once it is lower by this share.
_WIDE_GAP = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Answer):
    """The training and held-out score of each model by name. The one that is judged comes first."""

    training: dict[str, float]
    held_out: dict[str, Estimate]
    baseline: Estimate

    def columns(self) -> Columns:
        names = {"model": list(self.training), "training": list(self.training.values())}
        return names | estimate_columns(self.held_out.values(), "held_out")

    def plot(self) -> "alt.LayerChart":
        columns = {
            "name": [*self.held_out, BLIND],
            "reference": [*self.training.values(), None],
            **estimate_columns([*self.held_out.values(), self.baseline]),
        }
        key = "Dots are held-out scores with 95% intervals, and grey ticks are training scores."
        return whisker_list(columns, self.baseline.metric, self.title, f"{self.reading[0]} {key}")


def diagnose(bench: Bench, subject: Candidate, yardsticks: Sequence[Candidate]) -> Diagnosis:
    """Compare with the yardsticks, and with any other capacities that the bench has tried."""
    scoring, rows = bench.scoring, bench.scoring.problem.folds.scored
    own, *others = bench.probes([(candidate, bench.folds) for candidate in (subject, *yardsticks)])
    models = {subject.name: required(own, subject.name)} | bench.tried
    held_out = {name: scoring.estimate(rows, each.held) for name, each in models.items()}
    training = {name: scoring.measure.score(each.training) for name, each in models.items()}
    verdict, words, evidence = _judge(scoring, subject.name, models, held_out[subject.name])
    reading = [
        words,
        f"It scores {scoring.measure.name} {figure(training[subject.name])} on its training rows and "
        f"{figure(held_out[subject.name].value)} on held-out rows.",
        evidence,
    ]
    if verdict == "overfitting" and scoring.problem.structure.times is not None:
        reading.append("Held-out rows come later, so a trend that it cannot follow would look the same.")
    reading += [
        f"It was not compared with {candidate.name}, because {each}."
        for candidate, each in zip(yardsticks, others, strict=True)
        if isinstance(each, str)
    ]
    return Diagnosis(
        f"Does {subject.name} underfit or overfit?",
        verdict,
        (*reading, *clock_caveat(models.values())),
        training,
        held_out,
        scoring.estimate(rows, scoring.blind(models[subject.name].held)),
    )


def _judge(scoring: Scoring, name: str, models: dict[str, Probe], held: Estimate) -> tuple[str, str, str]:
    """A model that clearly wins shows the fault: it fits the training rows either more closely or less."""
    measure, rows, own = scoring.measure, scoring.problem.folds.scored, models[name]
    best = min(models, key=lambda other: measure.loss(models[other].held))
    if not scoring.has_skill(rows, models[best].held):
        return (
            "no_skill",
            "No model tried can be shown to do better than ignoring the features.",
            "Either the columns say little about the target, or there are too few rows to find it.",
        )
    if scoring.is_clear(gain := scoring.estimate(rows, models[best].held, own.held), own.held):
        closer = measure.loss(models[best].training) < measure.loss(own.training)
        fault, how = ("underfitting", "more") if closer else ("overfitting", "less")
        return (
            fault,
            f"{name} is {fault}.",
            f"The model {best} fits the training rows {how} closely, and does better on held-out rows "
            f"by {in_words(gain)}.",
        )
    gap = measure.loss(own.held) - measure.loss(own.training)
    if gap > _WIDE_GAP * scoring.error(own.held) and not held.low <= measure.score(own.training) <= held.high:
        return (
            "overfitting",
            f"{name} is overfitting, though no other model tried does clearly better.",
            "More rows are a likelier remedy than a smaller model.",
        )
    return (
        "balanced",
        f"{name} shows no clear sign of underfitting or overfitting.",
        "No other model tried does clearly better.",
    )
