"""Grid search, by Optuna's sampler."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, count, zip_longest

import numpy as np

from foldwise.arrays import Floats
from foldwise.errors import FoldwiseError
from foldwise.search.sampled import quiet_study
from foldwise.search.strategy import Setup, Strategy
from foldwise.spaces.dimensions import Integer

# Optuna lists a whole grid before it gives a point.
_MOST_POINTS = 300_000


class Grid(Strategy):
    """Every option with 3 values of each number, in a random order. Then with 5, 9, 17 and so on.

    Each branch of a space with dependent settings has a grid of its own, and they take turns.
    """

    lag = math.inf

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._branches = self._find_branches()
        if (size := max(_size(self._axes(branch, 2)) for branch in self._branches)) > _MOST_POINTS:
            raise FoldwiseError(f"the coarsest grid has {size:,} points. Use the search 'random' or 'tpe'.")

    def ideas(self, number: int, rng: np.random.Generator) -> Iterator[Floats]:
        return (point for point in self._walk if point is not None and self.is_new(point, number))

    def fallbacks(self, rng: np.random.Generator) -> Iterator[Floats]:
        return iter(())

    @cached_property
    def _walk(self) -> Iterator[Floats | None]:
        return chain.from_iterable(zip_longest(*map(self._refining, self._branches)))

    def _refining(self, branch: Floats) -> Iterator[Floats]:
        from optuna.samplers import GridSampler

        before = 0
        for level in count(1 if _size(self._axes(branch, 3)) <= _MOST_POINTS else 0):
            axes = self._axes(branch, 2**level + 1)
            if not before < (size := _size(axes)) <= _MOST_POINTS:
                return
            study, before = quiet_study(GridSampler(axes, seed=self.setup.seed % 2**32)), size
            for _ in range(size):
                trial, point = study.ask(), np.full(len(self.cube), np.nan)
                for axis, values in axes.items():
                    point[int(axis)] = trial.suggest_categorical(axis, values)
                yield point

    def _axes(self, branch: Floats, count: int) -> dict[str, list[float]]:
        """The coordinates on each axis that matters in a branch, with at most `count` for a number."""
        cube, axes = self.cube, {}
        for axis, span in enumerate(cube.spans):
            if not cube.matters(branch, axis):
                continue
            if options := cube.options[axis]:
                values = (np.arange(options) + 0.5) / options if np.isnan(branch[axis]) else branch[[axis]]
            elif isinstance(span, Integer):
                spread = (np.geomspace if span.log else np.linspace)(span.low, span.high, count).round()
                whole = np.arange(span.low, span.high + 1) if span.high - span.low < count else spread
                values = np.unique(cube.units(axis, whole))
            else:
                values = np.linspace(0, 1, count)
            axes[str(axis)] = values.tolist()
        return axes

    def _find_branches(self) -> list[Floats]:
        """Every way to set the choices that others depend on, with NaN elsewhere."""
        cube, branches = self.cube, [np.full(len(self.cube), np.nan)]
        for axis in sorted({parent for parent, _ in cube.conditions.values()}):
            values = (np.arange(cube.options[axis]) + 0.5) / cube.options[axis]
            branches = [
                np.where(np.arange(len(cube)) == axis, value, branch)
                for branch in branches
                for value in (values if cube.matters(branch, axis) else [np.nan])
            ]
        return branches


def _size(axes: dict[str, list[float]]) -> int:
    return math.prod(map(len, axes.values()))
