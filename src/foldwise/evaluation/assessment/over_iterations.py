"""The learning curve over iterations, which runs on past the point where training would stop."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.bench import Bench, failure
from foldwise.evaluation.assessment.learning_curve import LearningCurve
from foldwise.evaluation.assessment.probe import Probe
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.learners.learner import Candidate, Checkpoint, Lesson, Settings
from foldwise.trials.train import MOST_AVERAGED, train

_POINTS = 12
# How many times its usual patience the learner is given.
_OVERRUN = 4
# Of the time. The rest goes on scoring the checkpoints.
_TRAINING_SHARE = 0.6


def over_iterations(bench: Bench, subject: Candidate) -> LearningCurve:
    if (count := len(bench.folds)) > MOST_AVERAGED:
        raise FoldwiseError(
            f"it follows at most {MOST_AVERAGED} folds, and there are {count:,}. Use --cv 10."
        )
    (done,) = bench.run(_follow, [(subject,)], [1])
    if done.error:
        raise failure(f"fitting {subject.name}", done.error)
    title = f"Learning curve of {subject.name} over iterations"
    return LearningCurve.of_effort(bench.scoring, title, "iterations", done.value)


def _follow(scoring: Scoring, subject: Candidate, seconds: float) -> dict[int, Probe]:
    """Train all the folds side by side, and score them as they stood at some of their checkpoints."""
    problem, learner = scoring.problem, subject.learner
    histories: list[list[Checkpoint]] = []

    def watched(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
        history: list[Checkpoint] = []
        histories.append(history)
        for checkpoint in learner.train(lesson, settings):
            history.append(replace(checkpoint, scores=None))
            yield checkpoint

    patient = replace(learner, train=watched, patience=learner.patience and _OVERRUN * learner.patience)
    trial, models = train(problem, replace(subject, learner=patient), time.time() + _TRAINING_SHARE * seconds)
    stages = list(zip(*histories, strict=False))
    if len(stages) < 3:
        why = "the --budget ended it" if trial.cut_short else "it is done"
        raise FoldwiseError(f"{why} in under three steps, too few for a curve")
    counts = np.array([stage[0].iterations for stage in stages])
    wanted = np.append(np.geomspace(counts[0], counts[-1], _POINTS), trial.iterations)
    # The clock only matters if it stopped the curve before its best point was passed.
    cut_short = trial.cut_short and trial.iterations == counts[-1]
    return {
        int(counts[place]): Probe.pooled(
            [
                Probe.of(scoring, replace(model, form=then.form()), fold, None, cut_short)
                for model, then, fold in zip(models, stages[place], problem.folds.folds, strict=True)
            ]
        )
        for place in np.unique(np.abs(counts - wanted[:, None]).argmin(axis=1))
    }
