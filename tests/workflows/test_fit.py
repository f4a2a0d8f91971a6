import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score, log_loss

import foldwise as fw

QUICK = {"trials": 2, "jobs": 1, "explain": False}


def codes(model):
    return [finding.code for finding in model.findings]


@pytest.fixture(scope="module")
def model(customers):
    return fw.fit(customers(), "churn", **QUICK)


def test_the_estimate_is_the_score_of_the_out_of_fold_table(model, customers):
    held = model.out_of_fold
    assert (held.observed == customers().churn).all()
    hidden = (held.p_No * held.p_Yes).mean() * (1 / held.observed.value_counts()).sum()
    assert model.estimate.value == pytest.approx(log_loss(held.observed, held[["p_No", "p_Yes"]]) + hidden)
    assert model.baseline.value == pytest.approx(
        log_loss(held.observed, [(held.observed == "Yes").mean()] * 400)
    )
    fresh = customers(5000, 1)
    assert model.estimate.low < log_loss(fresh.churn, model.predict_proba(fresh)) < model.estimate.high
    assert codes(model) == []


def test_every_container_and_batch_gives_the_same_numbers(model, customers):
    rows = customers(1500, 1).drop(columns="churn")
    expected = model.predict_proba(rows)
    for same in (
        pl.from_pandas(rows),
        pa.Table.from_pandas(rows),
        rows.iloc[:, ::-1].rename(columns=str.upper),
    ):
        np.testing.assert_array_equal(model.predict_proba(same), expected)
    np.testing.assert_array_equal(model.predict_proba(rows.iloc[[7]]), expected[[7]])
    np.testing.assert_array_equal(model.predict_proba(rows.iloc[7].to_dict()), expected[[7]])
    assert model.predict_proba(rows[:0]).shape == (0, 2) and model.predict(rows[:0]).shape == (0,)
    assert np.isfinite(
        model.predict_proba({"usage": None, "plan": "new", "joined": None, "note": None})
    ).all()


def test_training_rows_are_known_again(model, customers):
    assert fw.evaluate(model, customers().sample(frac=1, random_state=0)).estimate.value == pytest.approx(
        log_loss(model.out_of_fold.observed, model.out_of_fold[["p_No", "p_Yes"]]) + model.held.hidden
    )


def test_workers_and_resuming_do_not_change_the_model(numbers, tmp_path):
    options = {"learners": "lightgbm,linear", "cv": 3}
    fw.fit(numbers(100), "y", trials=7, jobs=1, out=tmp_path, **options)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("ledger/*.zip")}
    resumed = fw.fit(numbers(100), "y", trials=10, jobs=1, out=tmp_path, **options)
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps} and len(resumed.leaderboard) == 11
    numbers(100).to_parquet(tmp_path / "t.parquet")
    call = f"foldwise.fit('t.parquet', 'y', trials=10, jobs=3, **{options})"
    script = f"import foldwise\nprint({call}.predict(dict(a=1, b=0))[0])"
    (tmp_path / "unguarded.py").write_text(script)
    assert (
        float(subprocess.check_output([sys.executable, "unguarded.py"], cwd=tmp_path))
        == resumed.predict({"a": 1, "b": 0})[0]
    )


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], ["はい", "いいえ"], [2.0, 5.0], ["007", "7"]])
def test_labels_come_back_as_they_went_in(labels):
    x = np.random.default_rng(0).normal(size=60)
    y = np.array(labels)[(x > 0) * 1]
    predicted = fw.fit({"x": x, "y": y}, "y", learners="linear", **QUICK).predict({"x": [-2, 2]}).tolist()
    assert predicted == labels and type(predicted[0]) is type(labels[0])


def awkward(name):
    rng = np.random.default_rng(0)
    rows = {"twenty rows": 20, "four rows": 4, "100 classes": 500, "100,000 levels": 130_000}.get(name, 200)
    x = rng.normal(size=rows)
    table = pd.DataFrame({"x": x, "y": (x > np.median(x)) * 1})
    if name == "a class with one row":
        table.loc[0, "y"] = 2
    elif name == "a rare class with one row":
        table["y"] = np.arange(rows) == 5
    elif name == "5,000 columns":
        table = pd.concat([table, pd.DataFrame(rng.normal(size=(rows, 4999))).add_prefix("n")], axis=1)
    elif name == "100 classes":
        table["y"] = [f"c{rank // 5}" for rank in x.argsort().argsort()]
    elif name == "100,000 levels":
        table["code"] = [f"k{level % 100_000}" for level in rng.permutation(rows)]
    elif name == "huge values":
        table.loc[:3, "x"] = [np.inf, -np.inf, 1e300, -1e300]
    elif name == "only constants":
        table["x"] = 1
    return table


@pytest.mark.parametrize(
    "name",
    [
        "twenty rows",
        "four rows",
        "a class with one row",
        "a rare class with one row",
        "5,000 columns",
        "100 classes",
        "100,000 levels",
        "huge values",
        "only constants",
    ],
)
def test_awkward_tables_fit(name):
    table = awkward(name)
    heavy = table.size > 900
    model = fw.fit(
        table, "y", trials=2 if heavy else 3, cv="holdout" if heavy else 3, jobs=1, explain=not heavy
    )
    assert not model.leaderboard.status.str.startswith("failed").any()
    np.testing.assert_allclose(model.predict_proba(table[:50]).sum(axis=1), 1)
    if name != "twenty rows":  # which are too few to settle it either way
        assert ("no_skill" in codes(model)) == (
            name in ("only constants", "a rare class with one row", "four rows")
        )
    json.dumps(model.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    "cv",
    [
        "holdout",
        "train-validation-test",
        "kfold:3",
        "repeated:2,2",
        "loo",
        "subsampling:3",
        "bootstrap:4",
        ".632+:4",
    ],
)
def test_every_scheme_estimates_the_known_error(cv, numbers):
    model = fw.fit(numbers(120), "y", cv=cv, learners="linear", trials=1, jobs=1)
    assert model.estimate.low < 1.33 < model.estimate.high  # the noise: sqrt(1.2^2 + 2^2 / 12)
    assert model.summary.refitted == (cv == "loo")


def test_grouping_stops_a_model_from_taking_credit_for_knowing_people():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(50), 8)
    table = pd.DataFrame({"height": rng.normal(size=50)[person], "y": rng.normal(size=50)[person]})
    table = table.assign(person=person, noise=rng.normal(size=400), y=table.y + rng.normal(size=400) / 10)
    leaky, whole = (
        fw.fit(table, "y", learners="extra-trees", trials=1, jobs=1, **roles)
        for roles in ({}, {"group": "person"})
    )
    assert leaky.estimate.high < 0.8 * leaky.baseline.value
    assert "no_skill" in codes(whole) and whole.features == ["height", "noise"]


def test_with_time_the_saved_model_has_seen_the_newest_rows():
    rng = np.random.default_rng(0)
    step = np.arange(600)
    table = pd.DataFrame({"step": step, "x": rng.normal(size=600)})
    table["y"] = 3 * table.x + 8 * (step >= 550) + rng.normal(size=600) / 5
    model = fw.fit(table, "y", time="step", learners="lightgbm", trials=1, jobs=1)
    assert model.summary.refitted and model.predict({"step": 601, "x": 0})[0] > 5
    assert model.estimate.value > 2  # no fold could have foreseen the jump


def test_a_test_file_and_a_rival_are_scored_but_change_nothing(model, customers):
    train, test = (
        customers(400, seed).assign(rule=lambda t: np.where(t.plan == "basic", "Yes", "No"))
        for seed in (0, 1)
    )
    judged = fw.fit(train, "churn", test=test, baseline="rule", **QUICK)
    assert judged.estimate == model.estimate
    assert judged.summary.test["estimate"]["value"] == pytest.approx(
        log_loss(test.churn, model.predict_proba(test))
    )
    assert judged.summary.rival.verdict == "better"


def test_costs_and_metrics_move_the_threshold_and_not_the_probabilities(model, customers):
    costly, test = fw.fit(customers(), "churn", costs="fp=1,fn=9", **QUICK), customers(500, 1)
    np.testing.assert_array_equal(costly.predict_proba(test), model.predict_proba(test))
    np.testing.assert_array_equal(costly.predict(test) == "Yes", costly.predict_proba(test)[:, 1] > 0.1)
    tuned = fw.fit(customers(), "churn", metric="f1", **QUICK)
    held = tuned.out_of_fold
    assert tuned.estimate.value == pytest.approx(f1_score(held.observed, held.prediction, pos_label="Yes"))


def test_a_users_own_measure_is_the_goal(numbers):
    worst = fw.custom_measure(lambda y, p: np.quantile(abs(y - p), 0.9), higher_is_better=False, name="p90")
    model = fw.fit(numbers(), "y", metric=worst, **QUICK)
    held = model.out_of_fold
    assert model.estimate.value == pytest.approx((held.observed - held.prediction).abs().quantile(0.9))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"budget": 0}, "--budget"),
        ({"budget": 5, "trials": 2}, "only one"),
        ({"learners": "lightgmb"}, "'lightgbm'"),
        ({"trials": 0}, "--trials"),
        ({"metric": "auc"}, "classification"),
        ({"test": {"a": [1.0], "y": [2.0]}}, "'b'"),
    ],
)
def test_bad_options_are_named(options, words, numbers):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.fit(numbers(), "y", jobs=1, **options)


def test_skill_is_not_denied_to_a_goal_that_the_baseline_wins_outright(customers):
    model = fw.fit(customers(1000), "churn", metric="recall", **QUICK)
    assert model.baseline.value == 1 and codes(model) == []


def test_an_unreadable_baseline_column_is_refused_before_the_search(customers, tmp_path):
    with pytest.raises(fw.FoldwiseError, match="'plan'"):
        fw.fit(customers(), "churn", baseline="plan", out=tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()


def test_a_target_too_large_to_square_is_refused_with_its_place():
    with pytest.raises(fw.FoldwiseError, match=r"1e\+300 at row"):
        fw.fit({"x": [1, 2, 3, 4], "y": [0.5, 1e300, 1.5, 2]}, "y", **QUICK)
