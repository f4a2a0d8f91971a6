import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

import foldwise as fw
from foldwise.stats.friedman import friedman
from foldwise.stats.iman_davenport import iman_davenport

# Table 6 of Demsar (2006), JMLR 7.
DEMSAR = """dataset,C4.5,C4.5+m,C4.5+cf,C4.5+m+cf
adult (sample),0.763,0.768,0.771,0.798
breast cancer,0.599,0.591,0.590,0.569
breast cancer wisconsin,0.954,0.971,0.968,0.967
cmc,0.628,0.661,0.654,0.657
ionosphere,0.882,0.888,0.886,0.898
iris,0.936,0.931,0.916,0.931
liver disorders,0.661,0.668,0.609,0.685
lung cancer,0.583,0.583,0.563,0.625
lymphography,0.775,0.838,0.866,0.875
mushroom,1.000,1.000,1.000,1.000
primary tumor,0.940,0.962,0.965,0.962
rheum,0.619,0.666,0.614,0.669
voting,0.972,0.981,0.975,0.975
wine,0.957,0.978,0.946,0.970
"""
WIDE = pd.read_csv(io.StringIO(DEMSAR))
LONG = WIDE.melt("dataset", var_name="model", value_name="auc")
RANKS = [3.142857, 2.0, 2.928571, 1.928571]
UP = {"higher_is_better": True}


def folds(count=10, lead=0.02, seed=0):
    rng = np.random.default_rng(seed)
    base = rng.normal(0.8, 0.03, count)
    return pd.DataFrame({"fold": np.arange(count), "a": base + rng.normal(lead, 0.01, count), "b": base})


def test_demsars_table():
    verdict = fw.compare(WIDE, **UP)
    assert verdict.mean_ranks.tolist() == pytest.approx(RANKS, abs=1e-6)
    assert verdict.friedman.statistic == pytest.approx(10.952381, abs=1e-6)
    assert verdict.iman_davenport.statistic == pytest.approx(4.585890, abs=1e-6)
    assert friedman(verdict.ranks, correct_ties=False).statistic == pytest.approx(9.857, abs=5e-4)
    assert iman_davenport(verdict.ranks, correct_ties=False).statistic == pytest.approx(3.986667, abs=1e-6)
    assert verdict.critical_difference == pytest.approx(1.253559, abs=1e-6)
    assert len(verdict.pairs) == 6 and not verdict.pairs.different.any()
    assert "differed significantly" in str(verdict) and "does not show that they perform equally" in str(
        verdict
    )


def test_demsars_pair_and_control():
    pair = fw.compare(WIDE, learners="C4.5,C4.5+m", **UP)
    assert pair.comparisons[0].outcome.statistic == 12
    assert str(pair).startswith("C4.5+m performed significantly better than C4.5 on 14 data sets")
    control = fw.compare(WIDE, control="C4.5", **UP)
    # The paper finds a critical difference of 1.16, which only C4.5+m+cf exceeds.
    assert control.critical_difference == pytest.approx(1.168, abs=1e-3) and len(control.pairs) == 3
    assert control.pairs.query("different")["first"].tolist() == ["C4.5+m+cf"]


@pytest.mark.parametrize(
    "table",
    [
        WIDE.set_index("dataset"),
        WIDE.set_index("dataset").rename_axis(None),
        WIDE.drop(columns="dataset"),
        WIDE.drop(columns="dataset").to_numpy(),
        WIDE.rename(columns={"dataset": "Name"}).assign(Mean=0.5, rows=100, c45_std=0.01, remark="checked"),
        pd.concat([WIDE, pd.DataFrame([["Average rank", *RANKS]], columns=WIDE.columns)]),
        WIDE.set_index("dataset").map("{} ± 0.01".format),
        LONG,
        LONG.assign(task="classification")[["task", "model", "dataset", "auc"]],
        pd.concat([LONG.assign(fold=k, auc=LONG.auc + 0.1 * (k - 1)) for k in range(3)]),
        pd.concat([WIDE.assign(dataset=WIDE.dataset + f"_fold{k}") for k in range(3)]),
        pd.concat([WIDE, WIDE]),
    ],
)
def test_every_layout_gives_the_same_verdict_on_14_data_sets(table):
    verdict = fw.compare(table, **UP)
    assert verdict.mean_ranks.tolist() == pytest.approx(RANKS, abs=1e-6)
    assert verdict.friedman.statistic == pytest.approx(10.952381, abs=1e-6)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 1000))
def test_order_and_direction_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(6, size=(11, 3)) / 10 + [0, 0.1, 0.3], columns=list("abc")).round(1)
    first = fw.compare(table, **UP)
    second = fw.compare(-table.sample(frac=1, random_state=seed)[list("cab")], higher_is_better=False)
    assert second.mean_ranks[list("abc")].tolist() == pytest.approx(first.mean_ranks.tolist())
    assert sorted(second.pairs.p_wilcoxon) == pytest.approx(sorted(first.pairs.p_wilcoxon))


def test_folds_of_one_data_set_get_the_corrected_t():
    table = folds()
    gaps = table.a - table.b
    verdict = fw.compare(table, **UP)
    (pair,) = verdict.comparisons
    assert pair.outcome.statistic == pytest.approx(gaps.mean() / np.sqrt((1 / 10 + 1 / 9) * gaps.var()))
    assert pair.outcomes["paired-t"].p_value == pytest.approx(stats.ttest_rel(table.a, table.b).pvalue)
    for same in (
        fw.compare(table.drop(columns="fold"), test_share=0.1, **UP),
        fw.compare(table.assign(fold=[f"Fold {k}" for k in range(10)]).rename(columns={"fold": "x"}), **UP),
        fw.compare(table.melt("fold", var_name="learner").sample(frac=1, random_state=0), **UP),
    ):
        assert same.comparisons[0].p_value == pytest.approx(pair.p_value)


def test_many_repeats_are_held_to_half_the_level_unless_the_test_is_named():
    table = folds(100, lead=0).assign(repeat=np.arange(100) // 10, fold=np.arange(100) % 10)
    gaps = table.a - table.b
    for t, test, different in (2.1, None, False), (2.4, None, True), (2.1, "corrected-t", True):
        lead = t * np.sqrt((1 / 100 + 1 / 9) * gaps.var()) - gaps.mean()
        verdict = fw.compare(table.assign(a=table.a + lead), test=test, **UP)
        assert verdict.comparisons[0].different == different
        assert verdict.comparisons[0].p_value == pytest.approx(2 * stats.t.sf(t, 99))


def test_five_by_two_pairs_the_folds_of_a_repeat_in_any_order():
    table = folds().assign(repeat=np.arange(10) // 2, fold=np.arange(10) % 2)
    gaps = (table.a - table.b).to_numpy()
    expected = gaps[0] / np.sqrt(np.mean((gaps[::2] - gaps[1::2]) ** 2 / 2))
    for ordered in table, table.sort_values(["fold", "repeat"]):
        assert fw.compare(ordered, test="5x2cv", **UP).comparisons[0].outcome.statistic == pytest.approx(
            expected
        )


def test_equivalence_needs_its_own_evidence():
    assert "equivalent" not in str(fw.compare(folds(lead=0), **UP))
    assert "practically equivalent" in str(fw.compare(folds(lead=0), rope=0.02, **UP))
    assert "undecided" in str(fw.compare(folds(lead=0), rope=0.002, **UP))
    assert "practically equivalent" in str(fw.compare(WIDE, learners="C4.5+m,C4.5+m+cf", rope=0.05, **UP))


def test_a_learner_may_have_the_same_whole_score_everywhere():
    assert fw.compare(WIDE.assign(oracle=1, never=0), **UP).mean_ranks["never"] == 6


def test_too_few_data_sets_is_said_outright():
    table = pd.DataFrame({"a": [3.1, 3.2, 3.3, 3.4, 3.5], "b": 2.0, "c": 1.0})
    assert "too few data sets" in str(fw.compare(table[["a", "b"]], **UP))
    assert "0.0625" in str(fw.compare(table[["a", "b"]], **UP))
    assert "too few data sets" in str(fw.compare(table[:2], **UP))
    assert "too few" not in str(fw.compare(table, **UP))


def test_a_gap_is_never_settled_in_silence():
    table = WIDE.copy()
    table.loc[0, "C4.5+m+cf"] = np.nan
    with pytest.raises(fw.FoldwiseError, match=r"lacks a score for 'C4\.5\+m\+cf' on 'adult"):
        fw.compare(table, **UP)
    worst = fw.compare(table, missing="worst", **UP)
    assert worst.ranks[0].tolist() == [3, 2, 1, 4] and "ranks last" in " ".join(worst.notes)
    assert len(fw.compare(table, missing="drop", **UP).ranks) == 13
    json.dumps(worst.to_dict(), allow_nan=False)


def test_errors_in_unlike_units_are_compared_as_shares():
    table = pd.DataFrame(
        {"dataset": list("pqr"), "metric": "rmse", "a": [1.0, 100, 1e4], "b": [3.0, 300, 3e4]}
    )
    assert fw.compare(table, higher_is_better=False).comparisons[0].outcome.effect.value == 1


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WIDE, {}, "does not say which way is better"),
        (WIDE, UP | {"control": "C45"}, "Did you mean 'C4.5'"),
        (WIDE, UP | {"test": "corrected-t"}, "does not suit"),
        (WIDE, UP | {"alpha": 5}, "--alpha"),
        (WIDE, UP | {"group": "dataset"}, "--group does not apply"),
        (WIDE[:1], UP, "one score for each learner"),
        (WIDE[:0], UP, "no rows"),
        (WIDE[["dataset", "C4.5"]], UP, "needs two learners"),
        (WIDE.assign(part=[3, 7] * 7), UP, "unlike the scores"),
        (folds(30), UP, "--test-share"),
        (folds(), UP | {"test_share": 2}, "--test-share"),
        (folds(), UP | {"test": "5x2cv"}, "five repeats of two folds"),
        (folds().melt("fold", var_name="model").rename(columns={"fold": "k"}), UP, "data sets or the folds"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(fw.FoldwiseError, match=message):
        fw.compare(table, **options)


def test_labels_on_one_test_set_get_mcnemar():
    right = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [101, 121, 59, 33], axis=0)
    y = np.resize(["cat", "dog"], len(right))
    table = {name: np.where(right[:, at], y, np.roll(y, 1)) for at, name in enumerate(["new", "old"])}
    (pair,) = fw.compare(pd.DataFrame(table).assign(y=y, id=range(314)), target="y").comparisons
    assert (pair.first, pair.p_value) == ("new", pytest.approx(4.434e-6, rel=1e-3))
    assert pair.outcomes["mcnemar-chi2"].statistic == pytest.approx(20.672, abs=5e-4)


def test_probabilities_on_one_test_set_get_delong():
    rng = np.random.default_rng(0)
    y = rng.random(150) < 0.4
    a, b = (stats.norm.cdf(y * lift + rng.normal(size=150)).round(2) for lift in (1.5, 0.8))
    # DeLong's variance from its definition, over every pair of a positive and a negative.
    wins = [(p[y, None] > p[~y]) + 0.5 * (p[y, None] == p[~y]) for p in (a, b)]
    gap = wins[0] - wins[1]
    variance = gap.mean(axis=1).var(ddof=1) / y.sum() + gap.mean(axis=0).var(ddof=1) / (~y).sum()
    found = fw.compare({"a": np.c_[1 - a, a], "b": b}, target=y).comparisons[0].outcome
    assert found.effect.value == pytest.approx(roc_auc_score(y, a) - roc_auc_score(y, b))
    assert found.statistic == pytest.approx(gap.mean() / np.sqrt(variance))
    assert found.p_value == pytest.approx(2 * stats.norm.sf(found.statistic))
    margins = fw.compare({"a": 40 * a - 7, "b": b}, target=y).comparisons[0].outcome
    assert margins.statistic == pytest.approx(found.statistic)


def test_a_perfect_order_of_four_rows_proves_nothing():
    verdict = fw.compare({"a": [0.1, 0.2, 0.8, 0.9], "b": [0.5] * 4}, target=[0, 0, 1, 1])
    assert not verdict.comparisons[0].different


def test_copies_of_a_row_count_once_when_grouped():
    rng = np.random.default_rng(1)
    y = rng.normal(size=40)
    rows = pd.DataFrame(
        {"y": y, "a": y + rng.normal(size=40), "b": y + 1.1 * rng.normal(size=40), "who": range(40)}
    )
    once = fw.compare(rows, target="y", learners="a,b", metric="mae").comparisons[0]
    assert once.p_value == pytest.approx(stats.ttest_rel(abs(rows.a - y), abs(rows.b - y)).pvalue, abs=0.03)
    grouped = fw.compare(pd.concat([rows] * 30), target="y", group="who", metric="mae").comparisons[0]
    assert grouped.p_value == pytest.approx(once.p_value, abs=1e-3)
