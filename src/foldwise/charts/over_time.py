"""Scores along a stream."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import GREY, chart_of, finish, series

if TYPE_CHECKING:
    import altair as alt


def over_time(
    ends: Ints, lines: Mapping[str, Floats], events: Sequence[int], metric: str
) -> "alt.LayerChart":
    """Each line through the stretches that finish at `ends`, with a dashed rule at each of `events`."""
    import altair as alt

    across = alt.X("x:Q", title="Rows so far").scale(nice=False).axis(format="~s", tickCount=8)
    points = {
        "name": np.repeat(list(lines), len(ends)),
        "x": np.tile(ends, len(lines)),
        "y": np.concatenate(list(lines.values())),
    }
    tips = [alt.Tooltip("name:N"), alt.Tooltip("x:Q", format=","), alt.Tooltip("y:Q", format=".4~g")]
    drawn = chart_of(points).mark_line(strokeJoin="round")
    layers = [drawn.encode(x=across, y=alt.Y("y:Q", title=metric), tooltip=tips, **series(list(lines)))]
    if events:
        layers.insert(
            0, chart_of({"x": list(events)}).mark_rule(color=GREY, strokeDash=[4, 4]).encode(x=across)
        )
    return finish(layers, f"{metric} along the stream", "A dashed line marks a drift." * bool(events))
