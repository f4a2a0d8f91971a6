"""A search's results over time."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.charts.style import GREY, PALETTE, Columns, chart_of, finish

if TYPE_CHECKING:
    import altair as alt

_MOST_DOTS = 600


def progress_chart(columns: Columns, measure: str, title: str, note: str = "") -> "alt.LayerChart":
    """A dot for each `candidate` at its `clock` and `value`, and the `best` so far as steps.

    The worst results would flatten the rest, so the axis ends at three times the middle one's distance.
    """
    import altair as alt

    columns = {name: np.asarray(values) for name, values in columns.items()}
    values, best = columns["value"], columns["best"]
    gaps = np.abs(values - best[-1:])
    near = gaps <= (3 * np.median(gaps[gaps > 0]) if gaps.any() else 0)
    if not near.all():
        note += f" The worst {np.sum(~near):,} of {len(near):,} lie off the chart."
    places = np.arange(len(values))
    shown = near & ((places % (len(values) // _MOST_DOTS + 1) == 0) | (values == best))
    # The line starts where it enters the chart, and runs to the end of the search.
    steps = (near & (values == best)) | (places == len(values) - 1)
    across = alt.X("clock:Q", title="Seconds")
    scale = alt.Scale(zero=False, padding=8)
    tips = ["candidate:N", alt.Tooltip("value:Q", format=".4~g")]
    dots = chart_of({name: each[shown] for name, each in columns.items()}).mark_circle(color=GREY, size=35)
    line = chart_of({"clock": columns["clock"][steps], "best": best[steps]})
    line = line.mark_line(color=PALETTE[0], interpolate="step-after")
    layers = [
        dots.encode(x=across, y=alt.Y("value:Q", title=measure, scale=scale), tooltip=tips),
        line.encode(x=across, y=alt.Y("best:Q", title=measure, scale=scale)),
    ]
    return finish(layers, title, note)
