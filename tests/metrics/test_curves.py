import json

import numpy as np
import pytest
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression

from foldwise.charts.files import save_charts
from foldwise.charts.lines import thin
from foldwise.errors import FoldwiseError
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.cost_curve import CostCurves
from foldwise.metrics.costs import Costs
from foldwise.metrics.curves import PrecisionRecall, Roc
from foldwise.metrics.inner import probabilities
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.metrics.reliability import Reliability
from foldwise.metrics.subgroups import Levels, Subgroups
from foldwise.stats.units import Units


def sample(rows=300, sharpen=1.0, shift=0.0, digits=1, weighted=True):
    random = np.random.default_rng(0)
    odds = random.normal(-0.5, 1.5, rows).round(digits)
    y, weights = odds > random.logistic(size=rows), random.uniform(0.5, 2, rows)
    return Predictions(
        y, probabilities((sharpen * odds + shift)[:, None]), None, weights if weighted else None
    )


def rule(false_positives, false_negatives):
    """Fixed decisions on ten negatives and ten positives."""
    called = np.concatenate([np.arange(10) < false_positives, np.arange(10) >= false_negatives])
    return Predictions(np.arange(20) >= 10, np.eye(2)[called.astype(int)])


def test_curves_and_confusion_agree_with_scikit_learn():
    ours = sample()
    given = {"y_true": ours.y, "y_score": ours.values[:, 1], "sample_weight": ours.weights}
    roc = Roc.of({"model": ours}).table.drop(columns="curve").to_numpy().T
    assert roc[[1, 2, 0]] == pytest.approx(np.array(peer.roc_curve(**given, drop_intermediate=False)))
    precision, recall, _ = peer.precision_recall_curve(**given)
    curve = PrecisionRecall.of({"model": ours}).curves["model"]
    assert (curve.x[1:], curve.y[1:]) == (pytest.approx(recall[-2::-1]), pytest.approx(precision[-2::-1]))
    assert curve.chosen == pytest.approx((MEASURES["recall"].score(ours), MEASURES["precision"].score(ours)))
    expected = peer.confusion_matrix(ours.y, ours.decided, sample_weight=ours.weights)
    assert Confusion.of(ours, ["no", "yes"]).table.to_numpy() == pytest.approx(expected)


def test_many_classes_get_a_curve_each_and_no_cost_curve():
    ours = Predictions([0, 1, 2, 2], np.eye(3)[[0, 1, 2, 1]])
    assert Roc.of({"model": ours}, "abc").to_dict()["areas"] == pytest.approx({"a": 1, "b": 5 / 6, "c": 0.75})
    with pytest.raises(FoldwiseError, match="two classes"):
        CostCurves.of({"model": ours})


def test_the_envelope_is_the_lowest_of_all_thresholds_lines():
    ours, x = sample(), np.linspace(0, 1, 501)
    false_rate, true_rate, _ = peer.roc_curve(ours.y, ours.values[:, 1], sample_weight=ours.weights)
    lowest = (np.outer(1 - true_rate, x) + np.outer(false_rate, 1 - x)).min(axis=0)
    assert np.interp(x, *CostCurves.of({"model": ours}).envelopes["model"]) == pytest.approx(lowest)


def test_a_useless_scorer_has_area_one_quarter_and_never_wins():
    curves = CostCurves.of({"coin": rule(5, 5), "flat": rule(0, 10)})
    assert curves.areas == pytest.approx({"coin": 0.25, "flat": 0.25})
    assert [each.winners for each in curves.ranges] == [()]


def test_each_model_wins_over_the_costs_worked_by_hand():
    # Lines 0.1 + 0.3 x and 0.4 - 0.3 x cross at 1/2, and meet the lines x and 1 - x at 1/7 and 6/7.
    curves = CostCurves.of({"strict": rule(1, 4), "lax": rule(4, 1)}, Costs(fp=1, fn=3))
    assert [each.winners for each in curves.ranges] == [(), ("strict",), ("lax",), ()]
    assert [each.end for each in curves.ranges] == pytest.approx([1 / 7, 1 / 2, 6 / 7, 1])
    assert [each.ratio_end for each in curves.ranges] == pytest.approx([1 / 6, 1, 6, np.inf])
    assert curves.chosen["strict"] == pytest.approx((0.75, 0.325))


def test_reliability_finds_the_planted_distortion():
    units = Units.of(20_000)
    honest, sure, high = (
        Reliability.of(sample(20_000, *how, digits=9), units) for how in [(1, 0), (2, 0), (1, 0.7)]
    )
    assert honest.slope.low < 1 < honest.slope.high
    assert honest.in_the_large.low < 0 < honest.in_the_large.high
    assert honest.error < 2 * honest.error_by_chance < sure.error
    assert sure.slope.low < 0.5 < sure.slope.high
    assert high.intercept.low < -0.7 < high.intercept.high
    assert high.in_the_large.high < 0


def test_reliability_agrees_with_scikit_learn():
    from sklearn.calibration import calibration_curve

    ours = sample(digits=9, weighted=False)
    found = Reliability.of(ours, Units.of(300))
    observed, predicted = calibration_curve(ours.y, ours.values[:, 1], n_bins=10, strategy="quantile")
    assert (
        pytest.approx(np.array([observed, predicted])) == found.table[["observed", "predicted"]].to_numpy().T
    )
    assert found.error == pytest.approx(np.abs(observed - predicted).mean())
    odds = np.log(ours.values[:, 1:] / ours.values[:, :1])
    assert found.slope.value == pytest.approx(
        LogisticRegression(tol=1e-10).fit(odds, ours.y, np.full(len(odds), 1e12)).coef_.item()  # no penalty
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("odds", [[-2, -1, 1, 2], [1, 1, 1, 1], [-90, -90, 90, 90]])
def test_separable_or_flat_scores_have_no_slope(odds):
    ours = Predictions([0, 0, 1, 1], probabilities(np.array(odds, float)[:, None]))
    assert Reliability.of(ours, Units.of(4)).to_dict()["slope"]["value"] is None


def test_levels_count_every_row():
    labels = Levels.of_labels([None, *"aab", *map(str, range(30))])
    assert labels.names[-2:] == ("(13 rarer levels)", "(missing)")
    assert labels.names[labels.index[1]] == "a"
    numbers = Levels.of_numbers(np.append(np.arange(100.0), np.nan))
    assert numbers.names == ("0 to 24", "25 to 49", "50 to 74", "75 to 99", "(missing)")
    assert np.bincount(numbers.index).tolist() == [25, 25, 25, 25, 1]
    assert Levels.of_numbers(np.append(np.zeros(200), np.arange(1.0, 31))).names == ("0", "1 to 30")


def test_thinning_keeps_the_ends_and_a_corner():
    x, y = np.append(np.zeros(5000), 1.0), np.append(np.linspace(0, 1, 5000), 1.0)
    kept = thin(x, y)
    assert len(kept) <= 300
    assert {0, 4999, 5000} <= set(kept.tolist())


def test_every_result_has_a_table_strict_json_a_short_repr_and_a_small_chart(tmp_path):
    ours, units = sample(20_000, digits=9), Units.of(20_000)
    levels = Levels.of_labels(["</script>", "b"] * 10_000)
    results = [kind.of({"model": ours}) for kind in (Roc, PrecisionRecall, CostCurves)]
    results += [Confusion.of(ours, "ny"), Reliability.of(ours, units)]
    results += [Subgroups.of(MEASURES["auc"], ours, ours, units, "site", levels)]
    for result in results:
        assert len(result.table)
        assert len(repr(result)) < 80
        assert len(json.dumps(result.to_dict(), allow_nan=False)) < 60_000
        assert len(json.dumps(result.plot().to_dict(), allow_nan=False)) < 30_000
    (path,) = save_charts({"roc": results[0].plot()}, tmp_path / "plots")
    assert path.read_bytes().startswith(b"\x89PNG")
