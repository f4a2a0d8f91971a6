"""Charts as image files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.archive import replacing
from foldwise.errors import FoldwiseError

if TYPE_CHECKING:
    import altair as alt


def save_charts(charts: Mapping[str, "alt.LayerChart"], folder: Path) -> list[Path]:
    """Write each chart to `<name>.png` in the folder, replacing an earlier one. Needs no network."""
    import vl_convert

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FoldwiseError(f"could not make the folder {folder}: {error.strerror}. Name another.") from error
    paths = [folder / (re.sub(r"[^\w-]", "_", name)[:100] + ".png") for name in charts]
    for path, chart in zip(paths, charts.values(), strict=True):
        with replacing(path) as file:
            file.write(vl_convert.vegalite_to_png(chart.to_dict(validate=False), scale=2))
    return paths
