"""A square table of counts, shaded by each cell's share of its row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.style import PALETTE, chart_of, finish

if TYPE_CHECKING:
    import altair as alt

MOST_LABELLED = 20


def heatmap(counts: Floats, names: Sequence[str], axes: tuple[str, str], title: str) -> "alt.LayerChart":
    """`axes` names the columns, then the rows. Empty cells of a large table are left out."""
    import altair as alt

    labelled = len(names) <= MOST_LABELLED
    rows, columns = np.nonzero(counts >= 0 if labelled else counts)
    labels, values = np.array(names), counts[rows, columns]
    shares = values / np.maximum(counts.sum(axis=1), 1e-300)[rows]
    texts = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
    upright = len(names) * max(map(len, names)) <= 50
    cells = chart_of(
        {"row": labels[rows], "column": labels[columns], "count": texts, "share": shares}
    ).encode(
        x=alt.X("column:N", title=axes[0]).scale(domain=names).axis(labelAngle=0 if upright else -45),
        y=alt.Y("row:N", title=axes[1]).scale(domain=names),
        tooltip=[alt.Tooltip("row:N", title=axes[1]), alt.Tooltip("column:N", title=axes[0]), "count:N"],
    )
    shade = alt.Fill("share:Q", title="Share of row").scale(domain=[0, 1], range=["#F4F8FB", PALETTE[0]])
    layers = [cells.mark_rect(stroke="white").encode(fill=shade.legend(format="%"))]
    if labelled:
        ink = alt.ExprRef("datum.share > 0.7 ? 'white' : 'black'")
        layers.append(
            cells.mark_text(color=ink, fontSize=13 if len(names) < 8 else 11).encode(text="count:N")
        )
    side = int(np.clip(34 * len(names), 220, 700))
    return finish(layers, title, width=side, height=side)
