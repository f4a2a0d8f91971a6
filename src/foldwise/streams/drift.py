"""Notice that a model's errors have grown, and say since when."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.streams.ring import Ring

SCAN, NONE = "scan", "none"
FROM_RIVER = ("adwin", "page-hinkley")
DETECTORS = (SCAN, *FROM_RIVER, NONE)
# Errors are averaged in runs, which blunts both a stray large one and a likeness between neighbours.
_RUN, _RUNS, _FEWEST_RUNS = 16, 1024, 4
_KEPT_ERRORS = 2048
# In standard errors: the rise that raises an alarm, and the one that shows River's alarm to be for a rise.
_ALARM, _RISE = 5.0, 2.0


@stored
@dataclass(eq=False)
class Detector:
    """Watches one error from 0 to 1 for each row. River's detectors are warmed up again from `errors`."""

    name: str
    errors: Ring = field(default_factory=lambda: Ring.of(_KEPT_ERRORS))
    runs: Ring = field(default_factory=lambda: Ring.of(_RUNS))
    checked: int = 0

    def check(self) -> int | None:
        """How many rows ago the errors rose, if those added since the last check show that they did."""
        if self.name == NONE:
            return None
        river = self._river if self.name in FROM_RIVER else None
        new, self.checked = self.errors.last(self.errors.count - self.checked), self.errors.count
        self.runs.add(new.reshape(-1, _RUN).mean(axis=1))
        if river is not None and not _fires(river, new):
            return None
        size, later = largest_rise(self.runs.last())
        return later * _RUN if size > (_ALARM if river is None else _RISE) else None

    @cached_property
    def _river(self) -> Any:
        from river import drift

        detector = drift.ADWIN() if self.name == "adwin" else drift.PageHinkley(mode="up")
        _fires(detector, self.errors.last()[: self.checked - self.errors.count + len(self.errors)])
        return detector


def _fires(detector: Any, errors: Floats) -> bool:
    fired = False
    for error in errors.tolist():
        detector.update(error)
        fired |= detector.drift_detected
    return fired


def largest_rise(values: Floats) -> tuple[float, int]:
    """Over all cuts in two, the largest rise of the mean in standard errors, and the count after that cut.

    The variance is the larger of the two sides', so that one wild value cannot make a rise by itself.
    """
    if len(values) < 3 * _FEWEST_RUNS:
        return 0.0, 0
    before = np.arange(2 * _FEWEST_RUNS, len(values) - _FEWEST_RUNS + 1)
    after, cuts = len(values) - before, slice(before[0] - 1, before[-1])
    sums, squares = np.cumsum(values), np.cumsum(values * values)
    early, late = sums[cuts] / before, (sums[-1] - sums[cuts]) / after
    variance = np.maximum(squares[cuts] / before - early**2, (squares[-1] - squares[cuts]) / after - late**2)
    rises = (late - early) / np.sqrt((variance + 1e-8) * (1 / before + 1 / after))
    # The place is judged with one variance for all cuts, which is the likelihood's own choice.
    best = np.argmax((late - early) / np.sqrt(1 / before + 1 / after))
    return float(rises.max()), int(after[best])
