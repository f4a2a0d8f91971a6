"""The catalogue's naive Bayes, from sums that grow with the stream."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.forms.linear import Linear
from foldwise.learners.naive_bayes import NAIVE_BAYES, from_sums
from foldwise.streams.online.learner import InBatches, padded

# A class with no row yet counts as this much of one.
_UNSEEN = 0.2


@stored
@dataclass(eq=False)
class OnlineBayes(InBatches):
    features: Array
    sums: Floats
    sizes: Floats

    encoding = NAIVE_BAYES.encoding(NAIVE_BAYES.defaults)

    @classmethod
    def start(cls, features: Array, classes: int, seed: int) -> Self:
        inputs = len(features)
        return cls(np.empty((0, inputs + 1)), features, np.zeros((inputs, classes)), np.zeros(classes))

    def learn(self, X: Floats, y: Floats) -> None:
        members = y[:, None] == np.arange(len(self.sizes))
        self.sums += X.T @ members
        self.sizes += members.sum(axis=0)

    def form(self) -> Linear:
        sizes = np.maximum(self.sizes, _UNSEEN)
        return from_sums(self.features, self.sums, sizes, NAIVE_BAYES.defaults["smoothing"])

    def grow(self, features: Array, classes: int) -> None:
        self.features, self.sizes = features, padded(self.sizes, classes)
        self.sums = padded(padded(self.sums.T, classes).T, len(features))
        self.widen_waiting(len(features))
