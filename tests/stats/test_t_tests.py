"""The tests of two learners on the splits of one data set."""

import math

import numpy as np
import pytest
from scipy import stats

from foldwise.stats.bayesian_t import bayesian_t
from foldwise.stats.corrected_t import corrected_t
from foldwise.stats.five_by_two import five_by_two_f, five_by_two_t
from foldwise.stats.paired_t import paired_t


@pytest.mark.parametrize("seed", range(5))
def test_the_paired_t_agrees_with_scipy(seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 3 + 4 * seed))
    ours, theirs = paired_t(first - second, alpha=0.1), stats.ttest_rel(first, second)
    assert (ours.statistic, ours.p_value, *ours.df) == pytest.approx((*theirs, theirs.df))
    assert (ours.effect.low, ours.effect.high) == pytest.approx(theirs.confidence_interval(0.9))
    assert ours.critical_value == pytest.approx(stats.t.isf(0.05, theirs.df))


def test_the_corrected_t_by_hand():
    # Mean 0.03 and variance 0.00025, over five folds that each score a quarter as many rows as they train on.
    found = corrected_t(np.array([0.01, 0.02, 0.03, 0.04, 0.05]), test_share=0.2)
    error = math.sqrt((1 / 5 + 1 / 4) * 0.00025)
    assert found.statistic == pytest.approx(0.03 / error) == pytest.approx(2.828427)
    assert found.p_value == pytest.approx(2 * stats.t.sf(2.828427, 4), rel=1e-5)
    assert found.critical_value == pytest.approx(2.776, abs=1e-3)
    assert found.effect.low == pytest.approx(0.03 - 2.776445 * error, abs=1e-7)
    assert found.size.value == pytest.approx(0.03 / math.sqrt(0.00025))


def test_repeating_the_folds_cannot_buy_significance():
    gaps = np.random.default_rng(0).normal(0.3, 1, 10)
    assert paired_t(np.tile(gaps, 100)).significant and not corrected_t(np.tile(gaps, 100), 0.1).significant


def test_five_by_two_by_hand():
    # Each repeat's two differences lie 0.02 apart, so its s^2 is 2 * 0.01^2.
    gaps = np.array([0.04, 0.02, 0.03, 0.05, 0.01, 0.03, 0.02, 0.04, 0.06, 0.04])
    squares = 16 + 4 + 9 + 25 + 1 + 9 + 4 + 16 + 36 + 16
    t, f = five_by_two_t(gaps), five_by_two_f(gaps)
    assert t.statistic == pytest.approx(0.04 / math.sqrt(0.0002))
    assert (t.p_value, t.critical_value) == pytest.approx((2 * stats.t.sf(t.statistic, 5), 2.5706), rel=1e-4)
    assert f.statistic == pytest.approx(squares * 1e-4 / (2 * 5 * 0.0002))
    assert (f.p_value, f.critical_value) == pytest.approx((stats.f.sf(f.statistic, 10, 5), 4.735), rel=1e-4)


def test_learners_that_always_tie_are_not_told_apart():
    for found in paired_t(np.zeros(10)), corrected_t(np.zeros(10), 0.1), five_by_two_f(np.zeros(10)):
        assert (found.statistic, found.p_value) == (0, 1)
    assert bayesian_t(np.zeros(10), 0.1, rope=0.01).equivalent == 1


def test_the_bayesian_t_is_student_on_the_corrected_scale():
    gaps = np.random.default_rng(1).normal(0.01, 0.02, 30)
    posterior = stats.t(29, gaps.mean(), math.sqrt((1 / 30 + 1 / 9) * gaps.var(ddof=1)))
    found = bayesian_t(gaps, 0.1, rope=0.01)
    assert (found.better, found.worse) == pytest.approx((posterior.sf(0.01), posterior.cdf(-0.01)))
    assert found.equivalent == pytest.approx(posterior.cdf(0.01) - posterior.cdf(-0.01))
    assert 2 * bayesian_t(gaps, 0.1, rope=0).worse == pytest.approx(corrected_t(gaps, 0.1).p_value)
