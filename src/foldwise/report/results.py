"""The parts that show one result. A new kind of result registers here, or gets its chart and its table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch
from typing import Any

from foldwise.charts.contributions import contribution_bars
from foldwise.charts.style import Columns
from foldwise.evaluation.assessment.answer import Answer
from foldwise.explain.anova import Anova
from foldwise.explain.boundary import Boundary
from foldwise.explain.friedman_h import Interactions
from foldwise.explain.lime import Lime
from foldwise.explain.pimp import Pimp
from foldwise.explain.shapley import Shapley
from foldwise.explain.surrogate import Surrogate
from foldwise.metrics.subgroups import Subgroups
from foldwise.model.effect import Effect
from foldwise.model.explanation import Importance
from foldwise.plain import records
from foldwise.report import learned
from foldwise.report.parts import Block, Figure, Listing, Missing, Text
from foldwise.report.privacy import FEWEST_ROWS, Discretion, large_enough
from foldwise.report.words import amount, quoted, several

_MOST_ROWS = 200
_NO_VALUES = "The row's own values are not shown."
_READINGS: dict[type, str] = {
    Anova: "A longer bar is a column, or a pair, behind more of the variation in the predictions.",
    Pimp: "A column matters beyond luck when its adjusted p-value is small.",
}


def table(title: str, columns: Columns, shown: int = 10, most: int = _MOST_ROWS) -> Listing:
    count = len(next(iter(columns.values()), ()))
    rows = [list(row.values()) for row in records({name: cells[:most] for name, cells in columns.items()})]
    right = [at for at in range(len(columns)) if not any(isinstance(row[at], str) for row in rows)]
    header = [name.replace("_", " ") for name in columns]
    note = f"The first {most:,} of {count:,} rows." * (count > most)
    return Listing(title, header, [list(map(_cell, row)) for row in rows], right, note, shown)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else amount(value, 4) if isinstance(value, float) else str(value)


@singledispatch
def shown(result: Any, discretion: Discretion) -> Iterator[Block]:
    reading = _READINGS.get(type(result), "The table below holds the numbers behind this chart.")
    yield Figure(result.plot(), reading, wide=True)
    yield table("The numbers", result.columns(), shown=0)


@shown.register
def _(result: Answer, discretion: Discretion) -> Iterator[Block]:
    first, *limits = (discretion.text(sentence) for sentence in result.reading)
    yield Text(first, "lead")
    yield from map(Text, limits)
    chart = result.plot()
    key = " ".join(chart.title.subtitle).replace(" ".join(result.reading[0].split()), "").strip()
    chart.title.subtitle = []
    yield Figure(
        chart, key or "Each dot is one part of the loss, and its bar is a 95% interval.", "In a picture"
    )
    yield replace(table("In numbers", result.columns()), wide=False)


@shown.register
def _(result: Importance, discretion: Discretion) -> Iterator[Block]:
    yield replace(learned.importance(result, discretion), wide=True)
    yield from learned.importance_table(result)


@shown.register
def _(result: Effect, discretion: Discretion) -> Iterator[Block]:
    yield learned.effect(result, discretion)


@shown.register
def _(result: Interactions, discretion: Discretion) -> Iterator[Block]:
    yield learned.interactions(result)


@shown.register
def _(result: Subgroups, discretion: Discretion) -> Iterator[Block]:
    if large := large_enough(result):
        yield Figure(large.plot(), "Each dot is the score in one subgroup.", wide=True)
    if (result.rows < FEWEST_ROWS).any():
        yield Missing("The smallest subgroups", f"Those with under {FEWEST_ROWS} rows are not shown.")


@shown.register
def _(result: Shapley, discretion: Discretion) -> Iterator[Block]:
    if result.values.shape[:1] + result.values.shape[2:] != (1,):
        yield Figure(result.plot(), "A longer bar is a column that moves the predictions more.", wide=True)
        return
    note = f"From {result.base:.4g} for a typical row to {result.predictions[0]:.4g}. {_NO_VALUES}"
    chart = contribution_bars(
        result.names, result.values[0], f"change in {result.scale}", "Shapley values", note
    )
    yield Figure(
        chart, "Bars to the right pushed this row's prediction up, and bars to the left down.", wide=True
    )


@shown.register
def _(result: Lime, discretion: Discretion) -> Iterator[Block]:
    if result.rule:
        names = several(map(quoted, sorted(result.rule.columns))) or "no column"
        yield Text(f"Near this row, the prediction follows a rule on {names}. {_NO_VALUES}", "lead")
        return
    chart = replace(result, stated={name: name for name in result.stated}).plot()
    yield Figure(chart, f"Near this row, bars to the right raise the prediction. {_NO_VALUES}", wide=True)


@shown.register
def _(result: Surrogate, discretion: Discretion) -> Iterator[Block]:
    rules = [
        replace(rule, conditions=(f"rule {at}, on {several(sorted(rule.columns))}",))
        if rule.columns.intersection(discretion.subjects)
        else rule
        for at, rule in enumerate(result.rules, 1)
    ]
    result = replace(result, rules=tuple(rules))
    yield Figure(
        result.plot(), "Each bar is the model's usual answer for the rows that meet a rule.", wide=True
    )
    yield table("The rules in full", result.columns())


@shown.register
def _(result: Boundary, discretion: Discretion) -> Iterator[Block]:
    names = ["(a rare class)" if str(name) in discretion.hidden else name for name in result.classes]
    chart = replace(result, classes=tuple(names), points=result.points[:0], outcomes=None).plot()
    yield Figure(chart, "Each colour is the answer given at that pair of values.", wide=True)
