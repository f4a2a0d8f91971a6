"""What every learner in the catalogue must do."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import foldwise as fw
from foldwise.learners import lightgbm
from foldwise.learners.registry import catalogue

# Fewer members and rounds than the defaults, which is enough for these small tables.
BRIEF = {"bags": 5, "rounds": 25, "trees": 20, "iterations": 60}


def every(task):
    learners = [each for each in catalogue().values() if task in each.tasks]
    skips = [pytest.mark.skipif(bool(each.lacks()), reason=str(each.lacks())) for each in learners]
    return [pytest.param(each.name, marks=skip) for each, skip in zip(learners, skips, strict=True)]


def fit(table, target, name, **options):
    brief = {key: value for key, value in BRIEF.items() if key in catalogue()[name].defaults}
    return fw.fit(
        table, target, learners=fw.learner(name, **brief), trials=1, cv=2, jobs=1, explain=False, **options
    )


def suited(name, train, test, signals):
    """The tables as this learner needs them, and any options. Most take them as they are."""
    if name == "cnn":
        return train[signals], test[signals], {"shape": len(signals)}
    if name == "svm-gram":
        old, new = (np.nan_to_num(table[signals].to_numpy(float)) for table in (train, test))
        return pd.DataFrame(old @ old.T).add_prefix("k"), pd.DataFrame(new @ old.T).add_prefix("k"), {}
    return train.drop(columns="y"), test.drop(columns="y"), {}


def labelled(customers, rows, seed, classes):
    table = customers(rows, seed).rename(columns={"churn": "y"})
    if classes == 3:
        table.loc[(table.y == "No") & (table.plan == "pro"), "y"] = "Maybe"
    return table.assign(pro=(table.plan == "pro") * 1.0, angry=table.note.str.endswith("awful") * 1.0)


@pytest.mark.parametrize("name", every("classification"))
@pytest.mark.parametrize("classes", [2, 3])
def test_it_learns_from_every_kind_of_column_and_can_be_explained(name, classes, customers):
    train, test = labelled(customers, 400, 0, classes), labelled(customers, 600, 1, classes)
    X, rows, options = suited(name, train, test, ["usage", "pro", "angry"])
    model = fit(X.assign(y=train.y), "y", name, **options)
    chances = model.predict_proba(rows)
    assert log_loss(test.y, chances) < 0.95 * model.baseline.value
    np.testing.assert_allclose(model.predict_proba(rows[5:6]), chances[5:6], atol=1e-5)
    assert np.isfinite(model.predict_proba(dict.fromkeys(rows))).all()
    column, some = rows.columns[0], rows[:8]
    curves = fw.Explainer(model, some, label="Yes").ice(column, grid=[-1, 1]).values
    np.testing.assert_allclose(
        curves[:, 1], model.predict_proba(some.assign(**{column: 1}))[:, -1], atol=1e-4
    )


def two_minds(name, classes):
    """Heavy rows say that y rises with x, and as many light ones that it falls."""
    rng = np.random.default_rng(0)
    x, heavy = rng.choice([-1.5, -1, -0.5, 0.5, 1, 1.5], 300), np.arange(300) % 2 == 0
    y = np.where(heavy, x, -x) + rng.normal(size=300) / 20
    note = [f"a plain note with the number {k} in it" for k in range(300)]
    train = pd.DataFrame({"x": x, "y": y > 0 if classes else 1e4 + 1000 * y})
    train = train.assign(note=note) if name == "svm-string" else train
    return train, pd.DataFrame({"x": [-1.0, 1.0], "note": "a plain note", "y": 0}), np.where(heavy, 50, 1)


@pytest.mark.parametrize("name", every("regression"))
def test_it_follows_weights_and_the_targets_units(name):
    train, test, weights = two_minds(name, classes=False)
    X, rows, options = suited(name, train, test, ["x"])
    low, high = fit(X.assign(y=train.y, w=weights), "y", name, weight="w", **options).predict(rows) - 1e4
    assert -1400 < low < -400 and 400 < high < 1400


def test_all_follow_weights_repeat_with_a_seed_and_load_in_a_fresh_process(tmp_path):
    expected = {}
    for name, learner in catalogue().items():
        if learner.lacks():
            continue
        classes = "classification" in learner.tasks
        train, test, weights = two_minds(name, classes)
        X, rows, options = suited(name, train, test, ["x"])
        table = X.assign(y=train.y, w=weights)
        first, again = (
            fit(table, "y", name, weight="w", out=out, **options) for out in (tmp_path / name, None)
        )
        low, high = first.predict(rows)
        assert low < high, name
        values = first.values(first.schema.encode(rows))
        np.testing.assert_array_equal(again.values(again.schema.encode(rows)), values, name)
        expected[name] = rows.to_dict("records"), values.tolist()
    script = """
import json, sys, foldwise
for name, (rows, values) in json.load(sys.stdin).items():
    model = foldwise.load(name)
    assert model.values(model.schema.encode(rows)).tolist() == values, name
assert not {"sklearn", "lightgbm", "xgboost", "catboost", "torch"} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, input=json.dumps(expected), text=True, check=True
    )


@pytest.mark.parametrize("name", ["lightgbm", "mlp", "random-forest", "bagging"])
def test_another_seed_gives_another_model(name, numbers):
    table = numbers().assign(fold=np.arange(300) % 2)
    first, other = (
        fw.fit(table, "y", learners=name, folds="fold", trials=1, jobs=1, seed=seed).predict(numbers(20, 1))
        for seed in (1, 2)
    )
    assert (first != other).any()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("naive-bayes", "only classes"),
        ("glm", "zero or more"),
        ("svm-string", "free text"),
        ("svm-gram", "similarities"),
        ("svm(kernal=rbf)", "Did you mean 'kernel'"),
        ("svm(kernel=wavy)", "one of rbf, poly, linear"),
        ("tree(depth=1.5)", "whole number"),
        ("knn(tree)", "not built on another"),
        ("bagging(bagging)", "cannot be built on"),
        ("svm(cost=1", "cannot read"),
    ],
)
def test_one_that_cannot_take_a_table_says_why(name, words, numbers):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.fit(numbers(), "y", learners=name, jobs=1)


def test_the_others_go_on_without_one_that_cannot(numbers):
    model = fw.fit(numbers(), "y", learners="perceptron, knn(k=9, votes=equal)", trials=1, jobs=1)
    assert model.leaderboard.candidate[0] == "knn(k=9, votes=equal)"
    assert [each.remedy for each in model.findings] == [
        "perceptron predicts only classes, and this target holds numbers."
    ]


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
