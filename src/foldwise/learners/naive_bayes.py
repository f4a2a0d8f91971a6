"""Naive Bayes: a normal density for each number and smoothed counts for each category, as one linear form."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.forms.linear import Linear
from foldwise.learners.learner import CLASSES, Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.prepare.preparation import Read, Shape
from foldwise.spaces.dimensions import Real


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    members = np.eye(lesson.classes)[lesson.y] * lesson.weights[:, None]
    smoothing = max(settings["smoothing"], 1e-9)
    form = from_sums(lesson.features, lesson.X.T @ members, members.sum(axis=0), smoothing)
    yield Checkpoint.of(1, form, lesson)


def from_sums(features: Array, sums: Floats, sizes: Floats, smoothing: float) -> Linear:
    """The model for each feature's sum within each class, and the classes' sizes.

    A missing cell has all its features at zero but its flag, which takes back the density's constant.
    """
    weights, bias = np.zeros_like(sums), np.log(sizes)

    levels = np.flatnonzero(features["read"] == Read.EQUALS)
    for column in np.unique(features["column"][levels]):
        counts = sums[own := levels[features["column"][levels] == column]] + smoothing
        weights[own] = np.log(counts / counts.sum(axis=0))

    for square in np.flatnonzero(features["shape"] == Shape.SQUARE):
        flagged = features["read"][square] == Read.VALUE
        # The smoothing rows are standard normal, as the whole column is.
        count = sizes - (sums[square + 1] if flagged else 0) + smoothing
        mean = sums[square - 1] / count
        variance = np.maximum((sums[square] + smoothing) / count - mean**2, 1e-9)
        weights[square - 1], weights[square] = mean / variance, -0.5 / variance
        bias += (constant := -0.5 * (mean**2 / variance + np.log(variance)))
        if flagged:
            weights[square + 1] = -constant

    return Linear(weights, bias) if len(sizes) > 2 else Linear(np.diff(weights), np.diff(bias))


NAIVE_BAYES = Learner(
    name="naive-bayes",
    about="Naive Bayes on mixed columns, which skips missing cells",
    tasks=CLASSES,
    train=_train,
    encoding=lambda settings: Encoding("standard", one_hot=True, squares=True),
    defaults={"smoothing": 1.0},
    space={"smoothing": Real(0.1, 100, log=True)},
    form="linear",
)
