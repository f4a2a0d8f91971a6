"""The kernel form: a weighted sum of similarities to stored rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.forms.form import require
from foldwise.forms.linear import Linear
from foldwise.forms.plain import VariedPlainly, in_blocks


@stored
@dataclass(frozen=True, eq=False)
class KernelSum(VariedPlainly):
    """`k(X, support) @ weights + bias`. k is exp(-gamma |x - s|²), or given a `degree`, (gamma x·s +
    shift)^degree.
    """

    support: Floats
    weights: Floats
    bias: Floats
    gamma: float
    degree: int | None = None
    shift: float = 0.0

    def __post_init__(self) -> None:
        require(
            self.support.ndim == 2 and self.weights.shape == (len(self.support), len(self.bias)), "support"
        )
        require(
            self.degree is None or (isinstance(self.degree, int | np.integer) and self.degree >= 0), "degree"
        )

    @property
    def inputs(self) -> int:
        return self.support.shape[1]

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def cost(self) -> float:
        return len(self.support) * (2 + 0.05 * (self.inputs + self.outputs))

    def predict(self, X: Floats) -> Floats:
        return in_blocks(
            lambda some: self.similarities(some) @ self.weights + self.bias, X, len(self.support)
        )

    def similarities(self, X: Floats) -> Floats:
        if self.degree is None:
            centre, right = self._factors
            X = X - centre
            exponents = np.column_stack([X, np.einsum("ri,ri->r", X, X), np.ones(len(X))]) @ right
            # Far below this, exp gives subnormal numbers, on which arithmetic is very slow.
            return np.exp(exponents.clip(-200, 0, out=exponents), out=exponents)
        products = np.column_stack([X, np.ones(len(X))]) @ self._scaled
        powers = np.square(products) if self.degree > 1 else products**self.degree
        for _ in range(self.degree - 2):  # many times as fast as pow
            powers *= products
        return powers

    @cached_property
    def _scaled(self) -> Floats:
        """With a last input of one, a single matrix product gives what is raised to the power."""
        return np.vstack([self.gamma * self.support.T, np.full(len(self.support), self.shift)])

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """One matrix product gives all the exponents. Centring keeps its terms from cancelling."""
        centre = self.support.sum(axis=0) / max(len(self.support), 1)
        support = self.support - centre
        lengths = np.einsum("si,si->s", support, support)
        return centre, self.gamma * np.vstack([2 * support.T, -np.ones(len(support)), -lengths])


def dual_weights(machine: Any) -> tuple[Floats, Floats]:
    """A scikit-learn SVM's weight of each support vector on each hyperplane, and each hyperplane's bias.

    With more than two classes there is one hyperplane for each pair, positive on the side of the first.
    """
    duals = machine.dual_coef_.toarray() if hasattr(machine.dual_coef_, "toarray") else machine.dual_coef_
    if len(duals) == 1:
        return np.array(duals.T), np.array(machine.intercept_, np.float64)
    owner = np.repeat(np.arange(len(machine.n_support_)), machine.n_support_)
    pairs = zip(*np.triu_indices(len(machine.n_support_), 1), strict=True)
    weights = [
        duals[second - 1] * (owner == first) + duals[first] * (owner == second) for first, second in pairs
    ]
    return np.column_stack(weights), np.array(machine.intercept_, np.float64)


def from_sklearn_svm(machine: Any) -> KernelSum | Linear:
    """The decision function of an SVC or SVR with a linear, polynomial or RBF kernel."""
    weights, bias = dual_weights(machine)
    support = machine.support_vectors_
    support = np.array(support.toarray() if hasattr(support, "toarray") else support, np.float64, order="C")
    if machine.kernel == "linear":
        return Linear(support.T @ weights, bias)
    radial = KernelSum(support, weights, bias, float(machine._gamma))
    return radial if machine.kernel == "rbf" else replace(radial, degree=machine.degree, shift=machine.coef0)
