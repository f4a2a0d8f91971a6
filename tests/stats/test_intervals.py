import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from foldwise.stats.intervals import Spread, skewed_t, t_quantile, wilson
from foldwise.stats.isotonic import pool_adjacent_violators
from foldwise.stats.units import Units


def spread_of_mean(values, units):
    return Spread.of((values - values.mean()) / len(values), np.full(len(values), 1 / len(values)), units)


def test_a_symmetric_sample_gets_students_interval():
    values = np.array([1.0, 2.0, 4.0, 6.0, 7.0])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert skewed_t(4, spread_of_mean(values, Units.of(5)), 0.95) == pytest.approx(tuple(expected))


def test_only_the_arm_towards_the_long_tail_is_stretched():
    values = np.array([0.0] * 18 + [3.0, 9.0])
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    low, high = skewed_t(values.mean(), spread_of_mean(values, Units.of(20)), 0.95)
    assert low == pytest.approx(plain.low)
    assert high > plain.high + 0.3


def test_copies_of_a_row_add_nothing_when_grouped():
    values = np.random.default_rng(0).exponential(size=30)
    copied = spread_of_mean(np.tile(values, 3), Units.of(90, groups=np.tile(np.arange(30), 3)))
    assert vars(copied) == pytest.approx(vars(spread_of_mean(values, Units.of(30))))


@pytest.mark.parametrize("hits", [0, 1, 17, 30])
def test_wilson_matches_scipy(hits):
    expected = stats.binomtest(hits, 30).proportion_ci(method="wilson")
    assert wilson(hits / 30, 30, t_quantile(0.95, np.inf)) == pytest.approx(tuple(expected))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 5)), min_size=1, max_size=25))
def test_pooling_matches_scipys_isotonic_regression(pairs):
    values, weights = np.array(pairs, float).T
    pools = pool_adjacent_violators(values, weights)
    means = np.bincount(pools, values * weights) / np.bincount(pools, weights)
    assert means[pools] == pytest.approx(optimize.isotonic_regression(values, weights=weights).x)
