"""Signed amounts as bars, the largest first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.style import PALETTE, chart_of, finish

if TYPE_CHECKING:
    import altair as alt

_MOST_BARS = 15


def contribution_bars(
    names: Sequence[str], values: Floats, axis: str, title: str, note: str = ""
) -> "alt.LayerChart":
    import altair as alt

    order = np.argsort(-np.abs(values), kind="stable")[:_MOST_BARS]
    if len(order) < len(values):
        note = f"The largest {len(order)} of {len(values):,}. {note}"
    shown = [names[at] for at in order]
    bars = chart_of({"name": shown, "value": values[order]}).mark_bar(size=14)
    bars = bars.encode(
        x=alt.X("value:Q", title=axis),
        y=alt.Y("name:N", title=None).scale(domain=shown).axis(labelLimit=520),
        color=alt.ColorValue(PALETTE[0], condition={"test": "datum.value < 0", "value": PALETTE[1]}),
        tooltip=["name:N", alt.Tooltip("value:Q", format=".4~g")],
    )
    return finish([bars], title, note, height=24 * max(len(order), 1))
