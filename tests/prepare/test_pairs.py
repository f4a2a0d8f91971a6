from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.forms.variation import Variation, vary_plainly
from foldwise.prepare.preparation import FEATURE, Preparation, Read


def fitted(table, **settings):
    learner = fw.learner("lightgbm", rate=0.2, leaves=6, **settings)
    return fw.fit(table, "y", learners=learner, trials=1, cv=2, jobs=1, explain=False)


def made(model):
    preparation = model.ensemble.members[-1].fitted.preparation
    names = model.schema.names
    return [
        (Read(each["read"]), {names[each["column"]], names[each["second_column"]]})
        for each in preparation.features[preparation.paired]
    ]


@pytest.fixture(scope="module")
def table():
    """A ratio, and a level of its own for each pairing of a shop and a day."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 4, size=(2400, 4)), columns=["debt", "income", "c", "d"])
    shop, day = rng.integers(12, size=(2, len(X)))
    y = 3 * np.sin(2 * X.debt / X.income) + rng.normal(size=(12, 12))[shop, day] + rng.normal(size=len(X)) / 5
    X.loc[::17, "income"] = np.nan
    return X.assign(shop=[f"s{each}" for each in shop], day=day, y=y + 10)


def test_arithmetic_and_crosses_by_hand():
    features = np.zeros(4, FEATURE)
    features["read"], features["second_slot"] = (Read.SUM, Read.PRODUCT, Read.RATIO, Read.CROSS), 1
    features["key"], features["second_key"], features["size"], features["stride"] = (-2, 0, 0, 5), 1, 9, 3
    rows = np.array([[6, 2], [5.5, 0], [np.nan, 1], [9, 9], [1e300, -1e300]])
    expected = [[2, 12, 3, 4], [5.5, 0, np.nan, 2], [np.nan] * 3 + [6], [-9, 81, 1, 8], [1e30, -1e30, -1, 8]]
    np.testing.assert_array_equal(
        Preparation(2, features, np.arange(9, dtype=np.float32)).apply(rows), expected
    )
    features["second_slot"] = 2
    with pytest.raises(ValueError, match="inconsistent"):
        Preparation(2, features, np.arange(9, dtype=np.float32))


def test_a_planted_ratio_and_cross_are_found_and_help(table):
    model = fitted(table, pairs=1)
    assert made(model) == [(Read.RATIO, {"debt", "income"}), (Read.CROSS, {"shop", "day"})]
    assert model.estimate.high < fitted(table).estimate.low


def test_noise_gets_no_cross_and_no_skill(table):
    model = fitted(table.assign(y=table.y.sample(frac=1, random_state=0).to_numpy()), pairs=8)
    assert "no_skill" in [finding.code for finding in model.findings]
    assert model.estimate.value > 0.99 * model.baseline.value


@pytest.mark.parametrize("shared", [True, False])
def test_varying_a_column_reaches_the_features_made_from_it(table, shared):
    model = fitted(table, pairs=1, log_link=True)
    X, rng = model.schema.encode(table[:40]), np.random.default_rng(0)
    donors = X[rng.integers(40, size=(3, 1 if shared else 40))]
    for groups in [0, 1, 2, 3, 4, 5], [1, 0, -1, 0, 2, 2]:
        variation = Variation(np.array(groups), np.array([3, 2, 3, 1, 2, 3][: max(groups) + 1]), donors)
        plain = vary_plainly(model.ensemble.scores, X, variation, 1)
        np.testing.assert_allclose(model.ensemble.vary(X, variation), plain, atol=1e-9)
    values = fw.Explainer(model, table).shap(table[:3], background=table[3:9])
    np.testing.assert_allclose(values.values.sum(axis=1) + values.base, model.predict(table[:3]))


def test_dropping_unused_columns_keeps_the_second_of_a_pair(table):
    model = fitted(table, pairs=1)
    wide = fw.Task(table, "y").without(["d"])
    narrow = wide.without(["c"])
    preparation = fitted(table.drop(columns="d"), pairs=1).ensemble.members[-1].fitted.preparation
    preparation = replace(preparation, features=preparation.features[preparation.paired])
    assert {wide.schema.names[at] for at in preparation.columns} == set.union(*(s for _, s in made(model)))
    np.testing.assert_array_equal(
        preparation.narrowed(wide.schema, narrow.schema).apply(narrow.X), preparation.apply(wide.X)
    )


def test_a_log_link_predicts_the_mean_and_refuses_negative_targets():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=3000)
    table = pd.DataFrame({"x": x, "y": rng.gamma(2, np.where(x, 50, 1))})
    np.testing.assert_allclose(fitted(table, log_link=True).predict({"x": [0, 1]}), [2, 100], rtol=0.3)
    with pytest.raises(fw.FoldwiseError, match="zero or more"):
        fitted(table.assign(y=table.y - 1), log_link=True)
