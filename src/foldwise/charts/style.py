"""The look that all charts share, set on each chart so that Altair's global theme is left alone."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from foldwise.plain import records

if TYPE_CHECKING:
    import altair as alt

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ([1, 0], [6, 3], [2, 2])
GREY = "#767676"
WIDTH, HEIGHT = 380, 320

Columns = Mapping[str, Any]


def shortened(name: str, most: int = 44) -> str:
    """Long names tend to differ at either end, so the middle goes."""
    name, kept = " ".join(name.split()), most // 2
    return name if len(name) <= most else f"{name[:kept]}…{name[1 - kept :]}"


def chart_of(columns: Columns) -> "alt.Chart":
    """A chart that carries its own data."""
    import altair as alt

    # Altair copies a list of rows at every step, and leaves a tuple alone.
    return alt.Chart({"values": tuple(records(columns))})


def series(names: Sequence[str]) -> dict[str, Any]:
    """Encodings for the field `name`. When the colours run out they repeat with another dash."""
    import altair as alt

    places = range(len(names))
    colours = [PALETTE[place % len(PALETTE)] for place in places]
    legend = alt.Legend(title=None, labelLimit=260, symbolType="stroke", symbolStrokeWidth=3)
    encodings: dict[str, Any] = {
        "color": alt.Color("name:N", legend=legend).scale(domain=names, range=colours)
    }
    if len(names) > len(PALETTE):
        dashes = [DASHES[place // len(PALETTE) % len(DASHES)] for place in places]
        encodings["strokeDash"] = alt.StrokeDash("name:N", legend=legend).scale(domain=names, range=dashes)
    return encodings


def finish(
    layers: Sequence["alt.Chart"], title: str, note: str = "", width: int = WIDTH, height: int = HEIGHT
) -> "alt.LayerChart":
    """Stack the layers under a title. No top-level configuration is set, so the result can be composed."""
    import textwrap

    import altair as alt

    lines = textwrap.wrap(note, 78, break_on_hyphens=False)
    heading = alt.Title(title, subtitle=lines, anchor="start", subtitleColor="#555555")
    return alt.LayerChart(layer=list(layers), title=heading, width=width, height=height)
