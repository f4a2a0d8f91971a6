import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

import foldwise as fw
from foldwise.errors import FoldwiseError


def customers(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    odds = 2 * table.a + table.b - 1.5
    return table.assign(
        shop=np.arange(rows) % 25,
        size=random.uniform(0.5, 2, rows),
        churn=np.where(odds > random.logistic(size=rows), "yes", "no"),
    )


TRAINING, NEW = customers(400, 0), customers(500, 1)
QUICK = {"trials": 1, "learners": "linear", "jobs": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "run"
    fw.fit(TRAINING, "churn", costs="fp=1,fn=4", group="shop", weight="size", out=folder, **QUICK)
    return folder


@pytest.fixture(scope="module")
def model(run):
    return fw.load(run)


def finding(card, code):
    return next((each for each in card.findings if each.code == code), None)


def test_a_model_is_scored_with_its_own_metric_threshold_weights_and_groups(run, model):
    card, called, actual = fw.evaluate(run, NEW), model.predict(NEW) == "yes", NEW.churn == "yes"
    costs = (called & ~actual) + 4 * (~called & actual)
    assert (card.metric, card.rows, card.findings) == ("cost", 500, ())
    assert card.estimate.value == pytest.approx(np.average(costs, weights=NEW["size"]))
    assert card.estimate.high < card.baseline.value
    chances = model.predict_proba(NEW)[:, 1]
    assert card["auc"].value == pytest.approx(peer.roc_auc_score(actual, chances, sample_weight=NEW["size"]))
    printed = json.loads(json.dumps(card.to_dict(), allow_nan=False))
    assert (printed["threshold"], printed["units"]) == (model.rule.threshold, {"kind": "groups", "count": 25})
    assert card.table.metric.tolist() == list(printed["scores"])


def test_training_rows_are_recognised_and_scored_out_of_fold(model):
    card = fw.evaluate(model, TRAINING.sample(frac=1, random_state=0))
    assert finding(card, "training_rows").evidence["count"] == 400
    assert vars(card.estimate) == pytest.approx(vars(model.estimate))
    memorised = peer.log_loss(TRAINING.churn, model.predict_proba(TRAINING), sample_weight=TRAINING["size"])
    assert memorised < card["log_loss"].value
    mixed = fw.evaluate(model, pd.concat([NEW, TRAINING[:50]]))
    assert finding(mixed, "training_rows").evidence == {"count": 50, "rows": 550}


def test_an_unseen_class_is_named_and_counted_as_wrong(model):
    odd = NEW.assign(churn=["paused", "Paused ", "gone", *NEW.churn[3:]], size=1)
    card, known = fw.evaluate(model, odd), fw.evaluate(model, odd[3:])
    assert finding(card, "unseen_class").evidence["classes"] == {"paused": 2, "gone": 1}
    assert card["accuracy"].value == pytest.approx(known["accuracy"].value * 497 / 500)
    assert card["log_loss"].value > known["log_loss"].value + 0.2
    assert card.confusion.table.loc["paused"].sum() == 2
    with pytest.raises(FoldwiseError, match="knows only 'no' and 'yes'"):
        fw.evaluate(model, NEW.assign(churn="perhaps"))


def test_missing_targets_roles_and_drift_are_reported(model):
    odd = NEW.drop(columns="shop").assign(a=NEW.a + 3, churn=[None] * 7 + list(NEW.churn[7:]))
    card = fw.evaluate(model, odd, costs="fp=1,fn=1")
    assert (card.rows, finding(card, "missing_target").evidence["count"]) == (493, 7)
    assert finding(card, "missing_role").columns == ("shop",)
    assert finding(card, "drift").columns == ("a",)
    assert finding(card, "other_costs")


def test_subgroups_are_scored_like_tables_of_their_own(model):
    card = fw.evaluate(model, NEW.assign(side=np.where(NEW.b > 0, "up", "down")), by="side", metric="brier")
    alone = fw.evaluate(model, NEW[NEW.b > 0], metric="brier")
    row = card.subgroups["side"].table.set_index("subgroup").loc["up"]
    expected = [
        alone.rows,
        alone.estimate.value,
        alone.estimate.low,
        alone.estimate.high,
        alone.baseline.value,
    ]
    assert row.tolist() == pytest.approx(expected)


def test_a_regression_baseline_suits_each_measure_and_a_function_must_be_passed_again():
    table = NEW.assign(spend=np.exp(NEW.a + NEW.b)).drop(columns="churn")
    own = fw.custom_measure(lambda y, guess: abs(y - guess).mean(), higher_is_better=False, name="own")
    model = fw.fit(table[:250], "spend", metric=own, test=table[250:], **QUICK)
    card, y = fw.evaluate(model, table[250:]), table.spend[250:]
    assert (card.metric, bool(finding(card, "metric_not_saved"))) == ("rmse", True)
    assert card.baselines["rmse"].value == pytest.approx(((y - table.spend[:250].mean()) ** 2).mean() ** 0.5)
    assert card.baselines["mae"].value == pytest.approx(abs(y - table.spend[:250].median()).mean(), rel=0.01)
    assert model.summary.test["estimate"]["value"] == pytest.approx(card["mae"].value)


def test_the_output_of_predict_scores_as_the_model_does(model):
    output = pd.DataFrame(model.columns(model.predict_proba(NEW))).assign(churn=NEW.churn, size=NEW["size"])
    bare, whole = fw.evaluate(table=output, target="churn", weight="size"), fw.evaluate(model, NEW)
    for name, found in bare.scores.items():
        assert found.value == pytest.approx(whole[name].value)


def test_bare_probabilities_for_many_classes_go_by_name_or_in_sorted_order():
    y = ["b", "a", "c", "b", "a"]
    chances = np.array([[2, 7, 1], [5, 3, 2], [1, 1, 8], [6, 3, 1], [4, 3, 3]]) / 10
    named = pd.DataFrame(chances[:, ::-1], columns=["p_c", "p_b", "p_a"])
    cards = [
        fw.evaluate(target=y, predicted=chances),
        fw.evaluate(target=y, predicted=named),
        fw.evaluate(table=named.assign(y=y), target="y", predicted=list(named)),
    ]
    assert [card.estimate.value for card in cards] == pytest.approx([peer.log_loss(y, chances)] * 3)
    absent = fw.evaluate(target=y[:2], predicted=named[:2])
    assert absent.estimate.value == pytest.approx(-np.log(0.7 * 0.5) / 2)


def test_bare_labels_get_only_measures_of_decisions():
    y, guess = list("aabbcc"), list("aabdcb")
    card = fw.evaluate(target=y, predicted=guess)
    assert (card.metric, "log_loss" in card.scores, card.reliability) == ("accuracy", False, None)
    assert card["f1"].value == pytest.approx(peer.f1_score(y, guess, average="macro"))
    assert list(card.plots()) == ["confusion"]
    assert fw.evaluate(target=[0, 1, 2, 2], predicted=[0, 1, 1, 2], metric="accuracy").estimate.value == 0.75


def test_a_lone_probability_is_of_the_positive_class_unless_its_name_says_otherwise():
    table = {"y": ["no", "no", "yes", "yes"], "p": [0.1, 0.3, 0.25, 0.8], "p_no": [0.9, 0.7, 0.75, 0.2]}
    for column in ("p", "p_no"):
        card = fw.evaluate(table=table, target="y", predicted=column, costs="fp=1,fn=4")
        assert (card["auc"].value, card.estimate.value) == (0.75, 0.25)
    assert fw.evaluate(table=table, target="y", predicted="p", positive="no")["auc"].value == 0.25


def test_bare_numbers_with_blanks_a_rival_and_times():
    y = np.arange(60) / 7
    guess = np.where(np.arange(60) < 2, np.nan, y + 1)
    card = fw.evaluate(
        target=y, predicted=guess, baseline=y + 3, time=np.arange(60), metric=["mae", "pinball:0.9"]
    )
    assert (card.rows, card.estimate.value, card["pinball:0.9"].value) == pytest.approx((58, 1, 0.1))
    assert (card.rival.verdict, card.evidence.units.kind) == ("better", "blocks of time")
    assert finding(card, "missing_prediction").evidence["count"] == 2


def test_predictions_without_skill_are_called_out_even_under_recall():
    y = np.arange(200) % 2
    assert "worse" in finding(fw.evaluate(target=y, predicted=0.8 - 0.6 * y), "no_skill").message
    assert finding(fw.evaluate(target=y, predicted=np.ones(200), metric="recall"), "no_skill")
    assert not finding(fw.evaluate(target=y, predicted=y, metric="recall"), "no_skill")


def test_rows_of_one_class_are_scored_as_far_as_they_can_be(model):
    card = fw.evaluate(model, NEW[NEW.churn == "no"], metric="auc")
    assert finding(card, "undefined_metric")
    assert card.roc is None
    assert json.loads(json.dumps(card.to_dict(), allow_nan=False))["estimate"]["value"] is None


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"model": [0, 1], "table": [0, 1]}, "target=y, predicted=p"),
        ({}, "give a model"),
        ({"target": [0, 1, 1], "predicted": [0, 1]}, "equally long"),
        ({"target": "y", "predicted": "p"}, "no table"),
        ({"table": NEW, "target": "churn"}, "--predicted"),
        ({"table": NEW, "target": "churn", "predicted": "a"}, "between 0 and 1"),
        ({"target": [0, 1], "predicted": [[0.5, 0.9], [0.5, 0.5]]}, "add up to 1"),
        ({"target": [0, 1], "predicted": np.full((2, 4), 0.25)}, "one column of probabilities for each"),
        ({"target": [0, 1], "predicted": [0, 1], "metric": "auc"}, "needs probabilities"),
        ({"target": [1, 2, 3] * 9, "predicted": [1.2, 2.1, 2.7] * 9}, "--task regression"),
    ],
)
def test_a_mistake_is_explained(given, says):
    with pytest.raises(FoldwiseError, match=says):
        fw.evaluate(**given)


def test_one_period_of_new_rows_gets_an_interval_for_that_period():
    rng = np.random.default_rng(0)
    y, group = rng.normal(size=300), np.arange(300) // 5
    predicted = y + 0.3 * rng.normal(size=300)
    card = fw.evaluate(target=y, predicted=predicted, group=group, time=np.full(300, 2024))
    assert card.estimate == fw.evaluate(target=y, predicted=predicted, group=group).estimate
    assert [finding.code for finding in card.findings] == ["few_moments"]
