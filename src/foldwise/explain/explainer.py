"""Every method, on any model."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.findings import counted
from foldwise.errors import FoldwiseError, suggest
from foldwise.explain.ale import ale_of_pair
from foldwise.explain.anova import Anova, anova
from foldwise.explain.boundary import Boundary, boundary
from foldwise.explain.conditional import subgroups
from foldwise.explain.effects import POINTS, effects
from foldwise.explain.fields import Field, find_fields
from foldwise.explain.friedman_h import Interactions, friedman_h
from foldwise.explain.grids import grid_for
from foldwise.explain.importance import KINDS, Shuffling
from foldwise.explain.lime import Lime, Neighbourhood, lime
from foldwise.explain.pdp import pdp_of_pair
from foldwise.explain.probe import Probe
from foldwise.explain.setting import Foreign, Own
from foldwise.explain.shapley import Shapley, shapley
from foldwise.explain.surrogate import Surrogate, surrogate
from foldwise.metrics.measure import Measure
from foldwise.model.effect import Effect
from foldwise.model.explanation import Importance
from foldwise.model.folder import load
from foldwise.model.many import ManyTargets, one_target
from foldwise.model.model import Model

if TYPE_CHECKING:
    from foldwise.explain.pimp import Pimp

_BACKGROUND_ROWS, _NEIGHBOURHOOD_ROWS = 100, 2000


class Explainer:
    """What a model has learned, in the columns and units of the table `X`.

    `model` is a foldwise model or run folder, a fitted estimator or pipeline, or a function of a table like
    `X`. Only importance and PIMP need the outcomes `y`, which may be a column's name, and only they use
    `weights` and `groups`. Two classes are explained by the positive one's probability. More get a last axis
    in the results, unless `label` names one. `categorical` names columns of numbers that are really codes.

    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> Explainer(lambda X: 3 * X[:, 0] + X[:, 1], X).ice("x0", grid=[0, 1], centred=True).values[0].round(9)
    array([0., 3.])
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        label: Any = None,
        categorical: Collection[Any] = (),
        weights: Any = None,
        groups: Any = None,
        seed: int = 0,
    ) -> None:
        model = load(model) if isinstance(model, str | os.PathLike) else model
        model = (
            one_target(model, y if isinstance(y, str) else None) if isinstance(model, ManyTargets) else model
        )
        if isinstance(getattr(model, "model_", None), Model):
            model, X = model.model_, model._named(X)
        self._setting = Own(model, X, y) if isinstance(model, Model) else Foreign(model, X, y, categorical)
        self._roles, self._seed, self._fields = (weights, groups), seed, self._setting.fields
        self._subject = self._setting.subject if label is None else self._setting.subject.of_class(label)
        self._probe = Probe.of(self._subject, self._fields, self._setting.X)

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self._fields]

    def ice(self, column: Any, grid: Any = POINTS, centred: bool = False) -> Effect:
        """Each row's prediction along a column. `grid` is a list of its values, or a number of quantiles."""
        if len(fields := find_fields(self._fields, column)) > 1:
            raise FoldwiseError("ICE curves go along one column. For two, use pdp or ale.")
        return effects(self._probe, "ice", {fields[0]: grid}, centred)[fields[0].name]

    def pdp(self, columns: Any, grid: Any = POINTS) -> Effect:
        """The mean prediction along one column or a pair. A pair's `grid` may be a pair or a dict."""
        return self._effect("pdp", columns, grid)

    def ale(self, columns: Any, grid: Any = POINTS) -> Effect:
        """The accumulated local effect of one column, or a pair's interaction. `grid` gives the edges."""
        return self._effect("ale", columns, grid)

    def effects(
        self, method: str = "auto", grid: Any = POINTS, columns: Any = None, centred: bool = False
    ) -> dict[str, Effect]:
        """Every column's "ice", "pdp" or "ale" at once. `grid` may be a dict by column.

        "auto" is partial dependence, but ALE for a column that goes closely with another.
        """
        fields = [each for each in self._fields if each.kind != "text"]
        fields = fields if columns is None else find_fields(self._fields, columns)
        return effects(self._probe, method, self._grids(fields, grid), centred)

    def importance(
        self,
        repeats: int = 10,
        *,
        metric: str | Measure | None = None,
        kind: str = "difference",
        columns: Mapping[str, Any] | Sequence[Any] | None = None,
        conditional: bool = False,
    ) -> Importance:
        """How much worse the metric gets when a column is shuffled, as a "difference" or a "ratio".

        `columns` lists those to measure, or is a dict of named groups to shuffle together. A `conditional`
        shuffle stays among rows that are alike in the related columns, and so asks what only this column
        knows.
        """
        if kind not in KINDS:
            raise FoldwiseError(f"there is no kind {kind!r} of importance. {suggest(str(kind), KINDS)}")
        exam, note = self._setting.held_out(*self._roles)
        if isinstance(columns, Mapping):
            groups = {str(name): find_fields(self._fields, group) for name, group in columns.items()}
        else:
            chosen = self._fields if columns is None else find_fields(self._fields, columns)
            groups = {each.name: [each] for each in chosen}
        if not groups:
            raise FoldwiseError("there is no column to measure.")
        shuffling = Shuffling(exam, self._setting.measure(metric), repeats, self._rng())
        lines = list(shuffling.lines(groups, subgroups(exam.probe, self._rng()) if conditional else None))
        return shuffling.result(lines, kind, note + " Shuffled among like rows only." * conditional)

    def pimp(
        self,
        permutations: int | None = None,
        *,
        null: str = "empirical",
        adjust: str = "holm",
        alpha: float = 0.05,
        refit: Callable[[Any, Any], Any] | None = None,
        jobs: int | None = None,
        cluster: Any = None,
    ) -> "Pimp":
        """P-values for importance, from refits on shuffled outcomes, by default as many as `adjust` needs.

        `null` is "empirical", "normal", "lognormal" or "gamma", and `adjust` is "holm" or "bh". A plain
        function needs `refit(X, y)`, which gives a new one. With `cluster`, the refits run on Dask.
        """
        from foldwise.explain.pimp import Question, pimp
        from foldwise.trials.workers import Workers

        question, setting = Question(permutations, null.replace("-", ""), adjust, alpha), self._setting
        exam, (learn, note) = setting.labelled(*self._roles), setting.learner(refit)
        found = pimp(exam, learn, setting.measure(None), question, Workers(jobs, cluster=cluster), self._seed)
        return replace(found, note=f"{found.note} {note}".strip())

    def anova(self, pairs: Sequence[Sequence[Any]] | None = None) -> Anova:
        """Main and pairwise effects with their shares of the variance, and how much they keep."""
        return anova(self._probe, self._pairs(pairs), self._rng())

    def interactions(self, pairs: Sequence[Sequence[Any]] | None = None, rows: int = 200) -> Interactions:
        """Friedman's H for each column, and for pairs, from a sample of `rows`."""
        return friedman_h(self._probe.sample(max(rows, 2), self._rng()), self._pairs(pairs))

    def lime(
        self, row: Any, *, surrogate: str = "linear", terms: int = 5, samples: int = 5000, width: float = 0.5
    ) -> Lime:
        """A sparse "linear" model or a small "tree" around one row, or around a position in `X`."""
        if len(cells := self._rows(row)) != 1:
            raise FoldwiseError(f"LIME explains one row at a time, not {len(cells):,}.")
        return lime(
            self._subject, self._neighbourhood, cells[0], surrogate, terms, samples, width, self._seed
        )

    def shap(
        self, rows: Any = None, background: Any = None, *, scale: str = "auto", orders: int = 400
    ) -> Shapley:
        """Shapley values of rows, a position or slice of `X`, or all of it, against `background` rows.

        `background` may also be how many to draw from `X`.

        A converted forest or linear model is explained exactly on its raw score, unless `scale` is
        "prediction". What cannot be exact is estimated from at least `orders` random orders of the columns.
        """
        if background is None or isinstance(background, Integral):
            count = _BACKGROUND_ROWS if background is None else max(int(background), 0)
            background = self._probe.sample(count, self._rng()).X
        else:
            background = self._setting.encode(background)
        X = self._probe.X if rows is None else self._rows(rows)
        return shapley(self._subject, self._fields, X, background, scale, orders, self._seed)

    def boundary(self, across: Any, up: Any, steps: int = 80) -> Boundary:
        """A classifier's decisions over two columns of numbers, with the others at their typical values."""
        setting, pair = self._setting, find_fields(self._fields, [across, up])
        outcomes = setting.outcomes()
        rows = np.arange(len(setting.X)) if outcomes is None else outcomes.scorable
        y = None if outcomes is None else outcomes.y[rows].astype(np.intp)
        return boundary(setting.subject, self._fields, pair, setting.X[rows], y, steps, setting.decide)

    def surrogate(self, rules: int = 8) -> Surrogate:
        """A tree with this many leaves that imitates the model, as a list of rules."""
        return surrogate(self._probe, rules, self._rng())

    def _effect(self, method: str, columns: Any, grid: Any) -> Effect:
        fields = find_fields(self._fields, columns)
        if isinstance(grid, str):
            raise FoldwiseError(f"two columns go in one tuple, as in {method}(({columns!r}, {grid!r})).")
        if len(fields) == 1:
            return effects(self._probe, method, self._grids(fields, grid))[fields[0].name]
        if len(pair := fields) > 2:
            raise FoldwiseError(
                f"an effect is of one column or two, not {len(fields)}. For each alone, use effects."
            )
        if not isinstance(grid, Mapping | Integral):
            grid = dict(zip(columns, grid, strict=True)) if len(grid) == 2 else dict.fromkeys(columns, grid)
        grids = self._grids(pair, grid)
        if method == "ale":
            return ale_of_pair(self._probe, pair, list(grids.values()))
        return pdp_of_pair(self._probe, pair, [grid_for(each, self._probe.X, grids[each]) for each in pair])

    def _grids(self, fields: Sequence[Field], grid: Any) -> dict[Field, Any]:
        if not isinstance(grid, Mapping):
            return dict.fromkeys(fields, grid)
        given = dict(zip(find_fields(self._fields, list(grid)), grid.values(), strict=True)) if grid else {}
        return {each: given.get(each, POINTS) for each in fields}

    def _pairs(self, pairs: Sequence[Sequence[Any]] | None) -> list[list[Field]] | None:
        if pairs is not None and len(pairs) == 2 and all(isinstance(name, str | Integral) for name in pairs):
            pairs = [pairs]
        found = None if pairs is None else [find_fields(self._fields, pair) for pair in pairs]
        if any(len(pair) != 2 for pair in found or ()):
            raise FoldwiseError(f"a pair has two columns, which is not so of all of {pairs!r}.")
        return found

    def _rows(self, rows: Any) -> Floats:
        if isinstance(rows, slice):
            return self._probe.X[rows].copy()
        if not isinstance(rows, Integral):
            return self._setting.encode(rows)
        if not -len(self._probe) <= int(rows) < len(self._probe):
            raise FoldwiseError(f"there is no row at position {rows} of {counted(len(self._probe), 'row')}.")
        return self._probe.X[[int(rows)]]

    @cached_property
    def _neighbourhood(self) -> Neighbourhood:
        return Neighbourhood(self._fields, self._probe.sample(_NEIGHBOURHOOD_ROWS, self._rng()).X)

    def _rng(self) -> np.random.Generator:
        """A fresh one for each call, so that no result depends on what was asked before."""
        return np.random.default_rng(self._seed)

    def __repr__(self) -> str:
        size = f"{counted(len(self._probe), 'row')}, {counted(len(self._fields), 'column')}"
        path = "on the forms" if self._subject.vary else "through its own predict"
        return f"Explainer({self._subject.outcome.scale}, {size}, {path})"
