"""Values with their intervals."""

from typing import TYPE_CHECKING

import numpy as np

from foldwise.charts.lines import guide
from foldwise.charts.style import GREY, PALETTE, Columns, chart_of, finish

if TYPE_CHECKING:
    import altair as alt


def whisker_list(
    columns: Columns, axis: str, title: str, note: str = "", style: str | None = None
) -> "alt.LayerChart":
    """A row for each `name`: a dot at `value`, a bar from `low` to `high` and a grey tick at `reference`.

    `style` is a d3 format for the axis.
    """
    import altair as alt

    names = list(columns["name"])
    rows = chart_of(columns).encode(y=alt.Y("name:N", title=None).scale(domain=names).axis(labelLimit=420))

    def across(field: str) -> alt.X:
        return (
            alt.X(f"{field}:Q", title=axis).scale(zero=False, padding=8).axis(format=style or alt.Undefined)
        )

    tips = ["name:N", *(alt.Tooltip(f"{field}:Q", format=".4~g") for field in ("value", "low", "high"))]
    layers = [
        rows.mark_rule(color=PALETTE[0], strokeWidth=2).encode(x=across("low"), x2="high:Q"),
        rows.mark_circle(color=PALETTE[0], size=70, opacity=1).encode(x=across("value"), tooltip=tips),
    ]
    if "reference" in columns:
        layers.append(
            rows.mark_tick(color=GREY, thickness=2, size=14, opacity=1).encode(x=across("reference"))
        )
    return finish(layers, title, note, height=26 * len(names))


def whisker_line(columns: Columns, axes: tuple[str, str], title: str, note: str = "") -> "alt.LayerChart":
    """`observed` against `predicted`, each with a bar from `low` to `high`, over the diagonal."""
    import altair as alt

    fields = ("predicted", "observed")
    values = np.concatenate([columns[field] for field in (*fields, "low", "high")])
    values = values[np.isfinite(values)]
    ends = np.array([values.min(), values.max()])
    scale = alt.Scale(domain=ends.tolist(), nice=True, zero=False)
    points = chart_of(columns).encode(x=alt.X("predicted:Q", title=axes[0], scale=scale))
    up = alt.Y("observed:Q", title=axes[1], scale=scale)
    tips = [alt.Tooltip(f"{field}:Q", format=".3~g") for field in fields]
    layers = [
        guide((ends, ends)),
        points.mark_rule(color=PALETTE[0]).encode(y=alt.Y("low:Q", title=axes[1]), y2="high:Q"),
        points.mark_line(color=PALETTE[0], strokeWidth=1).encode(y=up),
        points.mark_circle(color=PALETTE[0], size=55, opacity=1).encode(y=up, tooltip=tips),
    ]
    return finish(layers, title, note)
