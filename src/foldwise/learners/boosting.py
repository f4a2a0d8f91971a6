"""What the gradient boosting libraries share: fitting a learning rate and a schedule to the time allowed."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from foldwise.learners.learner import HURRIED, Lesson

_MOST_ITERATIONS = 5000
_MOST_LEAVES = 600_000
TIMED_ITERATIONS = 4
# The sum of the learning rates that a booster should reach before its time is up.
_DISTANCE = 35.0
_FASTEST_RATE = 0.25


def paced_rate(rate: float, affordable: int) -> float:
    return round(max(rate, min(_DISTANCE / affordable, _FASTEST_RATE)), 4)


def boost(
    lesson: Lesson,
    rate: float,
    leaves: int,
    seconds_to_convert: float,
    started: float,
    update: Callable[[int], object],
    set_rate: Callable[[float], object],
) -> Iterator[int]:
    """Run iterations of about `leaves` leaves each, and give their count whenever a checkpoint is due."""
    most, pace = max(200, min(_MOST_ITERATIONS, _MOST_LEAVES // leaves)), lesson.pace
    done, due, timed = 0, TIMED_ITERATIONS, time.perf_counter()
    while done < most:
        for iteration in range(done, due):
            update(iteration)
        done = due
        if done == TIMED_ITERATIONS:
            now = time.perf_counter()
            each = (now - timed) / done + seconds_to_convert
            affordable = int(np.clip((lesson.seconds - (now - started)) / each, 1, most))
            set_rate(pace.setdefault("rate", paced_rate(rate, affordable)))
            pace.setdefault(HURRIED, pace["rate"] > 1.2 * rate)
            pace.setdefault("stride", int(np.clip(affordable // 20, 1, 100)))
        yield done
        due = done + min(max(8, done // 8), pace["stride"])
