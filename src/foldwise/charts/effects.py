"""A prediction along one column or two, with where the data lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from foldwise.arrays import Array, Bools, Floats
from foldwise.charts.style import HEIGHT, PALETTE, chart_of, finish, series

if TYPE_CHECKING:
    import altair as alt

_MOST_ROWS, _MOST_OUTPUTS = 60, 4
_STRIP, _FAINTEST = 10, 0.15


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

    if len(curves.outputs) > _MOST_OUTPUTS + 1:
        note += f" Of {len(curves.outputs)} classes, these {_MOST_OUTPUTS} move most."
        curves = _liveliest(curves)
    (axis,), (points, outputs) = curves.axes, curves.mean.shape
    (x, across), levels = _along(axis), axis.kind == "category"
    up = alt.Y("y:Q", title=scale).scale(zero=False, padding=2 * _STRIP)
    colours = series(list(curves.outputs)) if outputs > 1 else {"color": alt.ColorValue(PALETTE[0])}
    names = np.tile(np.array(curves.outputs, object), points)
    layers = []
    if curves.rows is not None:
        rows = curves.rows[:: -(-len(curves.rows) * outputs // _MOST_ROWS)]
        line = np.repeat(np.arange(len(rows)), points * outputs)
        each = {"x": np.tile(np.repeat(x, outputs), len(rows)), "name": np.tile(names, len(rows))}
        thin = chart_of(each | {"y": rows.ravel(), "line": line}).mark_line(strokeWidth=0.7, opacity=0.3)
        layers.append(thin.encode(x=across, y=up, detail=alt.Detail("line:N"), **colours))
    marks = {"x": np.repeat(x, outputs), "y": curves.mean.ravel(), "name": names}
    means = chart_of(marks | {"outside": np.repeat(curves.outside, outputs)}).encode(x=across, y=up)
    if not levels:
        layers.append(means.mark_line(strokeWidth=2.5).encode(**colours))
    dots = means.encode(color=colours["color"], tooltip=[alt.Tooltip("y:Q", title="value", format=".4~g")])
    layers.append(dots.transform_filter("!datum.outside").mark_circle(size=90 if levels else 22, opacity=1))
    if curves.outside.any():
        layers.append(dots.transform_filter("datum.outside").mark_point(size=55, fill="white", opacity=1))
        note += " Hollow points lie off the data."
    if not levels and None in axis.points and outputs == 1:
        note += f" A missing value gives {curves.mean[axis.points.index(None), 0]:.4g}."
    layers.append(_strip(x, curves.density).encode(x=across))
    return finish(layers, title, f"{note} The strip is darker where rows are denser.".strip())


def surface_chart(curves: Curves, scale: str, title: str, note: str = "") -> "alt.LayerChart":
    """A cell for each pair of points, crossed out off the data. It shows the class that varies most."""
    import altair as alt

    output = int(np.ptp(curves.mean, axis=(0, 1)).argmax())
    scale += f" of {curves.outputs[output]}" * (len(curves.outputs) > 1)
    values, (first, second) = curves.mean[..., output], curves.axes
    columns, rows = np.indices(values.shape).reshape(2, -1)
    places = {"x": _labels(first)[columns], "y": _labels(second)[rows]}
    cells = chart_of(places | {"value": values.ravel(), "outside": curves.outside.ravel()}).encode(
        x=_in_order(alt.X, "x", first), y=_in_order(alt.Y, "y", second)
    )
    signed = values.min() < 0 < values.max()
    shades: dict[str, Any] = {"scheme": "blueorange", "domainMid": 0} if signed else {"scheme": "blues"}
    fill = alt.Fill("value:Q", title=scale).scale(**shades).legend(titleOrient="right", titleLimit=300)
    layers = [cells.mark_rect().encode(fill=fill, tooltip=[alt.Tooltip("value:Q", format=".4~g")])]
    if curves.outside.any():
        cross = {
            "shape": "M-1,-1L1,1M-1,1L1,-1",
            "size": 36,
            "strokeWidth": 1,
            "color": "black",
            "opacity": 0.6,
        }
        layers.append(cells.transform_filter("datum.outside").mark_point(**cross))  # type: ignore[arg-type]
        note += " Crosses lie off the data."
    return finish(layers, title, note.strip())


def spelled(point: Any) -> str:
    return "(missing)" if point is None else f"{point:.6g}" if isinstance(point, float) else str(point)


def _liveliest(curves: Curves) -> Curves:
    kept = np.sort(np.argsort(-np.ptp(curves.mean, axis=0), kind="stable")[:_MOST_OUTPUTS])
    rows = None if curves.rows is None else curves.rows[..., kept]
    return replace(
        curves, mean=curves.mean[..., kept], rows=rows, outputs=[curves.outputs[at] for at in kept]
    )


def _labels(axis: Axis) -> Array:
    return np.array(list(map(spelled, axis.points)), object)


def _in_order(channel: Any, field: str, axis: Axis) -> Any:
    labels = list(_labels(axis))
    angle = -45 if field == "x" and sum(len(label) + 2 for label in labels) > 55 else 0
    scale = {"domain": labels, "reverse": field == "y"}
    return channel(f"{field}:N", title=axis.name).scale(**scale).axis(labelAngle=angle)


def _along(axis: Axis) -> tuple[Array, Any]:
    """The points as the chart takes them, with dates in milliseconds, and their channel."""
    import altair as alt

    if axis.kind == "category":
        return _labels(axis), _in_order(alt.X, "x", axis)
    if axis.kind == "date":
        moments = (axis.grid - np.datetime64(0, "s")) / np.timedelta64(1, "ms")
        return moments, alt.X("x:T", title=axis.name).scale(type="utc")
    return axis.grid, alt.X("x:Q", title=axis.name).scale(zero=False, nice=False)


def _strip(x: Array, density: Floats) -> "alt.Chart":
    """Each level's share of the rows, or the crowding of the stretch that is nearest to each point."""
    import altair as alt

    ends: dict[str, Array] = {"x": x}
    widths = np.ones(len(x))
    if x.dtype != object:
        order = np.argsort(x)[: np.count_nonzero(x == x)]
        edges = np.concatenate([x[order[:1]], (x[order[:-1]] + x[order[1:]]) / 2, x[order[-1:]]])
        ends, widths = {"x": edges[:-1], "x2": edges[1:]}, np.diff(edges)
        density = density[order]
    strip = chart_of(ends | {"shade": _shades(density, widths)}).mark_rect(color="#333333")
    strip = strip.encode(
        y=alt.YValue(HEIGHT - _STRIP), y2=alt.Y2Value(HEIGHT), opacity=alt.Opacity("shade:Q", scale=None)
    )
    return strip.encode(x2=alt.X2("x2:Q")) if "x2" in ends else strip


def _shades(rows: Floats, widths: Floats) -> Floats:
    """Crowding against an even spread. Against the densest stretch, a long tail would not show at all."""
    even = rows.sum() * widths / (widths.sum() or 1)
    crowding = np.divide(rows, rows + even, out=np.zeros(len(rows)), where=rows > 0)
    return np.where(rows > 0, _FAINTEST + (1 - _FAINTEST) * crowding, 0)
