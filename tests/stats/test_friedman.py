"""The tests of many learners over many data sets. Demsar's table is in tests/workflows/test_compare.py."""

import itertools

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from foldwise.stats.bonferroni_dunn import bonferroni_dunn, bonferroni_dunn_difference
from foldwise.stats.friedman import friedman, friedman_by_permutation, rank_rows
from foldwise.stats.holm import holm
from foldwise.stats.iman_davenport import iman_davenport
from foldwise.stats.nemenyi import nemenyi, nemenyi_difference, rank_error


@pytest.mark.parametrize("seed", range(5))
def test_scipy_agrees_with_ties(seed):
    scores = np.random.default_rng(seed).integers(4, size=(12, 3 + seed)).astype(float)
    ours, theirs = friedman(rank_rows(scores)), stats.friedmanchisquare(*scores.T)
    assert (ours.statistic, ours.p_value) == pytest.approx(tuple(theirs))
    assert 0 <= ours.effect.low <= ours.effect.high <= 1


def test_iman_davenport_is_the_analysis_of_variance_of_the_ranks():
    import pandas as pd
    from statsmodels.stats.anova import AnovaRM

    ranks = rank_rows(np.random.default_rng(0).integers(5, size=(9, 4)) + np.arange(4) // 2)
    long = pd.DataFrame(ranks).reset_index().melt("index", var_name="learner")
    theirs, ours = (
        AnovaRM(long, "value", "index", ["learner"]).fit().anova_table.iloc[0],
        iman_davenport(ranks),
    )
    assert (ours.statistic, *ours.df, ours.p_value) == pytest.approx(tuple(theirs))


def test_the_exact_test_lists_every_shuffle():
    ranks = rank_rows(np.array([[3.0, 2, 1], [3, 1, 2], [2, 2, 1], [3, 2, 1]]))
    shuffles = np.array(list(itertools.product(*map(itertools.permutations, ranks))))
    expected = np.mean(shuffles.sum(axis=1).var(axis=1) >= ranks.sum(axis=0).var() - 1e-9)
    assert friedman_by_permutation(ranks).p_value == pytest.approx(expected)


def test_full_agreement_has_the_chance_of_itself():
    ranks = np.tile([1.0, 2, 3], (3, 1))
    assert iman_davenport(ranks).p_value == pytest.approx(1 / 36) == friedman_by_permutation(ranks).p_value
    assert iman_davenport(np.full((12, 3), 2.0)).p_value == 1


@pytest.mark.parametrize(
    ("learners", "all_pairs", "against_one"), [(2, 1.960, 1.960), (4, 2.569, 2.394), (10, 3.164, 2.773)]
)
def test_critical_values_are_those_of_demsars_table_5(learners, all_pairs, against_one):
    error = rank_error(learners, 14)
    assert nemenyi_difference(learners, 14) / error == pytest.approx(all_pairs, abs=6e-4)
    assert bonferroni_dunn_difference(learners, 14) / error == pytest.approx(against_one, abs=6e-4)


@pytest.mark.parametrize(
    ("test", "difference"), [(nemenyi, nemenyi_difference), (bonferroni_dunn, bonferroni_dunn_difference)]
)
def test_the_critical_difference_is_where_p_reaches_alpha(test, difference):
    found = test(difference(5, 20, 0.1), 5, 20, 0.1)
    assert found.p_value == pytest.approx(0.1) and found.effect.low == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_holm_agrees_with_statsmodels(seed):
    p_values = (np.random.default_rng(seed).random(1 + 3 * seed) ** 3).round(2)
    assert holm(p_values.tolist()) == pytest.approx(multipletests(p_values, method="holm")[1])
