"""The expanded form: a linear model on features that are made from the inputs as they are needed."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.form import require, within
from foldwise.forms.linear import Linear
from foldwise.forms.plain import VariedPlainly, in_blocks

_GRAM_BUCKETS = 2**16


@stored
@dataclass(frozen=True, eq=False)
class Products:
    """A feature for each row of `terms`: the product of the inputs that it names. -1 names the number one."""

    terms: Ints

    @property
    def width(self) -> int:
        return len(self.terms)

    def apply(self, X: Floats) -> Floats:
        padded = np.column_stack([X, np.ones(len(X))])
        features = padded[:, self.terms[:, 0]]
        for factor in self.terms.T[1:]:
            features *= padded[:, factor]
        return features


@stored
@dataclass(frozen=True, eq=False)
class Spectrum:
    """Sparse features whose dot product is the normalised spectrum kernel of each text, plus a linear one.

    `texts` gives each input's text column, or -1 if it is a number. The spectrum counts runs of up to
    `length` words.
    """

    texts: Ints
    length: int

    @property
    def width(self) -> int:
        return int((self.texts < 0).sum() + _GRAM_BUCKETS * len(np.unique(self.texts[self.texts >= 0])))

    def apply(self, X: Floats) -> Any:
        from scipy import sparse

        numbers = X[:, self.texts < 0]
        # All the numbers together weigh about as much as one text.
        parts = [sparse.csr_array(numbers / np.sqrt(max(numbers.shape[1], 1)))]
        for text in np.unique(self.texts[self.texts >= 0]):
            runs = [words := X[:, self.texts == text]]
            for step in range(1, self.length):
                runs.append((runs[-1][:, :-1] * 40503 + words[:, step:] + 1) % _GRAM_BUCKETS)
            grams = np.hstack(runs)
            rows, slots = np.nonzero(~np.isnan(grams))
            places = rows.astype(np.int32), grams[rows, slots].astype(np.int32)
            parts.append(sparse.csr_array((np.bincount(rows)[rows] ** -0.5, places), (len(X), _GRAM_BUCKETS)))
        return sparse.hstack(parts, format="csr")


@stored
@dataclass(frozen=True, eq=False)
class Expanded(VariedPlainly):
    inputs: int
    expansion: Products | Spectrum
    linear: Linear

    def __post_init__(self) -> None:
        require(self.expansion.width == self.linear.inputs, "expansion")
        if isinstance(made := self.expansion, Products):
            require(
                made.terms.ndim == 2 and made.terms.shape[1] and within(made.terms, -1, self.inputs), "terms"
            )
        else:
            require(made.texts.shape == (self.inputs,), "texts")

    @property
    def outputs(self) -> int:
        return self.linear.outputs

    @property
    def cost(self) -> float:
        return 100.0 * self.inputs

    def predict(self, X: Floats) -> Floats:
        scratch = self.expansion.width if isinstance(self.expansion, Products) else self.inputs
        return in_blocks(
            lambda some: self.expansion.apply(some) @ self.linear.weights + self.linear.bias, X, scratch
        )
