"""Functional ANOVA (Hoeffding, 1948; Sobol, 1993): an intercept, main effects and pairwise effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError
from foldwise.explain.association import Associations
from foldwise.explain.effect import effect_of
from foldwise.explain.fields import Field
from foldwise.explain.grids import Between, grid_for
from foldwise.explain.pdp import surface
from foldwise.explain.probe import Probe
from foldwise.explain.subject import finite
from foldwise.metrics.tabular import Tabular
from foldwise.model.effect import Effect
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

Pair = Sequence[Field]
PAIRED_COLUMNS = 6
_POINTS, _PAIR_POINTS = 64, 24
_MOST_ROWS, _MAIN_ROWS, _PAIR_ROWS, _CELLS = 40_000, 2000, 100, 2**21


@dataclass(frozen=True, eq=False, repr=False)
class Anova(Tabular):
    """`effects` and `shares` go by a column's name, or by a pair of names.

    The effects have zero means, and the shares are of the model's variance, when the columns are drawn
    independently. `first_order` and `second_order` are the R² of the two approximations on the rows as they
    are.
    """

    intercept: Any
    effects: dict[Any, Effect]
    shares: dict[Any, float]
    first_order: float
    second_order: float
    note: str

    def columns(self) -> Columns:
        terms = [term if isinstance(term, str) else " and ".join(term) for term in self.shares]
        orders = [1 if isinstance(term, str) else 2 for term in self.shares]
        return {"term": terms, "order": orders, "share": list(self.shares.values())}

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "intercept", "first_order", "second_order", "note") | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.contributions import contribution_bars

        terms, _, shares = self.columns().values()
        return contribution_bars(terms, np.array(shares), "share of variance", "Functional ANOVA", self.note)

    def __repr__(self) -> str:
        return f"Anova(main effects keep {self.first_order:.1%}, and with pairs {self.second_order:.1%})"


def anova(probe: Probe, pairs: Sequence[Pair] | None, rng: np.random.Generator) -> Anova:
    """By default, the pairs are all those among the columns that interact the most."""
    fields, predict = [each for each in probe.fields if each.kind != "text"], probe.subjects[0].predict
    if not fields:
        raise FoldwiseError("this model has no column of numbers, dates or categories to take apart.")
    real = probe.sample(max(_MAIN_ROWS, min(_MOST_ROWS, _CELLS // probe.X.shape[1])), rng)
    apart = _independent(real, max(_MAIN_ROWS, min(_MOST_ROWS, _CELLS // probe.X.shape[1])), rng)
    spread, observed = (finite(predict(some.X), "functional ANOVA") for some in (apart, real))
    intercept, variance = spread.mean(axis=0), float(spread.var(axis=0).sum()) or 1.0

    grids = [_grid(each, real.X, _POINTS) for each in fields]
    rows = int(np.clip(_CELLS // sum(map(len, grids)), _PAIR_ROWS, _MAIN_ROWS))
    curves, mingling = _main_effects(real, _independent(real, rows, rng), fields, grids)
    effects: dict[Any, Effect] = {}
    shares: dict[Any, float] = {}
    left = observed - intercept
    for each, grid, curve in zip(fields, grids, curves, strict=True):
        part = Between(each, grid, real.X[:, each.slot]).read(curve)
        effects[each.name], shares[each.name] = (
            effect_of("anova", real, [each], [grid], curve),
            _size(part) / variance,
        )
        left -= part
    first_order = _kept(left, observed)

    chosen = [fields[at] for at in np.sort(np.argsort(-mingling, kind="stable")[:PAIRED_COLUMNS])]
    few = _independent(real, _PAIR_ROWS, rng)
    for pair in combinations(chosen, 2) if pairs is None else pairs:
        grids, names = [_grid(each, real.X, _PAIR_POINTS) for each in pair], tuple(each.name for each in pair)
        (one, other), (one_apart, other_apart) = (
            [Between(each, grid, X[:, each.slot]) for each, grid in zip(pair, grids, strict=True)]
            for X in (real.X, apart.X)
        )
        joint = surface(few, pair, grids)
        joint -= np.einsum("a,abo->bo", one.mass, joint)
        joint -= np.einsum("b,abo->ao", other.mass, joint)[:, None]
        effects[names] = effect_of("anova", real, pair, grids, joint)
        shares[names] = _size(one_apart.read_with(other_apart, joint)) / variance
        left -= one.read_with(other, joint)
    shares = dict(sorted(shares.items(), key=lambda item: -item[1]))
    note = _note(real, pairs is None and len(fields) > PAIRED_COLUMNS)
    intercept = intercept if len(intercept) > 1 else float(intercept[0])
    return Anova(intercept, effects, shares, first_order, _kept(left, observed), note)


def _independent(probe: Probe, rows: int, rng: np.random.Generator) -> Probe:
    """A Latin hypercube: each column's own quantiles, in an order of its own."""
    X, places = (
        np.empty((rows, probe.X.shape[1])),
        ((np.arange(rows) + 0.5) * len(probe) / rows).astype(np.intp),
    )
    for each in probe.fields:
        X[:, each.slots] = probe.X[:, each.slots][np.argsort(probe.X[:, each.slot])[rng.permutation(places)]]
    return replace(probe, X=X, route=np.zeros(rows, np.intp))


def _grid(field: Field, X: Floats, points: int) -> Floats:
    grid = grid_for(field, X, points, trim=0)
    return np.append(grid, np.nan) if np.isnan(X[:, field.slot]).any() and grid[-1] == grid[-1] else grid


def _main_effects(
    real: Probe, apart: Probe, fields: Sequence[Field], grids: Sequence[Floats]
) -> tuple[list[Floats], Floats]:
    """The centred curves, and the variance that each column causes beyond its own curve."""
    points = list(map(len, grids))
    starts = np.cumsum(points) - points
    masses = [
        Between(each, grid, real.X[:, each.slot]).mass for each, grid in zip(fields, grids, strict=True)
    ]
    mass = np.concatenate(masses)

    def moments(_: slice, answer: Floats) -> Floats:
        answer = answer - np.repeat(np.add.reduceat(mass[:, None, None] * answer, starts), points, axis=0)
        return np.stack([answer.sum(axis=1), np.square(answer).sum(axis=1)])

    groups = [[each] for each in fields]
    means, squares = np.divide(
        sum(apart.vary(groups, points, apart.shared(fields, grids), moments)), len(apart)
    )
    return np.split(means, starts[1:]), np.add.reduceat(mass * (squares - means**2).sum(axis=1), starts)


def _size(part: Floats) -> float:
    return float(np.square(part).mean(axis=0).sum())


def _kept(left: Floats, observed: Floats) -> float:
    return 1 - _size(left) / variance if (variance := float(observed.var(axis=0).sum())) else 1.0


def _note(probe: Probe, some_pairs: bool) -> str:
    associations = Associations(probe.fields, probe.X)
    tie = next(filter(None, map(associations.describe, probe.fields)), None)
    sentences = [
        f"{tie}. The shares treat the columns as independent, so they lean on unreal rows, and are "
        "not shares of the variance on the real rows. What each order keeps is measured on the real rows."
        if tie
        else "The shares treat the columns as independent, and no two of them go closely together.",
        f"Pairs are those among the {PAIRED_COLUMNS} columns that interact the most." * some_pairs,
        "Text columns have no term." * any(each.kind == "text" for each in probe.fields),
    ]
    return " ".join(filter(None, sentences))
