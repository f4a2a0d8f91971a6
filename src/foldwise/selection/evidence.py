"""A fold's training rows, as the rankings look at them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.prepare.encoding import Encoding
from foldwise.prepare.sample import Sample


@dataclass(frozen=True, eq=False)
class Evidence:
    """Standardised features, with the column that each comes from."""

    sample: Sample
    X: Floats
    columns: Ints

    @classmethod
    def of(cls, sample: Sample, ramps: int = 0, only: Ints | None = None) -> Self:
        prepared = Encoding("standard", ramps=ramps).fit(sample, only)
        return cls(sample, prepared.X, prepared.preparation.features["column"])

    @cached_property
    def centred(self) -> tuple[Floats, Floats]:
        """Features and targets, scaled so that their plain products are weighted covariances."""
        weights = self.sample.weights
        X, targets = (
            (values - np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
            for values in (self.X, self.sample.targets)
        )
        return X, targets

    def ranked(self, merits: Floats) -> Ints:
        """The columns by the greatest merit among their features, best first."""
        best = np.full(len(self.sample.schema.columns), -np.inf)
        np.maximum.at(best, self.columns, merits)
        return np.argsort(-best, kind="stable")
