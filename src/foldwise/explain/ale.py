"""Accumulated local effects (Apley and Zhu, 2020), which move each row only as far as its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.effect import effect_of
from foldwise.explain.fields import Field
from foldwise.explain.grids import Between, cell_sums, grid_for, nearest
from foldwise.explain.probe import Probe
from foldwise.model.effect import Effect

_ORDERING_ROWS, _ORDERING_BINS = 2000, 50


@dataclass(frozen=True, eq=False)
class _Steps:
    """Step k leads from `edges[k]` to `edges[k + 1]`. Each line of `taken` gives every row a step, or -1.

    A number takes the step that it lies in. A level takes the step up to it and the one up from it.
    """

    field: Field
    edges: Floats
    taken: Ints
    cells: Floats

    @classmethod
    def of(cls, probe: Probe, field: Field, grid: Any) -> "_Steps":
        edges, cells = grid_for(field, probe.X, grid, trim=0), probe.X[:, field.slot].copy()
        if field.on_a_scale:
            edges = np.unique(edges[edges == edges]) if (edges == edges).any() else edges[:1]
            inside = (cells >= edges[0]) & (cells <= edges[-1]) & (len(edges) > 1)
            steps = np.where(inside, edges[1:].searchsorted(cells), -1)
            return cls(field, edges, steps[None], cells)
        if isinstance(grid, Integral) and not field.ordered and len(edges) > 2:
            edges = edges[_by_likeness(probe, field, edges)]
        level = nearest(field, edges, cells)
        taken = np.array([(level - 1).clip(-1), np.where(level < len(edges) - 1, level, -1)])
        return cls(field, edges, taken if len(edges) > 2 else taken.max(axis=0)[None], cells)

    def ends(self, line: int, upper: int, rows: slice) -> Floats:
        step = self.taken[line, rows]
        return np.where(step < 0, self.cells[rows], self.edges[step + upper])

    def mass(self, counts: Floats) -> Floats:
        """That of `between`. For numbers it follows from the count and the sum of the cells in each step."""
        if not self.field.on_a_scale or not counts.any():
            return self.between.mass
        sums = cell_sums(self.taken, counts.shape, self.cells[:, None])[:, 0]
        upper = (sums - counts * self.edges[:-1]) / np.diff(self.edges)
        return (np.append(counts - upper, 0) + np.append(0, upper)) / counts.sum()

    @property
    def between(self) -> Between:
        return Between(self.field, self.edges, np.where(self.taken.max(axis=0) < 0, np.nan, self.cells))

    @property
    def middles(self) -> Floats:
        """Of the steps, on a scale from 0 to 1."""
        edges = self.edges if self.field.on_a_scale else np.arange(len(self.edges))
        return (edges[:-1] + edges[1:]) / (2 * np.ptp(edges))


def ale(probe: Probe, fields: Sequence[Field], grids: Sequence[Any]) -> list[Effect]:
    """Each column's effect, centred to a mean of zero over the rows."""
    axes = [_Steps.of(probe, each, grid) for each, grid in zip(fields, grids, strict=True)]
    points = [2 * len(axis.taken) for axis in axes]

    def donors(rows: slice) -> Floats:
        moved = np.repeat(probe.X[None, rows], max(points), axis=0)
        for axis, count in zip(axes, points, strict=True):
            for point in range(count):
                moved[point, :, axis.field.slot] = axis.ends(*divmod(point, 2), rows)
        return moved

    effects = []
    for axis, answer in zip(axes, probe.answers([[each] for each in fields], points, donors), strict=True):
        rises = (answer[1::2] - answer[::2]).reshape(-1, answer.shape[2])
        means, counts = _mean_rises(axis.taken.reshape(1, -1), (max(len(axis.edges) - 1, 1),), rises)
        curve = _accumulated(means, 0)[: len(axis.edges)]
        effects.append(effect_of("ale", probe, [axis.field], [axis.edges], curve - axis.mass(counts) @ curve))
    return effects


def ale_of_pair(probe: Probe, pair: Sequence[Field], grids: Sequence[Any]) -> Effect:
    """What the two columns do together, beyond the effect of each alone."""
    first, second = (_Steps.of(probe, each, grid) for each, grid in zip(pair, grids, strict=True))
    lines = list(product(range(len(first.taken)), range(len(second.taken))))
    taken = np.hstack([[first.taken[one], second.taken[other]] for one, other in lines])
    if not (taken >= 0).all(axis=0).any():
        raise FoldwiseError(f"{pair[0].name!r} and {pair[1].name!r} must both vary, in the same rows.")

    def donors(rows: slice) -> Floats:
        moved = np.repeat(probe.X[None, rows], 4 * len(lines), axis=0)
        for point, ((one, other), up, across) in enumerate(product(lines, (0, 1), (0, 1))):
            moved[point, :, first.field.slot] = first.ends(one, up, rows)
            moved[point, :, second.field.slot] = second.ends(other, across, rows)
        return moved

    (corners,) = probe.answers([pair], [4 * len(lines)], donors)
    twists = ((corners[3::4] - corners[2::4]) - (corners[1::4] - corners[::4])).reshape(-1, corners.shape[2])
    means, counts = _mean_rises(taken, (len(first.edges) - 1, len(second.edges) - 1), twists)
    _fill_from_nearest(means, counts, first.middles, second.middles)
    surface = _accumulated(_accumulated(means, 0), 1)
    alone = _own_effect(surface, counts)[:, None] + _own_effect(surface.transpose(1, 0, 2), counts.T)
    surface -= alone
    one, other = first.between, second.between
    surface -= one.read_with(other, surface).sum(axis=0) / (
        one.weights.sum(axis=0) @ other.weights.sum(axis=0)
    )
    return effect_of("ale", probe, pair, [first.edges, second.edges], surface)


def _mean_rises(taken: Ints, shape: tuple[int, ...], rises: Floats) -> tuple[Floats, Floats]:
    counts = cell_sums(taken, shape)
    return cell_sums(taken, shape, rises) / counts.clip(1)[..., None], counts


def _accumulated(steps: Floats, axis: int) -> Floats:
    return np.concatenate([np.zeros_like(steps.take([0], axis)), steps.cumsum(axis)], axis)


def _own_effect(surface: Floats, counts: Floats) -> Floats:
    """The first-order ALE of a surface along its first axis."""
    rises = np.diff(surface, axis=0)
    weighted = counts[..., None] * (rises[:, :-1] + rises[:, 1:]) / 2
    return _accumulated(weighted.sum(axis=1) / counts.sum(axis=1).clip(1)[:, None], 0)


def _fill_from_nearest(means: Floats, counts: Floats, across: Floats, up: Floats) -> None:
    rows, columns = np.nonzero(counts)
    for row, column in zip(*np.nonzero(counts == 0), strict=True):
        at = np.argmin((across[rows] - across[row]) ** 2 + (up[columns] - up[column]) ** 2)
        means[row, column] = means[rows[at], columns[at]]


def _by_likeness(probe: Probe, field: Field, levels: Floats) -> Ints:
    """An order that puts like levels together: their distances in the other columns, scaled to a line."""
    X = probe.X[:: -(-len(probe) // _ORDERING_ROWS)]
    level, distances = nearest(field, levels, X[:, field.slot]), np.zeros((len(levels), len(levels)))
    for other in probe.fields:
        if other is field or other.kind == "text":
            continue
        points = grid_for(other, X, _ORDERING_BINS)
        places = np.array([level, nearest(other, points, X[:, other.slot])])
        counts = cell_sums(places, (len(levels), len(points)))
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        shares = shares.cumsum(axis=1) if other.on_a_scale else shares
        gaps = np.abs(shares[:, None] - shares)
        distances += gaps.max(axis=2) if other.on_a_scale else gaps.sum(axis=2) / 2
    centring = np.eye(len(levels)) - 1 / len(levels)
    line = np.linalg.eigh(-centring @ distances**2 @ centring)[1][:, -1] * distances.any()
    return np.argsort(line if line[0] <= line[-1] else -line, kind="stable")
