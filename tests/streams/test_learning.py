import importlib.util
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB

import foldwise as fw

ONLINE = [{"learner": name} for name in ("linear", "naive-bayes", "mlp", "hoeffding-tree")]
REFITTED = [{"learner": "tree", "window": 1000}, {"approach": "reservoir", "window": 500}]


def codes(model):
    return {finding.code for finding in model.findings}


def test_the_linear_learner_comes_close_to_scikit_learns_on_all_rows(flow):
    rows, new = flow(8000), flow(4000, seed=1)
    model = fw.stream(rows, "label")
    peer = LogisticRegression().fit(pd.get_dummies(rows.iloc[:, :3]), rows.label)
    best = log_loss(new.label, peer.predict_proba(pd.get_dummies(new.iloc[:, :3])))
    assert log_loss(new.label, model.predict_proba(new)) < best + 0.01
    held, found = model.out_of_fold, model.stream.overall["log_loss"].estimate
    assert found.value == pytest.approx(log_loss(held.observed, held[["p_no", "p_yes"]]))
    assert found.low < best < found.high + 0.01
    assert (model.stream.scored, model.stream.alarms, codes(model)) == (8000 - 32, 0, set())


def test_naive_bayes_agrees_with_scikit_learns(flow):
    rows = flow(3200).drop(columns="plan")
    peer = GaussianNB().fit(rows[["a", "b"]], rows.label).predict_proba(rows[["a", "b"]])
    assert np.abs(fw.stream(rows, "label", learner="naive-bayes").predict_proba(rows) - peer).max() < 0.01


@pytest.mark.parametrize("learner", ["linear", "mlp"])
def test_numbers_are_learned_down_to_their_noise_with_honest_ranges(flow, learner):
    model, new = (
        fw.stream(flow(6000, target="amount"), "amount", learner=learner),
        flow(seed=1, target="amount"),
    )
    assert 0.49 < model.estimate.value < 0.6
    low, high = model.predict_interval(new, 0.9).T
    assert 0.89 < np.mean((low < new.amount) & (new.amount < high)) < 0.97


@pytest.mark.parametrize("options", ONLINE + REFITTED, ids=str)
def test_the_saved_model_is_the_one_that_would_score_the_next_row(flow, options):
    rows = flow(2501)
    rows.loc[1500::7, "plan"], rows.loc[1800:2400:9, "label"] = "new", "maybe"
    before, after = fw.stream(rows[:-1], "label", **options), fw.stream(rows, "label", **options)
    scored = after.out_of_fold[["p_no", "p_yes", "p_maybe"]].to_numpy()
    assert np.allclose(before.predict_proba(rows[-1:]), scored[-1], atol=1e-6)


def test_a_regression_tree_is_saved_as_it_predicts(flow):
    rows = flow(2001, target="amount")
    before, after = (fw.stream(some, "amount", learner="hoeffding-tree") for some in (rows[:-1], rows))
    assert before.predict(rows[-1:])[0] == pytest.approx(after.out_of_fold.prediction.iloc[-1])
    assert len(set(before.predict(rows))) > 2


@pytest.mark.parametrize("options", [*ONLINE[:3], {"learner": "knn", "window": 500}], ids=str)
def test_noise_shows_no_skill_even_to_a_learner_with_a_perfect_memory(flow, options):
    rows = flow(2000).assign(label=flow(2000, seed=1).label)
    model = fw.stream(rows, "label", **options)
    assert "no_skill" in codes(model)
    assert model.stream.overall["accuracy"].estimate.value < 0.58


def test_outcomes_that_come_in_runs_raise_the_baseline(flow):
    model = fw.stream(flow().assign(label=np.arange(4000) // 100 % 2), "label")
    assert model.stream.overall["accuracy"].baseline.value == pytest.approx(1 - 39 / 3968)
    assert model.stream.overall["accuracy"].by == "the previous outcome"
    assert "no_skill" in codes(model)


@pytest.mark.parametrize("options", [ONLINE[1], REFITTED[1]], ids=str)
def test_a_drift_is_dated_and_recovered_from(flow, options):
    rows, new = flow(5500, drift=4000), flow(2001, drift=1, seed=1)[1:]
    watched, blind = (fw.stream(rows, "label", drift=drift, **options) for drift in ("scan", "none"))
    (recovery,) = watched.stream.recoveries
    assert abs(recovery.began - 4000) < 40
    assert recovery.replaced < 4400
    assert np.mean(watched.predict(new) == new.label) > 0.86
    assert np.mean(blind.predict(new) == new.label) < 0.3


@pytest.mark.parametrize("options", [*ONLINE[:3], REFITTED[0]], ids=str)
def test_a_late_class_is_a_miss_at_first_and_then_learned(flow, options):
    rows = flow(5000)
    rows["label"] = np.where((rows.index >= 3000) & (rows.b > 1), 7, rows.label == "yes")
    model = fw.stream(rows, "label", **options | {"window": 2000})
    assert model.classes_.tolist() == [0, 1, 7]
    assert model.out_of_fold.query("observed == 7").p_7.iloc[0] == 0
    assert model.predict({"a": 0, "b": 2, "plan": "plus"}).tolist() == [7]
    assert "late_class" in codes(model)


@pytest.mark.parametrize("known", [["x"], ["x", "y"], ["x", "y", "z"]])
def test_a_late_category_gets_its_own_effect(flow, known):
    rows = flow(6000, target="amount").assign(shop=np.resize(known, 6000).astype(object))
    rows.loc[3000::5, "shop"] = "late"
    rows["amount"] += 2 * (rows.shop == "late")
    model = fw.stream(rows, "amount", window=1000, drift="none")
    old, late = model.predict([{"a": 0, "b": 0, "plan": "pro", "shop": shop} for shop in ("x", "late")])
    assert late - old == pytest.approx(2, abs=0.2)


def test_records_may_leave_out_a_column_that_starts_blank(flow):
    rows = flow(5000, target="amount").to_dict("records")
    for at, row in enumerate(rows[:1500]):
        row["a"] = None
        if at > 1000:
            del row["a"]
    model = fw.stream(iter(rows), "amount", window=1000)
    assert model.estimate.value < 0.6


def test_a_target_that_starts_with_one_value_is_waited_for(flow):
    rows = flow(5000)
    rows.loc[:2499, "label"] = "no"
    model = fw.stream(rows, "label")
    (finding,) = (each for each in model.findings if each.code == "one_outcome")
    assert model.stream.rows + finding.evidence["count"] == 5000
    with pytest.raises(fw.FoldwiseError, match="only one class"):
        fw.stream(rows[:2500], "label")


def test_amounts_mistaken_for_classes_are_refused(flow):
    rows = flow(target="amount")
    rows.loc[:1200, "amount"] = np.resize([0, 1], 1201)
    with pytest.raises(fw.FoldwiseError, match="--task regression"):
        fw.stream(rows, "amount")


def test_evaluate_never_scores_the_streams_rows_by_a_model_that_learned_them(flow):
    rows = flow(3000).assign(label=flow(3000, seed=1).label)
    model = fw.stream(rows, "label", learner="random-forest", approach="reservoir", window=600, every=2000)
    assert fw.evaluate(model, rows).rows == 600
    assert fw.evaluate(model, rows[:2000])["accuracy"].value < 0.56


def test_memory_does_not_grow_with_the_rows(flow):
    sizes = []

    def pieces():
        for seed in range(24):
            sizes.append(tracemalloc.get_traced_memory()[0])
            yield flow(2000, seed=seed)

    tracemalloc.start()
    fw.stream(pieces(), "label", window=1000)
    tracemalloc.stop()
    assert sizes[-1] - sizes[4] < 150_000  # one float kept for each row would take 300,000


@pytest.mark.parametrize("options", [{"learner": "hoeffding-tree"}, {"drift": "adwin"}])
def test_a_missing_extra_is_named(flow, monkeypatch, options):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(fw.FoldwiseError, match=r'pip install "river>=[\d.]+"'):
        fw.stream(flow(), "label", **options)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"learner": "hoefding-tree"}, "Did you mean 'hoeffding-tree'"),
        ({"learner": "knn", "approach": "incremental"}, "cannot learn row by row"),
        ({"learner": "knn,tree"}, "one learner"),
        ({"every": 500}, "--approach window"),
        ({"window": 10}, "from 256 up"),
        ({"learner": "naive-bayes"}, "only classes"),
    ],
)
def test_a_bad_option_is_refused_and_leaves_no_folder(flow, tmp_path, options, told):
    with pytest.raises(fw.FoldwiseError, match=told):
        fw.stream(flow(100, target="amount"), "amount", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_one_wild_target_is_scored_in_full_but_spoils_no_model(flow):
    rows, new = flow(target="amount"), flow(seed=1, target="amount")
    rows.loc[1500, "amount"] = 1e12
    model = fw.stream(rows, "amount", drift="none")
    assert model.estimate.value == pytest.approx(1e12 / np.sqrt(4000 - 32))
    assert np.std(model.predict(new) - new.amount) < 0.7
