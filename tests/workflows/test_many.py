import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, hamming_loss, r2_score

import foldwise as fw

QUICK = {"learners": "linear", "trials": 1, "cv": 3, "jobs": 1}
LABELS = ["p", "q", "r"]


def papers(rows=600, seed=0):
    """`q` is nearly always the opposite of `p`, which the features hardly foretell. `r` is rare."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    p = 0.3 * a + rng.logistic(size=rows) > 0
    labels = {"p": p, "q": p == (rng.random(rows) < 0.02), "r": 3 * b + rng.logistic(size=rows) > 5}
    return pd.DataFrame({"a": a, "b": b} | {name: values * 1 for name, values in labels.items()})


@pytest.mark.parametrize("chain", [False, True])
def test_joint_measures_are_scikit_learns_and_the_estimates_hold(chain, tmp_path):
    fw.fit(papers(), LABELS, chain=chain, out=tmp_path, **QUICK)
    model, new = fw.load(tmp_path), papers(3000, 1)
    said, card = model.predict(new[["a", "b"]]), fw.evaluate(model, new)
    expected = {
        "hamming_loss": hamming_loss(new[LABELS], said),
        "subset_accuracy": accuracy_score(new[LABELS], said),
        "micro_f1": f1_score(new[LABELS], said, average="micro"),
        "macro_f1": f1_score(new[LABELS], said, average="macro"),
    }
    assert card.table.value.to_dict() == pytest.approx(expected)
    assert all(model.scores[name].low < value < model.scores[name].high for name, value in expected.items())
    # Were the true `p` allowed to reach its score, `q` would look all but certain.
    assert model.features == ["a", "b"] and model["q"].estimate.value > 0.6
    assert card.targets["q"]["accuracy"].value == pytest.approx(np.mean(said[:, 1] == new.q))
    np.testing.assert_allclose(model.predict_proba(new)[:, 2], model["r"].predict_proba(new)[:, 1])
    assert fw.evaluate(model, papers()).estimate.value == pytest.approx(model.estimate.value)
    assert fw.Explainer(model, new[:500], "r").importance(2).names[0] == "b"
    if chain:
        assert (said[:, 0] != said[:, 1]).all()


def test_every_fold_gets_its_share_of_a_rare_label():
    held = fw.fit(papers(), LABELS, **QUICK)["r"].out_of_fold
    assert np.ptp(held.groupby("fold")["observed"].sum()) <= 1


@pytest.mark.parametrize("chain", [False, True])
def test_several_numbers_and_rows_that_lack_one(chain, numbers):
    train, new = (numbers(2000, seed).assign(z=lambda t: t.y / 2 + 5 * t.b) for seed in (0, 1))
    train.loc[:9, "z"] = np.nan
    model = fw.fit(train, ["y", "z"], chain=chain, **QUICK)
    assert model.to_dict()["rows"] == 1990 and "missing_target" in [each.code for each in model.findings]
    truth = r2_score(new[["y", "z"]], model.predict(new))
    assert fw.evaluate(model, new).estimate.value == pytest.approx(truth)
    assert model.estimate.low < truth < model.estimate.high


@pytest.mark.parametrize(
    ("targets", "options", "words"),
    [
        (["p", "a"], {}, "different tasks"),
        (["p", "P"], {}, "once"),
        ("p", {"chain": True}, "several"),
        (LABELS, {"chain": True, "time": "a"}, "--time"),
    ],
)
def test_mistakes_are_named(targets, options, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.fit(papers(), targets, jobs=1, **options)


def test_from_the_command_line(command, tmp_path):
    papers().to_csv(tmp_path / "t.csv", index=False)
    fitted = command(
        "fit", "t.csv", "--target", "p", "--target", "r", "--trials", 1, "--jobs", 1, "--out", "run"
    )
    assert "hamming_loss" in fitted.stdout, fitted.stderr
    predicted = pd.read_csv(io.StringIO(command("predict", "run", "t.csv").stdout))
    assert list(predicted) == ["p_prediction", "p_p_0", "p_p_1", "r_prediction", "r_p_0", "r_p_1"]
    assert list(json.loads(command("evaluate", "run", "t.csv", "--json").stdout)["targets"]) == ["p", "r"]
    assert "--target" in command("describe", "run").stderr


def test_a_chain_for_recall_is_not_judged_against_calling_every_row():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    table = {"a": a, "b": b, "one": a > 0.8, "two": b > 0.8}
    model = fw.fit(table, ["one", "two"], chain=True, metric="recall", learners="linear", trials=1, jobs=1)
    assert "no_skill" not in [finding.code for finding in model.findings]
