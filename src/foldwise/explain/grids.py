"""The values at which a column is tried, and how the data lie among them."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field

MOST_LEVELS = 30
# A cell of two columns' grids is off the data if it has under this share of what independence would put
# there.
_SPARSE = 0.1


def grid_for(field: Field, X: Floats, grid: Any, trim: float = 0.01) -> Floats:
    """The user's own values, or that many quantiles without the outer `trim`, or the commonest levels."""
    if field.kind == "text":
        raise FoldwiseError(
            f"{field.name!r} holds free text, which has no values to go along. Use importance or shap."
        )
    if not isinstance(grid, Integral):
        if np.ndim(grid) != 1 or not len(grid):
            raise FoldwiseError(f"a grid for {field.name!r} is a count of points or a list of its values.")
        return field.cells(grid)
    if int(grid) < 2:
        raise FoldwiseError(f"a grid needs at least 2 points, not {grid}.")
    cells = X[:, field.slot]
    if field.kind == "category":
        levels, counts = np.unique(cells, return_counts=True)
        return levels[np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])]
    known = np.sort(cells[np.isfinite(cells)])
    if not len(known):
        return np.array([np.nan])
    if len(distinct := known[np.append(True, np.diff(known) > 0)]) <= int(grid):
        return distinct
    points = np.unique(known[_ranks(np.linspace(trim, 1 - trim, int(grid)), len(known))])
    return points if len(points) > 1 else distinct[[0, -1]]


def _ranks(shares: Floats, count: int) -> Ints:
    """The inverse of the empirical distribution, so that every point is a value that occurs."""
    return (np.ceil(shares * count - 1e-9).astype(np.intp) - 1).clip(0, count - 1)


def nearest(field: Field, points: Floats, cells: Floats) -> Ints:
    """The place of each cell's nearest point, or -1 for a level or a gap that is not in the grid."""
    order = np.argsort(points)
    known = points[order][: np.count_nonzero(points == points)]
    places = np.full(len(cells), -1)
    if len(known):
        at = np.searchsorted(known[:-1] / 2 + known[1:] / 2, cells)
        places = np.where(field.on_a_scale | (known[at] == cells), order[at], -1)
    return np.where(np.isnan(cells), order[-1] if len(known) < len(points) else -1, places)


def coverage(fields: Sequence[Field], grids: Sequence[Floats], X: Floats) -> tuple[Floats, Bools]:
    """The share of the rows nearest to each point of a grid, and the points that lie off the data."""
    if len(fields) == 1 and fields[0].on_a_scale and (np.diff(grids[0]) > 0).all() and len(grids[0]) > 1:
        # The usual case, in which one sort is quicker than a search for every row.
        (grid,), cells = grids, np.sort(X[:, fields[0].slot])
        ends = cells.searchsorted(np.append(grid[:-1] / 2 + grid[1:] / 2, np.inf), "right")
        shares = (ends - np.append(0, ends[:-1])) / len(X)
        return shares, (shares == 0) | (grid < cells[0]) | (grid > cells[ends[-1] - 1])
    shape = tuple(map(len, grids))
    places = np.array([nearest(f, grid, X[:, f.slot]) for f, grid in zip(fields, grids, strict=True)])
    counts = cell_sums(places, shape)
    beyond = [
        f.on_a_scale & ((grid < np.fmin.reduce(X[:, f.slot])) | (grid > np.fmax.reduce(X[:, f.slot])))
        for f, grid in zip(fields, grids, strict=True)
    ]
    if len(fields) == 1:
        return counts / len(X), beyond[0] | (counts == 0)
    # In a fine grid many cells are empty by chance, so a cell is judged with its neighbours.
    near = counts
    for axis in (axis for axis, each in enumerate(fields) if each.on_a_scale):
        band = np.abs(np.subtract.outer(*[np.argsort(np.argsort(grids[axis]))] * 2)) <= shape[axis] // 10
        near = band @ near if axis == 0 else near @ band
    expected = np.outer(near.sum(axis=1), near.sum(axis=0)) / max(near.sum(), 1)
    return counts / len(X), (near <= _SPARSE * expected) | beyond[0][:, None] | beyond[1]


def cell_sums(places: Array, shape: tuple[int, ...], values: Floats | None = None) -> Floats:
    """Count rows, or add up their `values`, by their place on each axis. A place of -1 leaves the row out."""
    flat, size = places[0] if len(shape) == 1 else places[0] * shape[1] + places[1], math.prod(shape)
    if places.min() < 0:
        flat = np.where(places.min(axis=0) < 0, size, flat)
    if values is None:
        return np.bincount(flat, minlength=size)[:size].reshape(shape).astype(np.float64)
    sums = [np.bincount(flat, output, size)[:size] for output in values.T]
    return np.stack(sums, axis=-1).reshape(*shape, -1).astype(np.float64, copy=False)


class Between:
    """Cells as mixtures of their two neighbours in a rising grid. Those with no place in it get no weight."""

    def __init__(self, field: Field, points: Floats, cells: Floats) -> None:
        self.size, close = len(points), nearest(field, points, cells)
        self.places = np.array([close, close]).clip(0)
        self.weights = np.array([close >= 0, np.zeros(len(cells))])
        known = points[points == points]
        if field.on_a_scale and len(known) > 1:
            inside = cells == cells
            along = np.interp(cells[inside], known, np.arange(len(known)))
            below = np.minimum(along.astype(np.intp), len(known) - 2)
            self.places[:, inside] = below, below + 1
            self.weights[:, inside] = below + 1 - along, along - below

    @property
    def mass(self) -> Floats:
        """Weights for the points, under which the mean of a curve is its mean over the cells."""
        mass = np.bincount(self.places.ravel(), self.weights.ravel(), self.size)
        return mass / (mass.sum() or 1)

    def read(self, curve: Floats) -> Floats:
        """A curve of shape (points, outputs) at each cell."""
        return (self.weights[..., None] * curve[self.places]).sum(axis=0)

    def read_with(self, other: "Between", surface: Floats) -> Floats:
        """A surface of shape (points, other's points, outputs) at each row's pair of cells."""
        weights = self.weights[:, None] * other.weights
        return (weights[..., None] * surface[self.places[:, None], other.places]).sum(axis=(0, 1))
