import json
import os
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

import foldwise as fw
from foldwise.learners.learner import Outline
from foldwise.learners.registry import catalogue, usable
from foldwise.prepare.encoding import Encoding
from foldwise.workflows.experiment import schedule
from foldwise.workflows.experiment.arena import open_arenas
from foldwise.workflows.experiment.description import describe
from foldwise.workflows.experiment.entrants import find_entrants
from foldwise.workflows.experiment.fold_work import Field, fit_fold

QUICK = {"cv": 3, "jobs": 1}


def doing(action):
    class Misbehaving(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.value_ = action(len(X))
            return self

        def predict(self, X):
            return np.full(len(X), self.value_)

    return Misbehaving()


def test_a_pipeline_scores_as_it_does_in_scikit_learn(customers):
    table = customers().assign(part=np.arange(400) % 4)
    columns = make_column_transformer((SimpleImputer(), ["usage"]), (OneHotEncoder(), ["plan"]))
    pipeline = make_pipeline(columns, LogisticRegression(class_weight={"Yes": 2, "No": 1}))
    tasks = [{"table": table, "target": "churn", "folds": "part", "metric": "balanced_accuracy"}]
    result = fw.benchmark(tasks, {"mine": pipeline, "ranker": LinearSVC()}, jobs=1)
    for ours, theirs in (None, "balanced_accuracy"), ("auc", "roc_auc"):
        expected = cross_val_score(
            pipeline, table, table.churn, cv=PredefinedSplit(table.part), scoring=theirs
        )
        assert fw.compare(result, metric=ours).scores.values[0, 0] == pytest.approx(expected.mean())
    assert fw.compare(result, metric="auc").scores.values[0, 1] > 0.75
    with pytest.raises(fw.FoldwiseError, match="ranker has no predict_proba"):
        fw.compare(result, metric="log_loss")


def test_learners_share_splits_and_the_tables_agree(customers, numbers):
    scaled = {"classification": make_pipeline(StandardScaler(), LogisticRegression()), "regression": Ridge()}
    tables = {"churn": fw.Task(customers(), "churn"), "line": fw.Task(numbers(), "y")}
    result = fw.benchmark(tables, ["linear", "baseline", ("mine", scaled)], **QUICK)
    scores, predictions = result.scores, result.predictions
    assert len(scores) == len(result.times) == 2 * 3 * 3 and set(scores.status) == {"done"}
    assert (predictions.groupby(["dataset", "row"]).fold.agg(["nunique", "size"]) == [1, 3]).all(axis=None)
    one = predictions.query("dataset == 'churn' and learner == 'mine' and fold == 2")
    assert (one.observed == customers().churn[one.row].to_numpy()).all()
    assert scores.query(
        "dataset == 'churn' and learner == 'mine' and fold == 2"
    ).score.item() == pytest.approx(log_loss(one.observed, one[["p_No", "p_Yes"]]))
    assert result.verdict.mean_ranks["baseline"] == 3 and "on 2 data sets" in str(result.verdict)
    assert fw.compare(scores).to_dict()["pairs"] == result.verdict.to_dict()["pairs"]
    json.dumps(result.to_dict(), allow_nan=False)


def test_no_learner_is_swayed_by_the_targets_it_is_scored_on(numbers):
    table = numbers(150).assign(part=np.arange(150) % 2, kind=[f"k{row % 23}" for row in range(150)])
    spoiled = table.assign(y=np.where(table.part == 0, -table.y, table.y))
    general, _ = usable(list(catalogue().values()), Outline.of(fw.Task(table, "y")))
    learners = [*general, "auto", KNeighborsRegressor()]
    first, second = (
        fw.benchmark(each, learners, target="y", folds="part", trials=1, jobs=1).predictions
        for each in (table, spoiled)
    )
    assert first.learner.nunique() == len(learners)
    np.testing.assert_array_equal(first.prediction[first.fold == 1], second.prediction[second.fold == 1])
    trained_on_them = (first.prediction != second.prediction)[first.fold == 2]
    assert trained_on_them.groupby(first.learner).any().all()


def test_only_what_is_new_or_changed_is_fitted(numbers, tmp_path):
    def run(tables, learners, **options):
        return fw.benchmark(tables, learners, target="y", out=tmp_path, **QUICK | options)

    one, two, random = numbers(60), numbers(60, 1), ExtraTreeRegressor()
    assert run([one], ["linear"]).fitted == 3
    assert run([one], ["linear", random]).fitted == 3
    resumed = run([two, one], [random, "linear"])
    assert resumed.fitted == 6
    fresh = fw.benchmark([two, one], [random, "linear"], target="y", cv=3, jobs=2)
    pd.testing.assert_frame_equal(resumed.predictions, fresh.predictions)
    assert fw.compare(tmp_path).to_dict() == resumed.verdict.to_dict()
    assert run({"renamed": one}, {"x": "linear", "y": random}, metric="r2").fitted == 0
    assert run([one], ["linear", ExtraTreeRegressor(max_depth=2)]).fitted == 3
    assert run([one], [{"learner": "linear", "ramps": 3}]).fitted == 3
    assert run([one], ["linear", random], metric="mae").fitted == 3
    assert run([one], ["linear"], seed=1).fitted == 3
    one.loc[7, "a"] += 1e-9
    assert run([one], ["linear", random]).fitted == 6
    for file in tmp_path.rglob("*"):
        assert file.is_dir() or b"sklearn" not in file.read_bytes()


def test_an_edited_module_is_fitted_again(numbers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "edited_method.py").write_text(
        "class Constant:\n"
        "    def fit(self, X, y): print('fitting')\n"
        "    def predict(self, X):\n"
        "        import edited_helper\n"
        "        return [edited_helper.VALUE] * len(X)\n"
    )
    for value, fitted in (1, 3), (200, 3), (200, 0):
        (tmp_path / "edited_helper.py").write_text(f"VALUE = {value}\n")
        result = fw.benchmark(numbers(30), "edited_method:Constant", target="y", out="run", **QUICK)
        assert result.fitted == fitted and set(result.predictions.prediction) == {value}


def test_failures_are_shown_ranked_last_and_cost_no_one_else(numbers, tmp_path):
    learners = {
        "linear": "linear",
        "once": doing(lambda rows: 1 / (rows - 20)),
        "crash": doing(lambda rows: os._exit(1) if rows == 20 else 0.0),
        "exit": doing(sys.exit),
        "nan": doing(lambda rows: np.nan),
    }
    tables = [numbers(31), numbers(60, 1)]
    result = fw.benchmark(tables, learners, target="y", out=tmp_path, **QUICK)
    failures = {(each["learner"], each["dataset"]): each for each in result.failures}
    assert (
        failures["once", "table 1"]["folds"] == 1
        and "ZeroDivisionError" in failures["once", "table 1"]["error"]
    )
    assert "crashed" in failures["crash", "table 1"]["error"] and len(failures) == 6
    assert result.verdict.ranks.tolist()[0] == [1, 3.5, 3.5, 3.5, 3.5]
    assert "ranks last" in " ".join(result.verdict.notes) and "failed" in result.verdict.markdown("scores")
    assert result.table.score.isna().sum() == 6
    assert fw.compare(tmp_path / "scores.csv").ranks.tolist() == result.verdict.ranks.tolist()
    del learners["crash"]
    assert fw.benchmark(tables, learners, target="y", out=tmp_path, **QUICK).fitted == 1 + 6 + 6


def test_a_slow_fit_is_stopped_and_not_tried_again(numbers, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "GRACE_SECONDS", 0)
    options = {"target": "y", "cv": "holdout", "jobs": 1, "time_limit": 0.5, "out": tmp_path}
    slow = doing(lambda rows: time.sleep(600))
    assert fw.benchmark(numbers(), [slow], **options).failures[0]["error"] == "it took more than 0.5 s"
    assert fw.benchmark(numbers(), [slow], **options).fitted == 0


def test_each_fold_is_prepared_once_for_all_who_need_it_alike(numbers, monkeypatch):
    made, fit = [], Encoding.fit
    monkeypatch.setattr(Encoding, "fit", lambda self, sample: made.append(self) or fit(self, sample))
    (arena,) = open_arenas(describe(numbers(), {"target": "y", "learners": "linear"}).tables, 0)
    twin = replace(catalogue()["linear"], name="twin")
    methods = {
        each.name: each.method(arena) for each in find_entrants(["linear", twin, Ridge(), Ridge(2)], [])
    }
    assert not any(trial.error for trial in fit_fold(Field(arena.problem, methods), 0, list(methods)))
    assert len(made) == 3  # the inner split, the whole fold, and the features for estimators


def test_groups_time_and_weights_are_respected(numbers):
    table = numbers(240).assign(who=np.arange(240) // 8, day=np.arange(240), w=np.resize([1.0, 9.0], 240))
    tables = [
        {"table": table[["a", "y", "who"]], "name": "groups", "group": "who"},
        {"table": table[["a", "y", "day"]], "name": "time", "time": "day"},
        {"table": table[["y", "w"]].assign(y=table.w + table.b, a=table.a), "name": "weights", "weight": "w"},
    ]
    result = fw.benchmark(tables, [LinearRegression(), KNeighborsRegressor()], target="y", **QUICK)
    found = dict(iter(result.predictions.query("learner == 'LinearRegression'").groupby("dataset")))
    assert found["groups"].groupby(found["groups"].row // 8).fold.nunique().max() == 1
    assert found["time"].sort_values("row").fold.is_monotonic_increasing and found["time"].row.min() > 0
    assert found["weights"].prediction.mean() == pytest.approx(8.2 + 0.5, abs=0.2)
    assert any("KNeighborsRegressor takes no sample_weight" in note for note in result.notes)


def test_one_holdout_is_judged_by_its_rows(customers):
    result = fw.benchmark(
        fw.Task(customers(), "churn"), "linear,baseline", cv="holdout:0.5", metric="auc", jobs=1
    )
    assert result.verdict.test == "DeLong test" and result.verdict.comparisons[0].different
    assert fw.compare(result, metric="accuracy").test == "exact McNemar test"
    with pytest.raises(fw.FoldwiseError, match="higher is better"):
        fw.compare(result, higher_is_better=False)


@pytest.mark.parametrize(
    ("learners", "options", "message"),
    [
        ("linaer", {}, "Did you mean 'linear'"),
        ("linear,linear", {}, "two learners are named"),
        ([], {}, "which learners"),
        ([LogisticRegression()], {}, "is a classifier"),
        ([StandardScaler()], {}, "lacks fit or predict"),
        ([{"learner": "linear", "ramp": 3}], {}, "Did you mean 'ramps'"),
        ("no_such_module_here:model", {}, "could not import"),
        ("sklearn.svm:SVX", {}, "has no 'SVX'"),
        ("linear", {"cv": "loo"}, "scores each fold by itself"),
        ("linear", {"target": "z"}, "has no column 'z'"),
        ("linear", {"metrc": "mae"}, "Did you mean 'metric'"),
    ],
)
def test_mistakes_are_named_before_anything_is_fitted(numbers, tmp_path, learners, options, message):
    with pytest.raises(fw.FoldwiseError, match=message):
        fw.benchmark(numbers(30), learners, out=tmp_path / "run", **{"target": "y", "jobs": 1} | options)
    assert not (tmp_path / "run").exists()


def test_a_table_counts_once_and_is_never_overwritten(numbers, tmp_path):
    with pytest.raises(fw.FoldwiseError, match="would count as two data sets"):
        fw.benchmark([numbers(), numbers()], "baseline", target="y", **QUICK)
    with pytest.raises(fw.FoldwiseError, match="Give those options to Task"):
        fw.benchmark(fw.Task(numbers(), "y"), "baseline", group="a", **QUICK)
    fw.benchmark(numbers(), "baseline", target="y", out=tmp_path, **QUICK)
    numbers().to_csv(tmp_path / "scores.csv", index=False)
    with pytest.raises(fw.FoldwiseError, match="would be overwritten"):
        fw.benchmark(tmp_path / "scores.csv", "baseline", target="y", out=tmp_path, **QUICK)
    with pytest.raises(fw.FoldwiseError, match="holds other files"):
        fw.benchmark(numbers(), "baseline", target="y", out=tmp_path / "predictions", **QUICK)
