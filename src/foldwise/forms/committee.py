"""The committee form: other forms side by side, their answers passed through a link and mixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.forms.forest import Forest, joined
from foldwise.forms.form import Form, require, within
from foldwise.forms.linear import Linear
from foldwise.forms.plain import VariedPlainly
from foldwise.forms.variation import Variation

LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "exp": lambda raw: np.exp(np.minimum(raw, 300)),
    # One for the largest answer, which is the first of any that tie.
    "largest": lambda raw: np.eye(raw.shape[1])[raw.argmax(axis=1)],
    # The rest give each answer's two sides: first all those for, then all those against.
    "sign": lambda raw: np.hstack([raw > 0, raw <= 0]).astype(float),
    "majority": lambda shares: np.hstack([shares > 0.5, shares <= 0.5]).astype(float),
    "log-odds": lambda raw: -np.logaddexp(0, np.hstack([-raw, raw])),
    "log-shares": lambda shares: np.log(np.hstack([shares, 1 - shares]).clip(0) + 0.01),
}


@stored
@dataclass(frozen=True, eq=False)
class Committee(VariedPlainly):
    """`bias` plus, for each member, `link(member(X[:, its columns])) @ its mixing`."""

    inputs: int
    members: tuple[Form, ...]
    columns: tuple[Ints, ...]
    link: str
    mixing: Floats
    bias: Floats

    def __post_init__(self) -> None:
        require(
            self.link in LINKS and len(self.members) == len(self.columns) == len(self.mixing), "committee"
        )
        require(self.mixing.ndim == 3 and self.mixing.shape[2:] == self.bias.shape, "mixing")
        for member, columns in zip(self.members, self.columns, strict=True):
            require(columns.shape == (member.inputs,) and within(columns, 0, self.inputs), "columns")
            require(LINKS[self.link](np.zeros((1, member.outputs))).size == self.mixing.shape[1], "mixing")

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @property
    def cost(self) -> float:
        return sum(member.cost for member in self.members) + 0.5 * self.mixing.size

    def predict(self, X: Floats) -> Floats:
        total = np.tile(self.bias, (len(X), 1))
        for member, columns, mixing in zip(self.members, self.columns, self.mixing, strict=True):
            seen = X if len(columns) == self.inputs else np.ascontiguousarray(X[:, columns])
            total += np.einsum("ra,ao->ro", LINKS[self.link](member.predict(seen)), mixing)
        return total

    def vary(self, X: Floats, variation: Variation) -> Floats:
        if len(self.members) > 1 or len(self.columns[0]) < self.inputs:
            return super().vary(X, variation)
        answers = self.members[0].vary(X, variation)
        linked = LINKS[self.link](answers.reshape(-1, answers.shape[2]))
        return (linked @ self.mixing[0] + self.bias).reshape(*answers.shape[:2], self.outputs)


def committee(
    members: Sequence[Form],
    link: str,
    mixing: Floats,
    bias: Floats | float = 0.0,
    columns: Sequence[Ints] | None = None,
    inputs: int | None = None,
) -> Form:
    """A `Committee`, or the one forest or linear form that gives the same answers faster."""
    inputs = inputs or members[0].inputs
    columns = tuple(columns or [np.arange(inputs)] * len(members))
    whole = Committee(inputs, tuple(members), columns, link, mixing, np.zeros(mixing.shape[2]) + bias)
    lines = [member for member in members if isinstance(member, Linear)]
    if link == "identity" and len(lines) == len(members):
        weights, shift = np.zeros((inputs, whole.outputs)), whole.bias
        for line, seen, mix in zip(lines, columns, mixing, strict=True):
            weights[seen] += line.weights @ mix
            shift = shift + line.bias @ mix
        return Linear(weights, shift)
    forests = [member for member in members if isinstance(member, Forest)]
    if len(forests) == len(members) and all(_folds_into_leaves(forest, link) for forest in forests):
        return _joined(whole, forests)
    return whole


def _folds_into_leaves(forest: Forest, link: str) -> bool:
    whole_leaves = forest.leaves.shape[1] == forest.outputs
    return whole_leaves and (link == "identity" or (len(forest.roots) == 1 and not forest.base.any()))


def _joined(whole: Committee, forests: list[Forest]) -> Forest:
    leaves, base = [], whole.bias
    for forest, mix in zip(forests, whole.mixing, strict=True):
        leaves.append(LINKS[whole.link](forest.leaves) @ mix)
        if whole.link == "identity":
            base = base + forest.base @ mix
    columns = [np.zeros_like(forest.columns) for forest in forests]
    return joined(forests, whole.inputs, whole.columns, leaves, columns, base)


def pairs_book(classes: int) -> Ints:
    """The code book of one class against another: a column for each pair, with 1, -1 and otherwise 0."""
    first, second = np.triu_indices(classes, 1)
    return (np.eye(classes, dtype=np.int64)[first] - np.eye(classes, dtype=np.int64)[second]).T


def both_sides(book: Ints) -> Floats:
    """The mixing that gives each class the side of each answer that its code word names."""
    return np.vstack([book.T > 0, book.T < 0]).astype(float)
