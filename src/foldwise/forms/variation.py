"""The question that explanations ask of a model: what if these inputs took other values?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 2**15, 2**21


@dataclass(frozen=True, eq=False)
class Variation:
    """Each group of inputs in turn takes its values from each donor in turn, and the rest stay as they are.

    `groups` gives each input's group, or -1. Group g uses the first `points[g]` donors. `donors` has the
    shape (donors, rows, inputs), or (donors, 1, inputs) if all rows share them. The answer has the shape
    (points.sum(), rows, outputs), group after group.
    """

    groups: Ints
    points: Ints
    donors: Floats

    @property
    def shared(self) -> bool:
        return self.donors.shape[1] == 1

    @cached_property
    def starts(self) -> Ints:
        """Where each group's points start in the answer, and then where they all end."""
        return np.concatenate([[0], np.cumsum(self.points)]).astype(np.int64)

    def each(self) -> Iterator[tuple[Ints, Floats, slice]]:
        """For each group: its inputs, its donors' values of those, and its place in the answer."""
        order = np.argsort(self.groups, kind="stable")
        ends = np.searchsorted(self.groups[order], np.arange(len(self.points) + 1)).tolist()
        starts = self.starts.tolist()
        for group, points in enumerate(self.points.tolist()):
            inputs = order[ends[group] : ends[group + 1]]
            yield inputs, self.donors[:points, :, inputs], slice(starts[group], starts[group + 1])

    def through(self, prepare: Callable[[Floats], Floats], sources: Ints) -> "Variation":
        """The same question about features, which `prepare` makes from the inputs named in `sources`."""
        count, rows, inputs = self.donors.shape
        features = prepare(np.ascontiguousarray(self.donors).reshape(count * rows, inputs))
        return replace(self, groups=self.groups[sources], donors=features.reshape(count, rows, len(sources)))


def vary_plainly(
    predict: Callable[[Floats], Floats], X: Floats, variation: Variation, outputs: int
) -> Floats:
    """The general case: build the varied rows, and predict them. `predict` must not write to them."""
    out = np.empty((variation.starts[-1], len(X), outputs))
    step = max(1, rows_at_once(X.shape[1]) // len(X))
    varied = X[:, None][:, :0]
    for inputs, values, place in variation.each():
        for first in range(0, len(values), step):
            some = values[first : first + step]
            # A row's variants stay together, since a tree library walks like rows faster.
            if varied.shape[1] != len(some):
                varied = np.repeat(X[:, None], len(some), axis=1)
            varied[:, :, inputs] = some.transpose(1, 0, 2)
            predicted = predict(varied.reshape(len(X) * len(some), X.shape[1]))
            out[place][first : first + step] = predicted.reshape(len(X), len(some), -1).transpose(1, 0, 2)
        varied[:, :, inputs] = X[:, None, inputs]
    return out


def rows_at_once(inputs: int) -> int:
    """Enough rows for one call of `predict` to be worth its overhead, in a bounded amount of memory."""
    return max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(inputs, 1)))
