"""A chart as the page stores it: without its heading, which is set as text, and with its data in columns."""

import math
from typing import Any

from foldwise.report.parts import Figure

# Numbers keep this many digits of their column's range, which is finer than a screen can show.
_DIGITS = 4


def packed(figure: Figure) -> tuple[str, str, dict[str, Any]]:
    """Its title, its note, and what `page.js` draws."""
    spec = figure.chart.to_dict(validate=False)
    heading, datasets = spec.pop("title", {}), spec.pop("datasets", {})
    for unused in ("$schema", "config"):
        spec.pop(unused, None)
    data = {
        name: {field: _column([row[field] for row in rows]) for field in (rows[0] if rows else ())}
        for name, rows in datasets.items()
    }
    drawn = {"spec": spec, "data": data, "least": figure.least, "follows": figure.follows}
    return figure.title or heading.get("text", ""), " ".join(heading.get("subtitle", ())), drawn


def _column(values: list[Any]) -> Any:
    if not isinstance(values[0], str):
        return _rounded(values)
    words: dict[str, int] = {}
    places = [words.setdefault(value, len(words)) for value in values]
    return {"words": list(words), "places": places}


def _rounded(values: list[Any]) -> list[Any]:
    numbers = [value for value in values if isinstance(value, float)]
    reach = max(numbers, default=0) - min(numbers, default=0)
    if not 0 < reach < math.inf:
        return values
    decimals = _DIGITS - math.floor(math.log10(reach))
    # A number far smaller than the range keeps some digits of its own, as a log scale needs.
    return [
        (round(value, decimals) if abs(value) > reach / 100 else float(f"{value:.3g}"))
        if isinstance(value, float)
        else value
        for value in values
    ]
