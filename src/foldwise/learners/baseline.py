"""The best prediction that ignores the features."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.linear import Linear
from foldwise.learners.learner import Candidate, Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding


def constant_scores(lesson: Lesson) -> Floats:
    if not lesson.classes:
        return np.array([lesson.loss.best_constant(lesson.y, lesson.weights)])
    shares = np.log(np.bincount(lesson.y, lesson.weights) / lesson.weights.sum())
    return shares if lesson.classes > 2 else np.diff(shares)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    form = Linear(np.zeros((0, lesson.outputs)), constant_scores(lesson))
    yield Checkpoint(1, None, lambda: form)


BASELINE = Candidate("baseline", Learner("baseline", _train, lambda settings: Encoding(blind=True)))
