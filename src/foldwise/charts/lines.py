"""Named lines over shared axes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import GREY, PALETTE, chart_of, finish, series

if TYPE_CHECKING:
    import altair as alt

MOST_POINTS = 300
Line = tuple[Floats, Floats]


def thin(x: Floats, y: Floats, most: int = MOST_POINTS) -> Ints:
    """Positions of at most `most` points, evenly spaced along the line, with both of its ends."""
    if len(x) <= most:
        return np.arange(len(x))
    steps = np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)) / (np.ptp(y) or 1)
    along = np.concatenate([[0], np.cumsum(steps)])
    # Both ends of a long step are kept, or a corner next to it would be cut.
    after = np.searchsorted(along, np.linspace(0, along[-1], most // 2 - 1)).clip(1, len(x) - 1)
    return np.unique(np.concatenate([[0, len(x) - 1], after - 1, after]))


def guide(line: Line) -> "alt.Chart":
    """A dashed grey line to read the others against."""
    import altair as alt

    chart = chart_of({"x": line[0], "y": line[1]})
    return chart.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(alt.X("x:Q"), alt.Y("y:Q"))


def line_chart(
    lines: Mapping[str, Line],
    axes: tuple[str, str],
    title: str,
    note: str = "",
    reference: Line | None = None,
    marks: Mapping[str, tuple[float, float]] | None = None,
    steps: bool = False,
) -> "alt.LayerChart":
    """Each line through its points in order, over a `reference` line, with a dot at each of `marks`.

    With `steps`, a point's height holds all the way back to the point before it.
    """
    import altair as alt

    most = max(min(MOST_POINTS, 3 * MOST_POINTS // len(lines)), 30)
    thinned = [np.array([x, y])[:, thin(x, y, most)] for x, y in lines.values()]
    x, y = np.hstack(thinned).round(5)
    names = np.repeat(list(lines), [points.shape[1] for points in thinned])
    encodings = series(list(lines))
    across, up = alt.X("x:Q", title=axes[0]), alt.Y("y:Q", title=axes[1])
    drawn = chart_of({"name": names, "x": x, "y": y, "order": np.arange(len(x))})
    drawn = drawn.mark_line(interpolate="step-before" if steps else "linear", strokeJoin="round")
    layers = [] if reference is None else [guide(reference)]
    layers.append(
        drawn.encode(x=across, y=up, order=alt.Order("order:Q"), tooltip=[alt.Tooltip("name:N")], **encodings)
    )
    if marks:
        x, y = np.array(list(marks.values())).T
        dots = chart_of({"name": list(marks), "x": x, "y": y}).mark_circle(size=90, opacity=1, stroke="white")
        layers.append(dots.encode(x=across, y=up, color=encodings["color"]))
    return finish(layers, title, note)


def banded_lines(
    steps: Sequence[float],
    lines: Mapping[str, Sequence[float]],
    band: tuple[Sequence[float], Sequence[float]] | None,
    level: float | None,
    axes: tuple[str, str],
    title: str,
    note: str = "",
) -> "alt.LayerChart":
    """Lines along `steps`, on a log scale in their order. The first has a band, and `level` is dashed."""
    import altair as alt

    steps = list(steps)
    scale = alt.Scale(type="log" if min(steps) > 0 else "symlog", nice=False, reverse=steps[0] > steps[-1])
    ticks = alt.Axis(values=steps, format=",~r", labelOverlap="greedy", labelSeparation=6)
    across = alt.X("x:Q", title=axes[0], scale=scale, axis=ticks)
    up = alt.Y("y:Q", title=axes[1]).scale(zero=False, padding=8)
    points = {
        "name": np.repeat(list(lines), len(steps)),
        "x": steps * len(lines),
        "y": np.ravel([*lines.values()]),
    }
    tips = [alt.Tooltip("name:N"), alt.Tooltip("x:Q"), alt.Tooltip("y:Q", format=".4~g")]
    drawn = chart_of(points).encode(x=across, y=up, tooltip=tips, **series(list(lines)))
    layers = [drawn.mark_line(), drawn.mark_circle(size=40, opacity=1)]
    if level is not None:
        layers.insert(0, chart_of({"y": [level]}).mark_rule(color=GREY, strokeDash=[4, 4]).encode(y=up))
    if band is not None:
        shaded = chart_of({"x": steps, "y": band[0], "high": band[1]}).mark_area(
            color=PALETTE[0], opacity=0.15
        )
        layers.insert(0, shaded.encode(x=across, y=up, y2="high:Q"))
    return finish(layers, title, note)
