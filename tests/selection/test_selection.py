import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Ridge

import foldwise as fw
from foldwise.prepare.sample import Sample
from foldwise.selection.evidence import Evidence
from foldwise.selection.registry import METHODS, Selector
from foldwise.splits.structure import Structure


def table(rows=300, columns=12, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    frame["kind"] = rng.choice(list("abcd"), rows)
    return frame.assign(y=2 * frame.x3 - frame.x7 + 2 * (frame.kind == "b") + rng.normal(size=rows) / 2)


def sample_of(frame):
    task, rows = fw.Task(frame, "y"), np.arange(len(frame))
    return Sample(task.schema, task.X, task.y / task.y.std(), np.ones(len(rows)), 0, Structure(rows), 0)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_finds_the_columns_and_asks_for_no_others(method, tmp_path):
    fw.fit(table(), "y", select=method, learners="linear", trials=5, cv=3, jobs=1, out=tmp_path)
    model, new = fw.load(tmp_path), table(500, seed=1)
    assert model.features == ["x3", "x7", "kind"] == list(model.selection.columns)
    assert model.selection.table.share_of_folds[:4].tolist() == [1, 1, 1, 0]
    curve = model.selection.curve.set_index("columns").rmse
    assert curve[3] < 0.6 * curve[2] if 2 in curve else curve[3] < 0.6
    assert np.std(model.predict(new[model.features]) - new.y) < 0.6
    assert model.predict_interval(new[model.features]).shape == (500, 2)
    json.dumps(model.to_dict(), allow_nan=False)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_stepwise_methods_choose_as_scikit_learn_does(direction):
    frame = table(120, 9).drop(columns="kind")
    frame.iloc[:, :9] += frame.x0.to_numpy()[:, None]
    sample = sample_of(frame)
    ranked, X = Selector(direction).rank(sample, bends=False), Evidence.of(sample).X
    for count in (1, 3, 6):
        options = {"direction": direction, "cv": sample.splits, "scoring": "neg_mean_squared_error"}
        theirs = SequentialFeatureSelector(Ridge(), n_features_to_select=count, **options).fit(X, sample.y)
        assert sorted(ranked[:count]) == theirs.get_support(indices=True).tolist()


@pytest.mark.parametrize(
    ("method", "found"), [("pearson", False), ("mutual-information", True), ("forward", True)]
)
def test_a_bowl_is_found_by_the_methods_that_can_bend(method, found):
    frame = table(600).assign(y=lambda t: np.abs(t.x5) + t.x2 / 4)
    assert (Selector(method).rank(sample_of(frame), bends=True)[0] == 5) == found


def test_selection_on_noise_finds_no_skill_unless_it_has_seen_the_held_out_rows():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(80, 500))).add_prefix("x").assign(y=np.arange(80) % 2)
    options = {"learners": "linear", "trials": 1, "cv": 4, "jobs": 1, "metric": "auc"}
    inside = fw.fit(noise, "y", select="pearson:15", **options)
    leaked = fw.fit(noise[noise.corrwith(noise.y).abs().nlargest(16).index], "y", **options)
    assert inside.estimate.low < 0.5 and inside.findings[0].code == "no_skill"
    assert leaked.estimate.low > 0.6


@pytest.mark.parametrize(("select", "words"), [("laso", "'lasso'"), ("lasso:0", "from 1 up")])
def test_a_bad_method_is_named(select, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.fit(table(), "y", select=select)
