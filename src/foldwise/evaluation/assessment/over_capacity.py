"""The learning curve over a learner's capacity, from its simplest model to its most flexible."""

from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.bench import Bench, required
from foldwise.evaluation.assessment.learning_curve import LearningCurve
from foldwise.learners.learner import Candidate


def over_capacity(bench: Bench, subject: Candidate) -> LearningCurve:
    if subject.learner.capacity is None:
        raise FoldwiseError(f"{subject.name} has no setting for capacity. Name another in --learners.")
    setting, steps = subject.learner.capacity
    rungs = [
        subject
        if step == subject.settings_for(bench.scoring.problem.outline)[setting]
        else Candidate(
            f"{subject.name}, {setting}={step:g}", subject.learner, subject.changes | {setting: step}
        )
        for step in steps
    ]
    found = bench.probes([(rung, bench.folds) for rung in rungs])
    points = {step: required(each, rung.name) for step, rung, each in zip(steps, rungs, found, strict=True)}
    title = f"Learning curve of {subject.name} over capacity"
    return LearningCurve.of_effort(bench.scoring, title, setting, points)
