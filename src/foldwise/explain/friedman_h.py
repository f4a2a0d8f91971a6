"""Friedman and Popescu's H (2008): how much of an effect is interaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import Columns
from foldwise.explain.anova import PAIRED_COLUMNS, Pair
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe
from foldwise.explain.subject import finite
from foldwise.metrics.tabular import Tabular

if TYPE_CHECKING:
    import altair as alt

# Interaction below this share of the model's spread is rounding error, which would make H a ratio of noise.
_ROUNDING = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Tabular):
    """H from 0 up, for `pairs` of columns and for each column with all the others, `overall`.

    A weak pair can have a large H, so `sizes` gives each interaction's root mean square on `scale`, and sets
    the order. H squared is the share of the joint effect's variance that is interaction.
    """

    pairs: dict[tuple[str, ...], float]
    overall: dict[str, float]
    sizes: dict[tuple[str, ...] | str, float]
    scale: str

    def columns(self) -> Columns:
        terms = [*self.pairs, *((name, None) for name in self.overall)]
        return {
            "column": [term[0] for term in terms],
            "with": [term[1] or "(all others)" for term in terms],
            "h": [*self.pairs.values(), *self.overall.values()],
            "size": [*map(self.sizes.get, self.pairs), *map(self.sizes.get, self.overall)],
        }

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.contributions import contribution_bars

        names = [f"{' and '.join(pair)} (H {h:.2f})" for pair, h in self.pairs.items()]
        sizes = np.array([self.sizes[pair] for pair in self.pairs])
        return contribution_bars(names, sizes, f"size of the interaction, in {self.scale}", "Interactions")

    def __repr__(self) -> str:
        leaders = ", ".join(f"{' and '.join(pair)} {h:.2f}" for pair, h in list(self.pairs.items())[:3])
        return f"Interactions(H of {leaders or 'no pair'}{', ...' * (len(self.pairs) > 3)})"


def friedman_h(probe: Probe, pairs: Sequence[Pair] | None) -> Interactions:
    """Every distinct value is tried in every row, so the work can grow with the square of the rows."""
    whole = _centred(probe.subjects[0].predict(probe.X))
    floor = _ROUNDING * _size(whole)

    def strength(joint: Floats, one: Floats, other: Floats) -> tuple[float, float]:
        size = _size(joint - one - other)
        return (size / _size(joint), size) if size > floor and _size(joint) > floor else (0.0, 0.0)

    own, rest = _dependences(probe, probe.fields)
    overall = {each: strength(whole, own[each], rest[each]) for each in probe.fields}
    leaders = sorted(overall, key=lambda each: -overall[each][1])
    found: dict[tuple[str, ...], tuple[float, float]] = {}
    chosen = [each for each in probe.fields if each in leaders[:PAIRED_COLUMNS]]
    for one, other in combinations(chosen, 2) if pairs is None else pairs:
        donors, which = _distinct(probe.X, [one, other])
        joint = probe.means([[one, other]], [len(donors)], probe.X[donors])[0][which]
        found[one.name, other.name] = strength(_centred(joint), own[one], own[other])
    ranked = sorted(found, key=lambda pair: -found[pair][1])
    return Interactions(
        {pair: found[pair][0] for pair in ranked},
        {each.name: overall[each][0] for each in leaders},
        {pair: size for pair, (_, size) in found.items()} | {each.name: overall[each][1] for each in leaders},
        probe.outcome.scale,
    )


def _dependences(probe: Probe, fields: Sequence[Field]) -> tuple[dict[Field, Floats], dict[Field, Floats]]:
    """At each row, the partial dependence on each column alone, and on all the others."""
    donors, which = zip(*(_distinct(probe.X, [each]) for each in fields), strict=True)
    points = list(map(len, donors))
    starts, shares = np.cumsum(points) - points, np.concatenate(list(map(np.bincount, which))) / len(probe)
    cells = np.repeat(probe.X[:1], max(points), axis=0)
    for each, rows in zip(fields, donors, strict=True):
        cells[: len(rows), each.slots] = probe.X[rows, each.slots]
    rest = np.empty((len(fields), len(probe), probe.outcome.outputs))

    def margins(some: slice, answer: Floats) -> Floats:
        rest[:, some] = np.add.reduceat(shares[:, None, None] * answer, starts)
        return answer.sum(axis=1) / len(probe)

    own = np.sum(list(probe.vary([[each] for each in fields], points, cells, margins)), axis=0)
    return (
        {each: _centred(own[start + at]) for each, start, at in zip(fields, starts, which, strict=True)},
        dict(zip(fields, map(_centred, rest), strict=True)),
    )


def _distinct(X: Floats, fields: Sequence[Field]) -> tuple[Ints, Ints]:
    """A row for each distinct value of these columns, and which of them each row equals."""
    cells = np.hstack([X[:, each.slots] for each in fields]).view(np.int64)  # as bits, so that gaps are equal
    return np.unique(cells, axis=0, return_index=True, return_inverse=True)[1:]


def _centred(values: Floats) -> Floats:
    return finite(values, "H statistic") - values.mean(axis=0)


def _size(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean(axis=0).sum()))
