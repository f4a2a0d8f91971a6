"""Bootstrap samples of a lesson, and the error on the rows that each leaves out."""

from collections.abc import Iterable

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.learners.learner import Lesson, Settings


def draw_bag(lesson: Lesson, rng: np.random.Generator, share: float = 1.0) -> Ints:
    """How often each row is drawn. Groups and copies are drawn whole."""
    codes, count = lesson.structure.unit_codes()
    return np.bincount(rng.integers(count, size=max(1, round(share * count))), minlength=count)[codes]


def out_of_bag(lesson: Lesson, answers: Iterable[tuple[Ints, Floats]], shares: bool) -> Settings:
    """The error rate or RMSE, from each member's answers for the rows it never saw.

    Under time order those rows lie among the ones it did see, so the error would flatter, and none is given.
    """
    if lesson.structure.times is not None:
        return {}
    sums, counts = np.zeros((len(lesson.y), lesson.outputs)), np.zeros(len(lesson.y))
    for rows, values in answers:
        sums[rows] += values
        counts[rows] += 1
    if not (left_out := counts > 0).any():
        return {}
    means, y, weights = sums[left_out] / counts[left_out, None], lesson.y[left_out], lesson.weights[left_out]
    if not lesson.classes:
        return {
            "out_of_bag_rmse": float(
                lesson.spread * np.average((means[:, 0] - y) ** 2, weights=weights) ** 0.5
            )
        }
    decided = means.argmax(axis=1) if lesson.classes > 2 else means[:, 0] > (0.5 if shares else 0)
    return {"out_of_bag_error_rate": float(np.average(decided != y, weights=weights))}
