"""Nearest neighbours. One search serves every number of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.forms.neighbours import Neighbours
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Outline, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice

_COUNTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 70, 100)
# The form holds the rows themselves, once for each fold.
_MOST_CELLS = 3_000_000


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    lesson = lesson.at_most(max(2000, _MOST_CELLS // (lesson.X.shape[1] + lesson.outputs)))
    counts = (
        np.clip(_COUNTS if settings["k"] is None else [settings["k"]], 1, len(lesson.y)).astype(int).tolist()
    )
    widest = Neighbours(lesson.X, lesson.targets, lesson.weights, counts[-1], settings["votes"] == "distance")
    distances, places = widest.nearest(lesson.X_check)
    for step, k in enumerate(counts, start=1):
        scores = widest.mean(distances[:, :k], places[:, :k])
        yield Checkpoint(step, scores, partial(replace, widest, k=k), details=partial(dict, k=k))


def _refuses(outline: Outline, settings: Settings) -> str | None:
    k = settings["k"]
    return None if k is None or (k >= 1 and k % 1 == 0) else "needs k to be a whole number from 1 up"


KNN = Learner(
    name="knn",
    about="Nearest neighbours, counted equally or by distance",
    train=_train,
    encoding=lambda settings: Encoding(settings["scaling"]),
    defaults={"k": None, "votes": "distance", "scaling": "standard"},
    choices={"votes": ("equal", "distance"), "scaling": ("standard", "robust")},
    space={"votes": Choice("equal", "distance"), "scaling": Choice("standard", "robust")},
    patience=3,
    form="neighbours",
    capacity=("k", (100, 30, 10, 5, 2, 1)),
    fidelity="values of k",
    gives="shares",
    refuses=_refuses,
)
