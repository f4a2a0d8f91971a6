"""How closely columns of any kind go together."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.explain.fields import Field

STRONG = 0.7
_MOST_ROWS, _MOST_LEVELS = 2000, 8


class Associations:
    """Spearman's correlation between numbers, Cramér's V between categories, and eta between one of each.

    All three are the size of the overlap between two columns' orthonormal bases.
    """

    def __init__(self, fields: Sequence[Field], X: Floats) -> None:
        X = X[:: -(-len(X) // _MOST_ROWS)]
        bases = [_basis(each, X) for each in fields]
        self.fields, self._bases = fields, dict(zip(fields, bases, strict=True))
        self._sizes = np.array([len(basis) for basis in bases])
        self._all, self._owner = np.vstack(bases), np.repeat(np.arange(len(fields)), self._sizes)

    def of(self, field: Field) -> Floats:
        """From 0 to 1, with each of the fields, and 0 with itself."""
        basis = self._bases[field]
        overlap = np.bincount(self._owner, np.square(basis @ self._all.T).sum(axis=0), len(self.fields))
        overlap[self.fields.index(field)] = 0
        return np.sqrt(overlap / np.minimum(self._sizes, len(basis)).clip(1)).clip(0, 1)

    def partner(self, field: Field) -> tuple[Field, float] | None:
        """The column that goes most closely with this one, if that is strongly."""
        strengths = self.of(field)
        at = int(strengths.argmax())
        return (self.fields[at], float(strengths[at])) if strengths[at] >= STRONG else None

    def describe(self, field: Field) -> str:
        found = self.partner(field)
        return f"{field.name!r} goes closely with {found[0].name!r} ({found[1]:.2f})" if found else ""


def coordinates(field: Field, X: Floats) -> Floats:
    """Centred ranks, or indicators of the commonest levels, of shape (directions, rows). Text has none."""
    if field.kind == "text":
        return np.empty((0, len(X)))
    _, codes, counts = np.unique(X[:, field.slot], return_inverse=True, return_counts=True)
    if field.on_a_scale:
        known = ~np.isnan(X[:, field.slot])
        ranks = (np.cumsum(counts) - counts / 2)[codes] - known.sum() / 2
        return np.where(known, ranks / len(X), 0)[None]
    common = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, _MOST_LEVELS)]
    return (codes == common[:, None]) - (counts[common] / len(X))[:, None]


def _basis(field: Field, X: Floats) -> Floats:
    directions = coordinates(field, X)
    if len(directions) > 1:
        return np.linalg.qr(directions.T)[0].T
    return directions / (np.linalg.norm(directions) or 1)
