"""The tests of two learners over many data sets."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.descriptivestats import sign_test as their_sign_test

from foldwise.stats.bayesian_signed_rank import bayesian_signed_rank
from foldwise.stats.sign import sign_test
from foldwise.stats.wilcoxon import rank_sums, wilcoxon

# C4.5+m less C4.5, in thousandths of AUC, from Table 6 of Demsar (2006), JMLR 7.
DEMSAR = np.array([5.0, -8, 17, 33, 6, -5, 7, 0, 63, 0, 22, 47, 9, 21])


def test_demsars_rank_sums():
    assert rank_sums(DEMSAR) == (93, 12)
    found = wilcoxon(DEMSAR)
    assert found.statistic == 12 and found.significant
    assert found.size.value == pytest.approx((93 - 12) / 105)


@pytest.mark.parametrize(("count", "critical"), [(6, 0), (8, 3), (10, 8), (14, 21), (20, 52), (25, 89)])
def test_critical_values_are_those_of_the_tables(count, critical):
    assert wilcoxon(np.arange(1.0, count + 1)).critical_value == critical


@pytest.mark.parametrize("count", [2, 5, 13, 40])
def test_scipy_agrees_without_ties(count):
    gaps = np.random.default_rng(count).normal(0.4, 1, count)
    ours, theirs = wilcoxon(gaps), stats.wilcoxon(gaps, method="exact")
    assert (ours.statistic, ours.p_value) == pytest.approx(tuple(theirs))


def test_scipy_agrees_with_ties_and_zeros():
    gaps = np.array([1.0, 1, -1, 0, 0, 2, 3, 3, -2, 5])
    every_sign = stats.PermutationMethod(n_resamples=np.inf)
    ours, theirs = wilcoxon(gaps), stats.wilcoxon(gaps, zero_method="zsplit", method=every_sign)
    assert (ours.statistic, ours.p_value) == pytest.approx(tuple(theirs))


def test_scipy_agrees_past_the_exact_range():
    gaps = np.random.default_rng(0).normal(0.1, 1, 300).round(1)
    ours, theirs = wilcoxon(gaps), stats.wilcoxon(gaps, zero_method="pratt", method="asymptotic")
    assert ours.p_value == pytest.approx(theirs.pvalue) and not ours.test.startswith("exact")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_the_p_value_is_the_share_of_signs_as_extreme(gaps):
    gaps = np.array(gaps, float)
    signed = stats.rankdata(abs(gaps)) * np.sign(gaps)
    flipped = np.array(list(itertools.product((1, -1), repeat=len(gaps)))) @ signed
    found = wilcoxon(gaps)
    assert found.p_value == pytest.approx(np.mean(abs(flipped) >= abs(signed.sum())))
    assert found.significant == (found.statistic <= found.critical_value)
    assert found.p_value >= found.least_p and wilcoxon(-gaps).effect.value == -found.effect.value


def test_the_interval_holds_the_shifts_that_are_not_rejected():
    gaps = np.random.default_rng(3).normal(1, 1, 12)
    effect = wilcoxon(gaps).effect
    shifts = effect.low - 1e-9, effect.low + 1e-9, effect.high - 1e-9, effect.high + 1e-9
    assert [stats.wilcoxon(gaps - shift).pvalue <= 0.05 for shift in shifts] == [True, False, False, True]


def test_the_sign_test_agrees_with_statsmodels():
    found = sign_test(DEMSAR)
    assert found.statistic == 10 and found.p_value == pytest.approx(their_sign_test(DEMSAR)[1])
    # Of 12 data sets, 10 wins give 2 * 79 / 4096 and 9 give 2 * 299 / 4096.
    assert found.critical_value == 10 and found.p_value == pytest.approx(158 / 4096)
    assert sign_test(np.zeros(4)).p_value == 1


def test_the_bayesian_signed_rank_on_one_data_set_has_a_closed_form():
    # The prior's tie has weight w ~ Beta(1/2, 1). Its own average holds w^2, which leads once w^2 > 1/2.
    found = bayesian_signed_rank(np.array([1.0]), rope=0.1)
    assert found.better == pytest.approx(0.5**0.25, abs=0.01) and found.worse == 0


def test_the_bayesian_signed_rank_follows_the_region():
    narrow, wide = bayesian_signed_rank(DEMSAR, rope=1), bayesian_signed_rank(DEMSAR, rope=50)
    assert narrow.better > 0.99 and wide.equivalent > 0.99
    assert bayesian_signed_rank(-DEMSAR, rope=1).worse == narrow.better
    assert narrow.better + narrow.equivalent + narrow.worse == pytest.approx(1)


@pytest.mark.parametrize(("wins", "losses"), [(0, 7), (7, 0), (1, 0), (6, 6), (5, 12), (130, 70)])
def test_the_sign_tests_p_value_and_interval_are_scipys(wins, losses):
    found, expected = sign_test(np.repeat([1.0, -1.0], [wins, losses])), stats.binomtest(wins, wins + losses)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.effect.low, found.effect.high) == pytest.approx(2 * np.array(expected.proportion_ci()) - 1)
