import math

import numpy as np
import pandas as pd
import pytest

from foldwise.evaluation.assessment.noise import pure_error

pytestmark = pytest.mark.usefixtures("alone")


def holds(part, truth):
    return part.low <= truth <= part.high


def test_the_variance_of_least_squares_is_its_closed_form(assess, least_squares):
    """With p normal features and n rows it is s^2 (1/n + (1 + 1/n) p / (n - p - 2)), and the bias is zero."""
    rng, p = np.random.default_rng(0), 30
    X = rng.normal(size=(500, p))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + 2 * rng.normal(size=500))
    found = assess(table, ask="bias-variance", learners=[least_squares]).bias_variance
    parts, n = found.losses["squared"], found.rows
    truth = 4 * (1 / n + (1 + 1 / n) * p / (n - p - 2))
    assert n == 200
    assert holds(parts["variance"], truth) and parts["variance"].value == pytest.approx(truth, rel=0.2)
    assert holds(parts["bias + noise"], 4) and holds(parts["noise"], 4) and holds(parts["bias"], 0)
    assert parts["total"].value == pytest.approx(parts["variance"].value + parts["bias + noise"].value)
    assert math.isnan(parts["bias"].value) and math.isnan(parts["noise"].value)
    assert found.verdict == "bias_or_noise" and "cannot separate bias from noise" in found.reading[1]


def test_repeated_features_part_bias_from_noise(assess, least_squares):
    """No line follows x^2 on -2..2, whose variance is 2.8."""
    rng = np.random.default_rng(1)
    x = rng.integers(-2, 3, 2000)
    table = pd.DataFrame({"x": x, "y": x + x**2 + rng.normal(size=2000)})
    found = assess(table, ask="bias-variance", learners=[least_squares]).bias_variance
    parts = found.losses["squared"]
    assert holds(parts["bias"], 2.8) and parts["bias"].value == pytest.approx(2.8, rel=0.08)
    assert holds(parts["noise"], 1) and parts["noise"].value == pytest.approx(1, rel=0.08)
    assert found.verdict == "bias"


def test_a_better_model_shows_a_floor_under_the_bias(assess, tree):
    """A stump leaves a quarter of the variance of a uniform x, which is 1 here."""
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, 800) * 3**0.5
    table = pd.DataFrame({"x": x, "y": x + 0.1 * rng.normal(size=800)})
    found = assess(table, ask="bias-variance", learners=[tree(depth=1)]).bias_variance
    assert found.verdict == "bias"
    assert 0.12 < found.losses["squared"]["bias"].low < 0.25
    assert 0.01 < found.losses["squared"]["noise"].high < 0.015


@pytest.mark.parametrize(("classes", "disagreement"), [(2, 0.32), (3, 0.34)])
def test_zero_one_parts_of_a_learner_that_copies_its_neighbour(assess, tree, classes, disagreement):
    """A fifth of labels are wrong, so two differ with chance 1 - sum p^2. Half of that is variance."""
    rng = np.random.default_rng(3)
    x = rng.uniform(0, classes, 2000)
    y = (x.astype(int) + (rng.random(2000) < 0.2) * rng.integers(1, classes, 2000)) % classes
    table = pd.DataFrame({"x": x, "y": np.array(list("abc"))[y]})
    parts = assess(table, ask="bias-variance", learners=[tree(depth=99)]).bias_variance.losses["0-1"]
    assert holds(parts["total"], disagreement) and holds(parts["variance"], disagreement / 2)
    assert parts["variance"].high - parts["variance"].low < 0.05
    assert holds(parts["noise"], disagreement / 2) and holds(parts["unavoidable"], 0.2)
    assert parts["unavoidable"].low == 0 and parts["unavoidable"].high < 0.3


def test_repeated_features_pin_down_the_unavoidable_error_rate(assess, tree):
    rng = np.random.default_rng(4)
    x = rng.integers(6, size=3000)
    table = pd.DataFrame({"x": x, "y": (x % 2 == 0) ^ (rng.random(3000) < 0.2)})
    losses = assess(table, ask="bias-variance", learners=[tree()]).bias_variance.losses
    assert 0.17 < losses["0-1"]["unavoidable"].low < 0.2 < losses["0-1"]["unavoidable"].high < 0.23
    assert holds(losses["squared"]["noise"], 0.16) and holds(losses["0-1"]["bias"], 0.04)


def test_bagging_cuts_the_variance_of_a_deep_tree(assess, tree, numbers):
    single, bagged = (
        assess(numbers(), ask="bias-variance", learners=[tree(bags=bags)], cv=2).bias_variance.losses[
            "squared"
        ]
        for bags in (1, 8)
    )
    assert bagged["variance"].high < single["variance"].low


def test_rows_of_one_group_are_no_replicates():
    cells, outcomes = np.array([0, 0, 0, 1, 1]), np.array([[1.0], [2], [6], [0], [2]])
    # The cells' sample variances are 7 and 2.
    assert pure_error(cells, np.arange(5), outcomes).mean() == pytest.approx((3 * 7 + 2 * 2) / 5)
    assert pure_error(cells, cells, outcomes) is None
