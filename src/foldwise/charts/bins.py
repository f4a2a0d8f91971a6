"""Rows counted in bins, along one axis or two."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.lines import guide
from foldwise.charts.style import PALETTE, chart_of, finish

if TYPE_CHECKING:
    import altair as alt


def histogram(edges: Floats, counts: Ints, axis: str, title: str, note: str = "") -> "alt.LayerChart":
    """With a dashed line at zero."""
    import altair as alt

    bars = chart_of({"x": edges[:-1], "x2": edges[1:], "y": counts}).mark_rect(
        color=PALETTE[0], stroke="white", strokeWidth=0.5
    )
    bars = bars.encode(
        x=alt.X("x:Q", title=axis),
        x2="x2:Q",
        y=alt.Y("y:Q", title="Rows"),
        y2=alt.Y2Datum(0),
        tooltip=[alt.Tooltip("y:Q", title="Rows")],
    )
    return finish([bars, guide((np.zeros(2), np.array([0, 1.05 * counts.max()])))], title, note)


def density_chart(
    edges: Floats, counts: Ints, axes: tuple[str, str], title: str, note: str = ""
) -> "alt.LayerChart":
    """Squares that are darker where they hold more rows, under the diagonal. Both axes share the `edges`."""
    import altair as alt

    across, up = np.nonzero(counts)
    corners = {"x": edges[across], "x2": edges[across + 1], "y": edges[up], "y2": edges[up + 1]}
    scale = alt.Scale(domain=edges[[0, -1]].tolist(), nice=False, zero=False)
    shade = alt.Fill("rows:Q", title="Rows").scale(type="sqrt", range=["#D5E8F4", "#004F7C"])
    squares = chart_of(corners | {"rows": counts[across, up]}).mark_rect()
    squares = squares.encode(
        x=alt.X("x:Q", title=axes[0], scale=scale),
        x2="x2:Q",
        y=alt.Y("y:Q", title=axes[1], scale=scale),
        y2="y2:Q",
        fill=shade,
        tooltip=["rows:Q"],
    )
    diagonal = guide((edges[[0, -1]], edges[[0, -1]])).mark_line(color=PALETTE[1], strokeDash=[5, 4])
    return finish([squares, diagonal], title, note)
