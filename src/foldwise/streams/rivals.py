"""Baselines that ignore the features. In a stream the latest outcomes are often a very good guess."""

import math
from dataclasses import dataclass, field

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.forms.form import require
from foldwise.kernels import filled, given, kernel

# How much of each average a new row takes over, once that is more than its equal share.
_RATES = (0.0, 0.002, 0.02, 0.2)
_AVERAGES = len(_RATES)
_RECENT = tuple(f"the last {round(2 / rate):,} outcomes" for rate in _RATES[1:])
CLASS_RIVALS = ("all outcomes so far", *_RECENT, "the previous outcome")
NUMBER_RIVALS = (*CLASS_RIVALS, "the running median")


@stored
@dataclass(eq=False)
class Rivals:
    """`means` has a row for each rate. `counts` holds the rows so far, the last outcome, and two more:

    for classes, how many repeated the last and how many classes have shown; for numbers, the running median
    and the mean distance from it.
    """

    means: Floats = field(default_factory=lambda: np.zeros((_AVERAGES, 1)))
    counts: Floats = field(default_factory=lambda: np.zeros(4))

    def losses(self, y: Array, classes: int) -> Floats:
        """Of shape (rows, rivals, 2): log loss and a hit, or squared and absolute error."""
        self.means = np.pad(self.means, ((0, 0), (0, max(classes - self.means.shape[1], 0))))
        sound = len(self.means) == _AVERAGES and self.counts.shape == (4,)
        require(sound and (not classes or self.counts[3] <= classes), "baselines")
        out = np.empty((len(y), len(CLASS_RIVALS if classes else NUMBER_RIVALS), 2))
        (_of_classes if classes else _of_numbers).run(y.astype(np.float64), self.means, self.counts, out)
        return out


_SIGNATURE = given("f8"), filled("f8", 2), filled("f8"), filled("f8", 3)


@kernel(*_SIGNATURE, ahead=False)
def _of_classes(y: Floats, means: Floats, counts: Floats, out: Floats) -> None:
    for row in range(len(y)):
        label, rows, last, repeats = int(y[row]), counts[0], counts[1], counts[2]
        classes = int(max(counts[3], label + 1, 2))
        for at in range(_AVERAGES):
            rate, best = max(_RATES[at], 1 / (rows + 1)), 0
            for k in range(classes):
                best = k if means[at, k] > means[at, best] else best
            out[row, at, 0] = -math.log((1 - rate) * means[at, label] + rate / classes)
            out[row, at, 1] = best == label
            for k in range(classes):
                # The offset keeps a class that has gone out of the subnormal range, where sums are slow.
                means[at, k] += rate * ((k == label) + 1e-30 - means[at, k])
        same = (repeats + 0.5) / (rows + 1)
        out[row, _AVERAGES, 0] = -math.log(same if label == last else (1 - same) / (classes - 1))
        out[row, _AVERAGES, 1] = label == last
        counts[0], counts[1], counts[2], counts[3] = rows + 1, label, repeats + (label == last), classes


@kernel(*_SIGNATURE, ahead=False)
def _of_numbers(y: Floats, means: Floats, counts: Floats, out: Floats) -> None:
    for row in range(len(y)):
        value, share = y[row], 1 / (counts[0] + 1)
        for at in range(_AVERAGES + 2):
            error = value - (means[at, 0] if at < _AVERAGES else counts[at - _AVERAGES + 1])
            out[row, at, 0], out[row, at, 1] = error * error, abs(error)
            if at < _AVERAGES:
                means[at, 0] += max(_RATES[at], share) * error
        if counts[0]:
            counts[3] += max(_RATES[1], 1 / counts[0]) * (abs(error) - counts[3])
            counts[2] += math.copysign(min(max(_RATES[1], 2 * share) * counts[3], abs(error)), error)
        else:
            counts[2] = value
        counts[0], counts[1] = counts[0] + 1, value
