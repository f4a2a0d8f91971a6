"""What every learner in the catalogue must do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import foldwise as fw
from foldwise.learners import lightgbm
from foldwise.learners.registry import catalogue

EVERY = pytest.mark.parametrize("name", catalogue())


def fit(table, target, name, **options):
    return fw.fit(table, target, learners=name, trials=1, cv=3, jobs=1, **options)


@EVERY
@pytest.mark.parametrize("classes", [2, 3])
def test_it_learns_from_every_kind_of_column_and_survives_saving(name, classes, customers, tmp_path):
    train, test = customers(500), customers(1000, seed=1)
    if classes == 3:
        for table in (train, test):
            table.loc[(table.churn == "No") & (table.plan == "pro"), "churn"] = "Maybe"
    model = fit(train, "churn", name, out=tmp_path)
    assert log_loss(test.churn, model.predict_proba(test)) < 0.9 * model.baseline.value
    np.testing.assert_array_equal(fw.load(tmp_path).predict_proba(test), model.predict_proba(test))


@EVERY
def test_it_follows_weights_and_the_targets_units(name):
    rng = np.random.default_rng(0)
    x, heavy = rng.normal(size=600), np.arange(600) % 2 == 0
    y = 1e9 + 1000 * np.where(heavy, x, -x)
    model = fit(pd.DataFrame({"x": x, "w": np.where(heavy, 50, 1), "y": y}), "y", name, weight="w")
    low, high = model.predict({"x": [-1, 1]}) - 1e9
    assert -1300 < low < -500 and 500 < high < 1300


@EVERY
def test_the_seed_decides_the_model(name, numbers):
    first, again, other = (fit(numbers(), "y", name, seed=seed).predict(numbers(20, 1)) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("name", ["lightgbm", "linear", "mlp"])
def test_a_quantile_goal_gives_that_quantile(name, numbers):
    test = numbers(4000, 1)
    assert np.mean(
        test.y < fit(numbers(900), "y", name, metric="pinball:0.9").predict(test)
    ) == pytest.approx(0.9, abs=0.05)


def test_without_openmp_the_others_fit_and_the_remedy_is_named(numbers, monkeypatch):
    def unloadable(path):
        raise OSError("libgomp.so.1: cannot open shared object file")

    with monkeypatch.context() as patch:
        patch.setattr(lightgbm.ctypes, "CDLL", unloadable)
        lightgbm._lacks.cache_clear()
        assert "Install it with" in lightgbm._lacks()
    try:
        model = fw.fit(numbers(), "y", trials=1, jobs=1)
        with pytest.raises(fw.FoldwiseError, match="OpenMP"):
            fit(numbers(), "y", "lightgbm")
    finally:
        lightgbm._lacks.cache_clear()
    assert "lightgbm" not in set(model.leaderboard.learner) and model.estimate.high < model.baseline.low
    assert "OpenMP" in next(each.remedy for each in model.findings if each.code == "learner_unavailable")
