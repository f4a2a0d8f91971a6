"""A prediction along one column or two, with where the data lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from foldwise.arrays import Array, Bools, Floats
from foldwise.charts.style import GREY, HEIGHT, PALETTE, chart_of, finish, series

if TYPE_CHECKING:
    import altair as alt

_MOST_ROWS = 60
_STRIP = 10


class Axis(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def points(self) -> tuple[Any, ...]: ...
    @property
    def grid(self) -> Array: ...


@dataclass(frozen=True, eq=False)
class Curves:
    """`mean` has the shape (*grid, outputs). `rows`, if given, has single rows' curves on a first axis."""

    axes: Sequence[Axis]
    mean: Floats
    density: Floats
    outside: Bools
    outputs: Sequence[str]
    rows: Floats | None = None


def curve_chart(curves: Curves, scale: str, title: str, note: str = "") -> "alt.LayerChart":
    """Lines along numbers and dots across levels, over a strip that is darker where rows are denser."""
    import altair as alt

    (axis,), (points, outputs) = curves.axes, curves.mean.shape
    x, levels = _positions(axis), axis.kind == "category"
    across, up = _channel(alt.X, "x", axis), alt.Y("y:Q", title=scale).scale(zero=False, padding=2 * _STRIP)
    colours = series(list(curves.outputs)) if outputs > 1 else {"color": alt.value(PALETTE[0])}
    names = np.tile(np.array(curves.outputs, object), points)
    layers = []
    if curves.rows is not None:
        rows = curves.rows[:: -(-len(curves.rows) * outputs // _MOST_ROWS)]
        line = np.repeat(np.arange(len(rows)), points * outputs)
        each = {"x": np.tile(np.repeat(x, outputs), len(rows)), "name": np.tile(names, len(rows))}
        thin = chart_of(each | {"y": rows.ravel(), "line": line}).mark_line(strokeWidth=0.7, opacity=0.3)
        layers.append(thin.encode(x=across, y=up, detail="line:N", **colours))
    marks = {"x": np.repeat(x, outputs), "y": curves.mean.ravel(), "name": names}
    means = chart_of(marks | {"outside": np.repeat(curves.outside, outputs)}).encode(x=across, y=up)
    if not levels:
        layers.append(means.mark_line(strokeWidth=2.5).encode(**colours))
    dots = means.encode(color=colours["color"], tooltip=[alt.Tooltip("y:Q", title=scale, format=".4~g")])
    layers.append(dots.transform_filter("!datum.outside").mark_circle(size=90 if levels else 22, opacity=1))
    if curves.outside.any():
        layers.append(dots.transform_filter("datum.outside").mark_point(size=55, fill="white", opacity=1))
        note += " Hollow points lie off the data."
    cells, sides = _cells(axis, "x")
    crowding = curves.density / (1 if levels else np.fmax(cells["x2"] - cells["x"], 1e-300))
    shade = np.sqrt(crowding / (np.nanmax(crowding) or 1))
    strip = chart_of(cells | {"shade": shade}).mark_rect(color="#333333")
    bottom = {"y": alt.value(HEIGHT - _STRIP), "y2": alt.value(HEIGHT)}
    layers.append(strip.encode(**sides, **bottom, opacity=alt.Opacity("shade:Q", scale=None)))
    return finish(layers, title, f"{note} The strip is darker where rows are denser.".strip())


def surface_chart(curves: Curves, scale: str, title: str, note: str = "") -> "alt.LayerChart":
    """A shaded grid, crossed out where it leaves the data. Of several classes, it shows the liveliest."""
    import altair as alt

    output = int(np.ptp(curves.mean, axis=(0, 1)).argmax())
    scale += f" of {curves.outputs[output]}" * (len(curves.outputs) > 1)
    values, (first, second) = curves.mean[..., output], curves.axes
    (across, x_sides), (up, y_sides) = _cells(first, "x"), _cells(second, "y")
    columns, rows = np.indices(values.shape).reshape(2, -1)
    cells = {name: part[columns] for name, part in across.items()} | {
        name: part[rows] for name, part in up.items()
    }
    shades = (
        {"scheme": "blueorange", "domainMid": 0} if values.min() < 0 < values.max() else {"scheme": "blues"}
    )
    fill = alt.Fill("value:Q", title=scale).scale(**shades).legend(titleOrient="right", titleLimit=300)
    tips = [alt.Tooltip("value:Q", title=scale, format=".4~g")]
    layers = [
        chart_of(cells | {"value": values.ravel()})
        .mark_rect()
        .encode(**x_sides, **y_sides, fill=fill, tooltip=tips)
    ]
    if curves.outside.any():
        columns, rows = np.nonzero(curves.outside)
        crosses = chart_of({"x": _positions(first)[columns], "y": _positions(second)[rows]})
        crosses = crosses.mark_point(shape="cross", angle=45, size=22, filled=True, color=GREY, opacity=1)
        layers.append(crosses.encode(x=x_sides["x"], y=y_sides["y"]))
        note += " Crosses lie off the data."
    return finish(layers, title, note.strip())


def _positions(axis: Axis) -> Array:
    """Levels as text, and dates as milliseconds."""
    if axis.kind == "category":
        return np.array(["(missing)" if point is None else str(point) for point in axis.points], object)
    return (axis.grid - np.datetime64(0, "s")) / np.timedelta64(1, "ms") if axis.kind == "date" else axis.grid


def _channel(kind: Any, field: str, axis: Axis) -> Any:
    if axis.kind == "category":
        angle = -45 if field == "x" and sum(len(str(point)) + 2 for point in axis.points) > 55 else 0
        return kind(f"{field}:N", title=axis.name).scale(domain=list(_positions(axis))).axis(labelAngle=angle)
    if axis.kind == "date":
        return kind(f"{field}:T", title=axis.name).scale(type="utc")
    return kind(f"{field}:Q", title=axis.name).scale(zero=False, nice=False)


def _cells(axis: Axis, field: str) -> tuple[dict[str, Array], dict[str, Any]]:
    """The stretch of the axis that is nearest to each point, and the channels that draw it."""
    import altair as alt

    points, sides = _positions(axis), {field: _channel(alt.X if field == "x" else alt.Y, field, axis)}
    if axis.kind == "category":
        return {field: points}, sides
    known = np.unique(points[points == points]) if (points == points).any() else np.zeros(1)
    steps = np.diff(known) if len(known) > 1 else np.ones(1)
    edges = np.concatenate([known[:1] - steps[0] / 2, known[:-1] + steps / 2, known[-1:] + steps[-1] / 2])
    at = np.searchsorted(known, points).clip(0, len(known) - 1)
    return {field: edges[at] + 0 * points, f"{field}2": edges[at + 1]}, sides | {f"{field}2": f"{field}2:Q"}
