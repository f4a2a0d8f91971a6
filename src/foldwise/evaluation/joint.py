"""Measures of several targets together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.data.target import Target
from foldwise.metrics.estimate import Estimate
from foldwise.stats.bootstrap import bootstrap_interval
from foldwise.stats.units import Units


@dataclass(frozen=True, eq=False)
class Joint:
    """Outcomes and what was said of them, each of shape (rows, targets): places among the classes, or
    numbers.
    """

    targets: Sequence[Target]
    y: Array
    said: Array
    weights: Floats
    is_blind: bool = False

    def blind(self, constants: Sequence[Floats]) -> "Joint":
        """The same rows, always given each target's commonest class or its constant."""
        said = [each.argmax() if self.targets[0].classes else each for each in constants]
        return replace(self, said=np.tile(said, (len(self.y), 1)), is_blind=True)

    def hamming_loss(self, rows: Ints) -> float:
        return float(np.average((self.y[rows] != self.said[rows]).mean(axis=1), weights=self.weights[rows]))

    def subset_accuracy(self, rows: Ints) -> float:
        return float(np.average((self.y[rows] == self.said[rows]).all(axis=1), weights=self.weights[rows]))

    def f1(self, rows: Ints, pooled: bool) -> float:
        """A label that is neither there nor predicted scores zero, as in scikit-learn."""
        positives = np.array([target.positive for target in self.targets])
        there, called = self.y[rows] == positives, self.said[rows] == positives
        if self.is_blind:
            # The best constant for F1 always calls every label, or if they are pooled, the commonest few.
            hits = np.sort(self.weights[rows] @ there)[::-1]
            total = hits + self.weights[rows].sum()
            pooled_best = np.max(hits.cumsum() / (hits.sum() + (total - hits).cumsum()))
            return 2 * float(pooled_best if pooled else np.mean(hits / total))
        hits, total = self.weights[rows] @ (there & called), self.weights[rows] @ (there + 0.0 + called)
        hits, total = (hits.sum(), total.sum()) if pooled else (hits, total)
        return float(np.mean(2 * hits / np.maximum(total, 1e-300)))

    def mean_r2(self, rows: Ints) -> float:
        y, weights = self.y[rows], self.weights[rows]
        spread = weights @ np.square(y - np.average(y, axis=0, weights=weights))
        return (
            float(np.mean(1 - weights @ np.square(y - self.said[rows]) / spread)) if spread.all() else np.nan
        )

    def estimates(self, units: Units, seed: int, widen: float = 1.0) -> dict[str, Estimate]:
        """The headline comes first. The intervals are from a bootstrap of whole units."""
        measures: dict[str, Callable[[Ints], float]] = {"mean_r2": self.mean_r2}
        if self.targets[0].classes:
            measures = {"hamming_loss": self.hamming_loss, "subset_accuracy": self.subset_accuracy}
        if all(target.positive is not None for target in self.targets):
            measures |= {
                "micro_f1": partial(self.f1, pooled=True),
                "macro_f1": partial(self.f1, pooled=False),
            }
        shares, bounds = self.weights / self.weights.sum(), (0.0 if self.targets[0].classes else -np.inf, 1.0)
        # A bootstrap of rows that are all right has no spread. The rule of three bounds what it may
        # have missed.
        least, found = 3 / units.count * bool(self.targets[0].classes), {}
        for name, measure in measures.items():
            value = measure(np.arange(len(self.y)))
            low, high = bootstrap_interval(measure, shares, units, 0.95, seed) if units.count > 1 else bounds
            ends = (value - least, value + least) if low == high else (low, high)
            found[name] = Estimate.within(name, value, ends, bounds, widen)
        return found
