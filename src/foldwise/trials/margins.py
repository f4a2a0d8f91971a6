"""Put a learner's margins on the scale of log-odds, using none of the fold's held-out rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.metrics.calibration import fit_calibration

# From here on, one inner split leaves enough rows to fit a slope.
_MANY_ROWS = 900


def scaled(learner: Learner, lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    """Platt's method: the learner trains on inner splits as well, and their held-out margins give
    the line.
    """
    splits = lesson.structure.inner(lesson.seed, parts=3)
    splits = splits[-1:] if lesson.pace.setdefault("one split", len(lesson.y) >= _MANY_ROWS) else splits
    lesson = replace(lesson, seconds=lesson.seconds / (1 + 0.7 * len(splits)))
    if not splits:
        yield from learner.train(lesson, settings)
        return
    parts = [lesson.take(fit, X_check=lesson.X[check]) for fit, check in splits]
    checked = np.concatenate([check for _, check in splits])
    for whole, *inner in zip(*(learner.train(each, settings) for each in (lesson, *parts)), strict=False):
        margins = [
            each.form().predict(part.X_check) if each.scores is None else each.scores
            for each, part in zip(inner, parts, strict=True)
        ]
        line = fit_calibration("platt", np.concatenate(margins), lesson.y[checked], lesson.weights[checked])
        yield replace(whole, slope=line.slope, shift=0.0 if line.shifts is None else line.shifts)
