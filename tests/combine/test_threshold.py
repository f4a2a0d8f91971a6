from dataclasses import replace

import numpy as np
import pytest

from foldwise.combine.threshold import Rule, choose_rule
from foldwise.metrics.costs import Costs
from foldwise.metrics.custom import custom_measure
from foldwise.metrics.inner import probabilities
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES, find_measure


def honest(rows, classes=2, seed=0, shift=0.0):
    """Calibrated probabilities of unequal classes, unless shifted."""
    random = np.random.default_rng(seed)
    width = 1 if classes == 2 else classes
    scores = random.normal(size=(rows, width)) * 1.3 - 1.5 * np.arange(1, width + 1)
    y = (probabilities(scores).cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)
    return Predictions(y, probabilities(scores + shift))


def score(name, rule, predictions):
    return MEASURES[name].score(replace(predictions, decisions=rule.decide(predictions.values)))


def test_a_measure_of_probabilities_takes_the_likeliest_class():
    for classes, threshold in [(2, 0.5), (3, None)]:
        ours = honest(100, classes)
        rule = choose_rule(MEASURES["auc"], ours)
        assert rule.threshold == threshold
        assert np.array_equal(rule.decide(ours.values), Rule().decide(ours.values))


def test_calibrated_probabilities_get_the_bayes_threshold():
    ours = honest(2000)
    assert choose_rule(MEASURES["accuracy"], ours).threshold == 0.5
    assert choose_rule(MEASURES["auc"], ours, Costs(1, 4)).threshold == pytest.approx(1 / (1 + 4))
    balanced = choose_rule(MEASURES["balanced_accuracy"], ours)
    assert balanced.threshold == pytest.approx(ours.values[:, 1].mean(), abs=1e-5)
    rule = choose_rule(MEASURES["f1"], ours)
    assert rule.threshold == pytest.approx(score("f1", rule, ours) / 2, abs=0.02)


def test_the_threshold_is_on_the_positive_class_whichever_that_is():
    rule = choose_rule(MEASURES["auc"], replace(honest(500), positive=0), Costs(4, 1))
    assert rule.threshold == pytest.approx(0.8)
    assert rule.decide(np.array([[0.9, 0.1], [0.7, 0.3]])).tolist() == [0, 1]


def test_noise_in_few_labels_does_not_move_the_threshold_but_clear_evidence_does():
    moved = [
        choose_rule(MEASURES["accuracy"], honest(100, seed=seed)).threshold != 0.5 for seed in range(100)
    ]
    assert sum(moved) <= 3
    assert choose_rule(MEASURES["accuracy"], honest(3000, shift=2)).threshold == pytest.approx(0.88, abs=0.06)


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced_accuracy"])
def test_a_threshold_from_few_rows_is_near_the_best_on_new_rows(name):
    fresh = honest(50_000, seed=1)
    best = max(score(name, Rule(cut), fresh) for cut in np.linspace(0.05, 0.7, 40))
    assert score(name, choose_rule(MEASURES[name], honest(200)), fresh) > best - 0.01


@pytest.mark.parametrize(
    ("name", "gain"), [("balanced_accuracy", 0.1), ("f1", 0.02), ("mcc", 0), ("accuracy", 0)]
)
def test_class_weights_help_on_new_rows(name, gain):
    fresh = honest(50_000, 4, seed=1)
    rule = choose_rule(MEASURES[name], honest(3000, 4))
    assert score(name, rule, fresh) >= score(name, Rule(), fresh) + gain


def test_precision_or_recall_alone_leans_that_way_without_calling_every_row_or_none():
    ours = honest(2000)
    lax, even, strict = (choose_rule(MEASURES[name], ours) for name in ("recall", "f1", "precision"))
    assert (lax.goal, strict.goal) == ("f2", "f0.5")
    assert 0.05 < lax.threshold < even.threshold < strict.threshold < 0.7


def test_a_users_function_gets_a_searched_threshold():
    def cost(y, called):
        return np.mean((called > y) + 4 * (called < y))

    measure = find_measure(custom_measure(cost, higher_is_better=False), "classification", 2)
    assert choose_rule(measure, honest(20_000)).threshold == pytest.approx(0.2, abs=0.04)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "precision", "f1", "mcc"])
def test_flat_probabilities_one_class_or_one_row_still_give_a_rule(name, classes):
    ours = honest(40, classes)
    flat = replace(ours, values=np.tile(ours.values.mean(axis=0), (40, 1)))
    for odd in (flat, replace(ours, y=0 * ours.y), ours.take([0])):
        assert choose_rule(MEASURES[name], odd).decide(odd.values).shape == odd.y.shape
