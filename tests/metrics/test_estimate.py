import json

import numpy as np
import pytest
from scipy import signal, stats

from foldwise.metrics.custom import custom_measure
from foldwise.metrics.estimate import advantage, estimate
from foldwise.metrics.inner import probabilities
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranking, average_precision, average_precision_slopes
from foldwise.metrics.registry import MEASURES
from foldwise.stats.units import Units


def draw(random, rows, scenario, task):
    """Our predictions, a worse model's, and the units. What the models miss is shared within a unit."""
    missed, units = random.normal(size=rows), Units.of(rows)
    if scenario == "groups":
        units = Units.of(rows, groups=np.arange(rows) // 10)
        missed = missed[units.index]
    elif scenario == "time":
        missed = signal.lfilter([0.19**0.5], [1, -0.9], random.normal(size=rows + 40))[40:]
        units = Units.of(rows, times=np.arange(rows))
    known, noise = random.normal(size=(2, rows))
    if task == "regression":
        y = 2 * known + missed + random.normal(size=rows) / 2
        return Predictions(y, 2 * known), Predictions(y, 2 * known + noise / 2), units
    y = 4 * known - 1 + 1.5 * missed > random.logistic(size=rows)
    ours, theirs = (probabilities(scores[:, None]) for scores in (4 * known - 1, 3 * known + noise))
    return Predictions(y, ours), Predictions(y, theirs), units


@pytest.mark.parametrize(("scenario", "rows"), [("rows", 100), ("groups", 150), ("time", 500)])
@pytest.mark.parametrize("name", ["log_loss", "auc", "average_precision", "f1", "mcc", "rmse", "r2"])
def test_intervals_cover_the_score_on_a_huge_fresh_sample(name, scenario, rows):
    random, measure = np.random.default_rng(0), MEASURES[name]
    ours, theirs, _ = draw(random, 200_000, scenario, measure.task)
    truth, gain = measure.score(ours), measure.loss(theirs) - measure.loss(ours)
    covered = []
    for _ in range(250):
        ours, theirs, units = draw(random, rows, scenario, measure.task)
        alone, paired = estimate(measure, ours, units), advantage(measure, ours, theirs, units)
        covered.append([alone.low <= truth <= alone.high, paired.low <= gain <= paired.high])
    assert np.mean(covered, axis=0).min() >= 0.89
    assert np.mean(covered) <= 0.99


def test_ignoring_the_groups_would_not_cover():
    random = np.random.default_rng(0)
    samples = (draw(random, 150, "groups", "regression")[0] for _ in range(200))
    found = [estimate(MEASURES["rmse"], ours, Units.of(150)) for ours in samples]
    assert np.mean([each.low <= 1.25**0.5 <= each.high for each in found]) < 0.7


@pytest.mark.parametrize("right", [30, 29, 15, 0])
def test_accuracy_gets_wilsons_interval(right):
    y = np.arange(30) % 2
    ours = Predictions(y, np.eye(2)[np.where(np.arange(30) < right, y, 1 - y)])
    found = estimate(MEASURES["accuracy"], ours, Units.of(30))
    expected = stats.binomtest(right, 30).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-8)


@pytest.mark.parametrize(
    "name", [name for name, each in MEASURES.items() if each.higher_is_better and name != "r2"]
)
def test_a_perfect_score_on_few_rows_is_not_certain(name):
    y = np.arange(30) % 2
    perfect = Predictions(y, np.eye(2)[y])
    by_rows = estimate(MEASURES[name], perfect, Units.of(30))
    by_groups = estimate(MEASURES[name], perfect, Units.of(30, groups=np.arange(30) // 6))
    assert by_groups.low < by_rows.low < 0.92
    assert by_rows.value == by_rows.high == pytest.approx(1)


def test_rules_that_agree_on_few_rows_are_not_certainly_equal():
    same = Predictions(np.arange(30) % 2, np.eye(2)[np.arange(30) % 2])
    gain = advantage(MEASURES["accuracy"], same, same, Units.of(30))
    assert gain.low < -0.05 < 0.05 < gain.high


def test_the_error_of_auc_is_delongs():
    random = np.random.default_rng(2)
    y = np.arange(60) < 17
    chances = np.round(probabilities((y + random.normal(size=60))[:, None]), 1)
    wins = np.sign(chances[y, 1, None] - chances[~y, 1]) / 2 + 0.5
    variance = wins.mean(axis=1).var(ddof=1) / 17 + wins.mean(axis=0).var(ddof=1) / 43
    area, spread = MEASURES["auc"].formula.spread(Predictions(y, chances), Units.of(60))
    assert (area, spread.error**2) == pytest.approx((wins.mean(), variance))


def test_the_slopes_of_average_precision_are_its_derivatives():
    random = np.random.default_rng(3)
    scores, y = random.integers(8, size=25) / 8, random.random(25) < 0.4
    ranking = Ranking.of(scores, y)
    area = average_precision(ranking)
    on_positive, on_negative = average_precision_slopes(ranking, area)
    nudged = [
        (average_precision(Ranking.of(scores, y, 1 + step)) - area) / 1e-7 for step in 1e-7 * np.eye(25)
    ]
    levels = ranking.levels()
    assert np.where(y, on_positive[levels], on_negative[levels]) == pytest.approx(nudged, abs=1e-6)


def test_a_users_function_is_bootstrapped_by_unit_and_repeats_with_its_seed():
    ours, theirs, units = draw(np.random.default_rng(4), 400, "groups", "regression")
    own = custom_measure(lambda y, guess: abs(y - guess).mean(), higher_is_better=False, name="mae")
    for find in (lambda each: estimate(each, ours, units), lambda each: advantage(each, ours, theirs, units)):
        found, known = find(own), find(MEASURES["mae"])
        assert found == find(own)
        assert found.value == pytest.approx(known.value)
        assert found.high - found.low == pytest.approx(known.high - known.low, rel=0.2)


def test_widening_stretches_both_arms_up_to_the_measures_range():
    ours, _, units = draw(np.random.default_rng(5), 100, "rows", "classification")
    plain, wide, vast = (estimate(MEASURES["auc"], ours, units, widen=by) for by in (1, 1.2, 500))
    assert wide.value - wide.low == pytest.approx(1.2 * (plain.value - plain.low))
    assert wide.high - wide.value == pytest.approx(1.2 * (plain.high - plain.value))
    assert (vast.low, vast.high) == (0, 1)


def test_what_cannot_be_known_is_null_in_json():
    one_group = estimate(MEASURES["mae"], Predictions([1, 2], [2, 4]), Units.of(2, groups=np.zeros(2)))
    assert one_group.to_dict() == {"metric": "mae", "value": 1.5, "low": 0, "high": None}
    one_class = estimate(MEASURES["auc"], Predictions([1, 1], np.eye(2)), Units.of(2))
    assert json.dumps(one_class.to_dict(), allow_nan=False).count("null") == 3
