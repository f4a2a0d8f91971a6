"""A plane shaded by class, under some points."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.style import GREY, PALETTE, chart_of, finish

if TYPE_CHECKING:
    import altair as alt


def regions(
    grid: tuple[Floats, Floats],
    classes: Ints,
    names: Sequence[str],
    points: Floats,
    point_classes: Ints | None,
    axes: tuple[str, str],
    title: str,
    note: str,
) -> "alt.LayerChart":
    """`classes` has a row for each value of the first axis. Each run of one class along a row is one box."""
    import altair as alt

    across, up = (np.append(axis, 2 * axis[-1] - axis[-2]) - (axis[1] - axis[0]) / 2 for axis in grid)
    row, start = np.nonzero(np.diff(classes, prepend=-1))
    end = np.where(np.diff(row, append=-1) == 0, np.roll(start, -1), classes.shape[1])
    labels, colours = np.array(names), [PALETTE[place % len(PALETTE)] for place in range(len(names))]
    x, y = (
        channel(f"{field}:Q", title=name).scale(domain=[edges[0], edges[-1]], nice=False).axis(grid=False)
        for channel, field, name, edges in ((alt.X, "x", axes[0], across), (alt.Y, "y", axes[1], up))
    )
    colour = alt.Color("name:N", title=None).scale(domain=names, range=colours).legend(symbolOpacity=1)
    boxes = {
        "x": across[row],
        "x2": across[row + 1],
        "y": up[start],
        "y2": up[end],
        "name": labels[classes[row, start]],
    }
    shaded = (
        chart_of(boxes)
        .mark_rect(opacity=0.22)
        .encode(x=x, x2="x2:Q", y=y, y2="y2:Q", color=colour, tooltip="name:N")
    )
    dots = {"x": points[:, 0], "y": points[:, 1]} | (
        {} if point_classes is None else {"name": labels[point_classes]}
    )
    drawn = (
        chart_of(dots)
        .mark_circle(size=28, opacity=0.9, stroke="white", strokeWidth=0.5, color=GREY)
        .encode(x=x, y=y)
    )
    return finish([shaded, drawn if point_classes is None else drawn.encode(color=colour)], title, note)
