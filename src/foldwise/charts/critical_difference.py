"""The critical-difference diagram: mean ranks on a line, with bars over those that cannot be told apart."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.charts.style import GREY, PALETTE, chart_of, finish, shortened

if TYPE_CHECKING:
    import altair as alt

# In pixels.
_MARGIN, _BAR_STEP, _NAME_STEP = 12, 8, 19


def critical_difference_chart(
    ranks: Mapping[str, float],
    spans: Sequence[tuple[float, float]],
    difference: float | None,
    title: str,
    note: str,
) -> "alt.LayerChart":
    """`spans` are the ranges of mean rank to cover with a bar. The better half is named on the left."""
    import altair as alt

    names, count = sorted(ranks, key=ranks.__getitem__), len(ranks)
    width, half = int(np.clip(45 * count, 340, 640)), (count + 1) // 2
    axis = 50 if difference else 26
    levels = _levels(spans, gap=14 * (count - 1) / width)
    top = axis + 22 + _BAR_STEP * (max(levels, default=0) + 1)

    def across(rank: float) -> float:
        return _MARGIN + (rank - 1) / (count - 1) * (width - 2 * _MARGIN)

    def rules(lines: Sequence[tuple[float, ...]], **style: Any) -> "alt.Chart":
        columns = {field: [line[at] for line in lines] for at, field in enumerate(("x", "y", "x2", "y2"))}
        marks = chart_of(columns).mark_rule(**style)
        return marks.encode(alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None), x2="x2:Q", y2="y2:Q")

    def words(items: Sequence[tuple[float, float, str]], **style: Any) -> "alt.Chart":
        columns = {field: [item[at] for item in items] for at, field in enumerate(("x", "y", "text"))}
        marks = chart_of(columns).mark_text(baseline="middle", **style)
        return marks.encode(alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None), text="text:N")

    ticks = range(1, count + 1, math.ceil(count / 25))
    frame = [(across(1), axis, across(count), axis), *((across(t), axis - 5, across(t), axis) for t in ticks)]
    numbers = [(across(tick), axis - 13, str(tick)) for tick in ticks]
    if difference:
        end = across(min(1 + difference, count))
        frame += [(across(1), 20, end, 20), (across(1), 17, across(1), 23)]
        frame += [(end, 17, end, 23)] * (1 + difference <= count)
        beyond = ", longer than the scale" if 1 + difference > count else ""
        numbers.append(((across(1) + end) / 2, 10, f"CD = {difference:.2f}{beyond}"))

    leaders, labels = [], []
    for side, edge, align in (names[:half], 0, "right"), (names[: half - 1 : -1], width, "left"):
        items = []
        for place, name in enumerate(side):
            x, y = across(ranks[name]), top + place * _NAME_STEP
            leaders += [(x, axis, x, y), (x, y, edge, y)]
            parts = shortened(name), f"({ranks[name]:.2f})"
            items.append((edge, y, " ".join(parts[::-1] if edge else parts)))
        labels.append(words(items, align=align, dx=5 if edge else -5, fontSize=12))
    heights = [axis + 11 + level * _BAR_STEP for level in levels]
    bars = [(across(a) - 3, y, across(b) + 3, y) for (a, b), y in zip(spans, heights, strict=True)]
    layers = [rules(leaders, color=GREY), rules(frame, color="black"), words(numbers, fontSize=11), *labels]
    layers.append(rules(bars, color=PALETTE[0], strokeWidth=4, strokeCap="round"))
    chart = finish(layers, title, note, width, top + (half - 1) * _NAME_STEP + 8)
    return chart.properties(view=alt.ViewBackground(stroke=None))


def _levels(spans: Sequence[tuple[float, float]], gap: float) -> list[int]:
    """The highest line that each bar can take without touching an earlier one."""
    ends: list[float] = []
    levels = []
    for start, end in spans:
        level = next((at for at, taken in enumerate(ends) if taken + gap < start), len(ends))
        ends[level : level + 1] = [end]
        levels.append(level)
    return levels
