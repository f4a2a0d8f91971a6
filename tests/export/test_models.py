"""Fitted models of every kind give in onnxruntime what they give in Python."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.combine.stack import Stack
from foldwise.combine.threshold import Rule
from foldwise.model.individual import IndividualModel

QUICK = {"cv": 2, "jobs": 1, "explain": False}
BLEND = "lightgbm,linear,mlp(epochs=15),extra-trees(trees=20)"


def orders(rows, seed, classes=2):
    rng = np.random.default_rng(seed)
    size, shop, hours = rng.normal(size=rows), rng.integers(30, size=rows), rng.integers(20_000, size=rows)
    table = pd.DataFrame(
        {
            "size": size,
            "price (€)": rng.gamma(2, size=rows).round(1),
            "shop": [f"Shop {number}" for number in shop],
            "paid": rng.random(rows) < 0.5,
            "at": pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h"),
        }
    )
    signal = 2 * size + shop % 3 + table.paid + (hours % 24 > 12) + rng.normal(size=rows)
    labels = np.array(["low", "high", "top"])[np.digitize(signal, [2, 4][: max(classes - 1, 0)])]
    table.loc[rng.random(rows) < 0.05, "size"] = np.nan
    return table.assign(y=labels if classes else 1e6 + signal)


def untidy():
    table, rng = orders(300, 1).drop(columns="y").astype({"paid": object}), np.random.default_rng(2)
    table.loc[:19, "shop"], table.loc[20:39, "shop"] = "Shop 99", " " + table.shop[20:40].str.upper()
    table.loc[40:49, "paid"], table.loc[50, "size"], table.loc[51, "size"] = "yes", np.inf, 1e6
    return table.mask(rng.random(table.shape) < 0.1)


def assert_agree(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * max(np.std(expected, axis=0).min(), 1e-5))


def assert_same_model(run, model, rows):
    found = run(rows)
    if model.target.classes:
        assert_agree(found["probabilities"], model.predict_proba(rows))
        assert found["prediction"].tolist() == model.predict(rows).tolist()
    else:
        assert_agree(found["prediction"], model.predict(rows))


@pytest.mark.parametrize(
    ("classes", "options"),
    [(2, {"costs": "fp=1,fn=6"}), (3, {}), (0, {"refit": True}), (3, {"combine": "stack"})],
)
def test_a_blend_with_missing_cells_and_unseen_categories(classes, options, exported):
    options = {"combine": "vote"} | options
    model = fw.fit(orders(400, 0, classes), "y", learners=BLEND, trials=4, **QUICK, **options)
    forms = {type(member.fitted.form).__name__ for member in model.ensemble.members}
    assert isinstance(model.ensemble, Stack) or forms == {"Forest", "Linear", "Network"}
    assert isinstance(model.ensemble, Stack) == (options["combine"] == "stack")
    run, rows = exported(model), untidy()
    assert_same_model(run, model, rows)
    for count in (0, 1):
        assert len(run(rows[:count])["prediction"]) == count


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        ("tree(branches=each)", 3),
        ("rules", 2),
        ("naive-bayes", 3),
        ("glm", 0),
        ("svm", 3),
        ("svm-primal(degree=2)", 2),
        ("knn", 0),
        ("adaboost(tree, rounds=8)", 3),
        ("bagging(knn, bags=2)", 2),
        ("one-vs-one(linear)", 3),
    ],
)
def test_the_rest_of_the_catalogue(learner, classes, exported):
    table = orders(200, 0, classes)
    table = table if classes else table.assign(y=(table.y - 1e6).abs())
    model = fw.fit(table, "y", learners=learner, trials=1, **QUICK)
    assert any(len(member.fitted.preparation.features) for member in model.ensemble.members)
    assert_same_model(exported(model, with_rows=True), model, untidy())


def test_a_model_that_found_nothing_is_a_constant(exported):
    table = pd.DataFrame({"a": np.repeat([1.0, 2.0, 3.0], 20), "y": [0, 1] * 30})
    model = fw.fit(table, "y", learners="linear", trials=1, combine="best", **QUICK)
    assert not any(len(member.fitted.preparation.features) for member in model.ensemble.members)
    assert_same_model(exported(model), model, pd.DataFrame({"a": [1.0, np.nan, 7.0]}))


@pytest.mark.parametrize("labels", [[False, True], [3, 10], [0.5, 2.5], ["nein", "ja"]])
def test_labels_keep_their_type(labels, numbers, exported):
    table = numbers(80)
    table["y"] = np.array(labels)[(table.y > 0) * 1]
    model = fw.fit(table, "y", task="classification", learners="linear", trials=1, **QUICK)
    found = exported(model)(table)["prediction"].tolist()
    assert found == model.predict(table).tolist() and {type(each) for each in found} == {type(labels[0])}


def several(rows, seed, targets, classes):
    rng = np.random.default_rng(seed)
    X, hidden = rng.normal(size=(rows, 3)), rng.normal(size=(rows, 1))
    Y = X @ np.random.default_rng(0).normal(size=(3, targets)) + hidden + rng.normal(size=(rows, targets))
    return pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y > 0 if classes else Y).add_prefix("y"))


@pytest.mark.parametrize(
    ("targets", "classes", "chain"), [(2, True, False), (2, False, True), (6, True, True)]
)
def test_several_targets_and_chains_past_the_width_of_the_beam(targets, classes, chain, exported):
    names, rows = [f"y{at}" for at in range(targets)], several(200, 1, targets, classes)
    model = fw.fit(
        several(150, 0, targets, classes), names, chain=chain, learners="linear", trials=1, **QUICK
    )
    tuned = replace(model, models=tuple(replace(each, rule=Rule(0.3)) for each in model.models))
    for each in [model, tuned] if classes else [model]:
        found, expected = exported(each)(rows), each.predict(rows)
        for at, name in enumerate(names):
            assert_agree(found[f"{name}_prediction"] * 1.0, expected[:, at] * 1.0)
            if classes:
                assert_agree(found[f"{name}_probabilities"], each[name].predict_proba(rows))
    assert_same_model(exported(model["y1"]), model["y1"], rows)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_model_for_each_person_with_newcomers(classes, exported, tmp_path):
    rng = np.random.default_rng(0)
    people, x = np.tile(np.arange(20), 20), rng.normal(size=400)
    y = x + 2 * rng.normal(size=20)[people] + rng.normal(size=400) / 2
    table = pd.DataFrame({"x": x, "who": [f"p{each}" for each in people], "y": y > 0 if classes else y})
    model = fw.assess(
        table, "y", group="who", learners="linear", trials=1, ask="individual", out=tmp_path / "run"
    ).model
    assert isinstance(model, IndividualModel)
    rows = table.assign(who=["stranger", None, *table.who[2:]])
    for constant in (None, model.population.constant):
        each = replace(model, personal=replace(model.personal, constant=constant))
        assert_same_model(exported(each), each, rows)


@pytest.mark.parametrize(
    ("learner", "classes"),
    [("linear", 2), ("linear", 0), ("naive-bayes", 3), ("mlp", 3), ("hoeffding-tree", 2), ("tree", 0)],
)
def test_the_model_that_a_stream_leaves(learner, classes, exported):
    model = fw.stream(orders(2500, 0, classes), "y", learner=learner)
    rows = untidy()
    assert len(set(model.predict(rows))) > 1
    assert_same_model(exported(model), model, rows)
