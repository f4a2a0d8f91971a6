"""A sum of linear models as one equation in the user's own columns and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.schema import Column, Schema
from foldwise.forms.linear import Linear
from foldwise.model.readable import WEEKDAYS, probe
from foldwise.prepare.preparation import Preparation, Read, Shape

_MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September", "October")
# For each cycle of a date: its labels, and a day that shows each. Day 4 was a Monday.
_CYCLES = {
    Read.WEEKDAY: ([f"is a {day}" for day in WEEKDAYS], np.arange(7) + 4.0),
    Read.YEAR_PHASE: (
        [f"is in mid-{month}" for month in (*_MONTHS, "November", "December")],
        np.arange(12) * 30.44 + 15,
    ),
    Read.HOUR: ([f"is at {hour:02d}:00" for hour in range(0, 24, 3)], np.arange(8) / 8),
}
_KNOTS = 13
Term = tuple[str, Floats]


@dataclass(frozen=True, eq=False)
class _Effect:
    """What one column adds to the sum, through the features that read it in certain ways."""

    lines: Sequence[tuple[Preparation, Linear]]
    column: int

    def features(self, *reads: Read) -> Iterator[tuple[Preparation, Floats, np.ndarray]]:
        for preparation, line in self.lines:
            features = preparation.features
            places = np.flatnonzero((features["column"] == self.column) & np.isin(features["read"], reads))
            if len(places):
                yield preparation, line.weights[places], places

    def at(self, values: Sequence[float] | Floats, *reads: Read) -> Floats:
        total = np.zeros((len(values), self.lines[0][1].outputs))
        for preparation, weights, places in self.features(*reads):
            total += probe(preparation, places.tolist(), values) @ weights
        return total


def terms(lines: Sequence[tuple[Preparation, Linear]], schema: Schema) -> list[Term]:
    """The constant, then each term that is not zero, with its coefficient for each output."""
    constant, found = np.sum([line.bias for _, line in lines], axis=0), []
    for place, column in enumerate(schema.columns):
        effect = _Effect(lines, place)
        kind = {"category": _category, "text": _text}.get(column.kind, _number)
        for words, values in kind(effect, column):
            if words:
                found.append((words, values))
            else:
                constant = constant + values
    return [
        ("constant", constant),
        *((words, values) for words, values in found if np.abs(values).max() > 1e-14),
    ]


def _category(effect: _Effect, column: Column) -> Iterator[Term]:
    """Each level against the middle one, which in a sparse model most others equal."""
    values, labels = effect.at([*range(len(column.levels)), np.nan], *Read), [*map(repr, column.levels)]
    usual = int(np.argsort(values[:-1, 0], kind="stable")[(len(labels) - 1) // 2])
    yield "", values[usual]
    for label, value in zip(labels + ["blank"] * any(effect.features(Read.IS_MISSING)), values, strict=False):
        yield f"if {column.name} is {label} rather than {labels[usual]}", value - values[usual]


def _text(effect: _Effect, column: Column) -> Iterator[Term]:
    for read, words in (
        (Read.WORD_COUNT, "the number of words in"),
        (Read.WORDS, "the learned score of the words in"),
    ):
        slope = shift = np.zeros(effect.lines[0][1].outputs)
        for preparation, weights, places in effect.features(read):
            scaling = preparation.features[places]
            slope, shift = (
                slope + scaling["scale"] @ weights,
                shift - scaling["scale"] * scaling["centre"] @ weights,
            )
        yield "", shift
        yield f"times {words} {column.name}", slope


def _number(effect: _Effect, column: Column) -> Iterator[Term]:
    """A slope, or where the line bends, its height at a few values."""
    reads = Read.VALUE, Read.IS_MISSING
    features = [preparation.features[places] for preparation, _, places in effect.features(Read.VALUE)]
    if not features:
        return
    shaped = np.concatenate(features)
    centre, spread = shaped["centre"][0], 1 / shaped["scale"][0]
    ramps, dated = shaped[shaped["shape"] == Shape.RAMP], column.kind == "date"
    if len(ramps):
        edges = np.concatenate([ramps["centre"] - 1 / ramps["scale"], ramps["centre"] + 1 / ramps["scale"]])
        edges = np.unique([float(f"{edge:.6g}") for edge in edges.round(9 - int(np.log10(spread)))])
        knots = np.unique(np.quantile(edges, np.linspace(0, 1, _KNOTS), method="nearest"))
        for knot, height in zip(knots, effect.at(knots, *reads), strict=True):
            shown = date(1970, 1, 1) + timedelta(days=knot) if dated else f"{knot:g}"
            yield f"if {column.name} is {shown} (read between these)", height
        origin = 0.0
    else:
        low, high = effect.at([centre, centre + spread], *reads)
        slope, start = (high - low) / spread, 10957.0 * dated
        yield "", (origin := low + slope * (start - centre))
        yield (
            (f"times the years from 2000 to {column.name}", slope * 365.2425)
            if dated
            else (f"times {column.name}", slope)
        )
    if any(effect.features(Read.IS_MISSING)):
        yield f"if {column.name} is blank", effect.at([np.nan], *reads)[0] - origin
    for read, (labels, days) in _CYCLES.items():
        for label, height in zip(labels, effect.at(days, read), strict=True):
            yield f"if {column.name} {label}", height
