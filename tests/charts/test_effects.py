from types import SimpleNamespace

import numpy as np
import pytest

from foldwise.charts.effects import Curves, curve_chart


def shades(grid, shares):
    axis = SimpleNamespace(name="x", kind="number", points=tuple(grid), grid=np.array(grid, float))
    curves = Curves([axis], np.zeros((len(grid), 1)), np.array(shares), np.zeros(len(grid), bool), ["y"])
    spec = curve_chart(curves, "y", "title").to_dict(validate=False)
    strip = spec["layer"][-1]["data"]
    return [row["shade"] for row in strip.get("values") or spec["datasets"][strip["name"]]]


def test_the_strip_shows_a_long_tail_and_leaves_an_empty_stretch_blank():
    found = shades([0, 1, 10, 1e3, 1e5, 2e5], [0.2] * 5 + [0])
    assert found == sorted(found, reverse=True) and found[0] > 0.95
    assert found[-2] > 0.25 and found[-1] == 0


def test_evenly_spread_rows_give_an_even_strip():
    found = shades([0, 1, 2], [0.25, 0.5, 0.25])
    assert found == pytest.approx([found[0]] * 3)
