import numpy as np
import pytest

from foldwise.data.column import Column
from foldwise.evaluation.residuals import Residuals, Scatter
from foldwise.evaluation.weak_spots import WeakSpots
from foldwise.metrics.predictions import Predictions
from foldwise.stats.units import Units


def test_the_worst_level_is_found_with_its_own_error():
    level = np.repeat([0.0, 1, 2], [100, 30, 19])
    held = Predictions(np.where(level == 0, 1.0, 3 * level), np.zeros(149))
    spots = WeakSpots.of(held, Units.of(149), [(Column("x", "category", ("a", "b", "small")), level)])
    assert (spots.names, spots.rows, spots.errors[0].value) == (("x is b",), (30,), 3)
    assert spots.overall == pytest.approx((100 + 90 + 114) / 149)


@pytest.mark.parametrize("size", [1, 10])
def test_luck_is_seldom_starred_even_if_rows_come_in_groups(size):
    rng, starred = np.random.default_rng(0), 0
    for _ in range(100):
        y, *cells = np.repeat(rng.normal(size=(6, 600 // size)), size, axis=1)
        units = Units.of(600, groups=np.arange(600) // size)
        columns = [(Column(str(at), "number"), each) for at, each in enumerate(cells)]
        starred += any(WeakSpots.of(Predictions(y, np.zeros(600)), units, columns).clear)
    assert starred <= 8


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 1e12])
def test_bins_count_every_row_as_numpy_does(scale):
    y, said = scale * np.random.default_rng(0).standard_cauchy((2, 500)) + 7 * scale
    found = Residuals.of(held := Predictions(y, said))
    edges = [-np.inf, *found.edges[1:-1], np.inf]
    assert found.counts.tolist() == np.histogram(y - said, edges)[0].tolist()
    assert Scatter.of(held).counts.sum() == 500
