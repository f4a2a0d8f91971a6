"""What a model prints is what it predicts."""

import re

import numpy as np
import pandas as pd
import pytest

import foldwise as fw

QUICK = {"trials": 1, "cv": 3, "jobs": 1}


def flats(rows=400):
    rng = np.random.default_rng(0)
    area, town = (
        rng.normal(80, 20, rows).round(1),
        rng.choice(["Ayr", "Bath", "Cork"], rows, p=[0.5, 0.3, 0.2]),
    )
    return pd.DataFrame({"area": area, "town": town}), rng


def coefficients(text):
    return {words: float(value) for value, words in re.findall(r"^ *([-+][\d.e+-]+)  (.*)$", text, re.M)}


def level(terms, town):
    return sum(value for words, value in terms.items() if words.startswith(f"if town is '{town}'"))


def test_a_line_is_printed_in_the_users_units():
    table, rng = flats()
    table["price"] = 1000 + 50 * table.area + 300 * (table.town == "Bath") + rng.normal(size=400)
    terms = coefficients(fw.fit(table, "price", learners="linear", **QUICK).describe())
    assert terms["constant"] == pytest.approx(1000, abs=2) and terms["times area"] == pytest.approx(
        50, abs=0.02
    )
    assert level(terms, "Bath") == pytest.approx(300, abs=1)


def test_printed_log_odds_give_the_probabilities_of_the_positive_class():
    table, rng = flats()
    table["sold"] = np.where((table.area - 95) / 8 + rng.logistic(size=400) > 0, "fast", "slow")
    table.loc[::9, "area"] = np.nan
    model = fw.fit(table, "sold", learners="linear", **QUICK)
    terms = coefficients(model.describe())
    base = terms["constant"] + level(terms, "Cork")
    odds = base + np.array([90 * terms["times area"], terms["if area is blank"]])
    chances = model.predict_proba({"area": [90, None], "town": ["Cork", "Cork"]})[:, 0]
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), chances, atol=1e-3)


def test_a_glm_prints_the_log_of_the_rate():
    table, rng = flats(2000)
    table["calls"] = rng.poisson(np.exp(1 + 0.02 * table.area))
    terms = coefficients(fw.fit(table, "calls", learners="glm", **QUICK).describe())
    assert terms["constant"] == pytest.approx(1, abs=0.08) and terms["times area"] == pytest.approx(
        0.02, abs=1e-3
    )


def test_a_tree_with_a_branch_for_each_category():
    table, _ = flats()
    table["kind"] = np.select([table.town == "Ayr", table.town == "Bath", table.area > 80], list("abc"), "d")
    lines = fw.fit(table, "kind", learners="tree(branches=each)", **QUICK).describe().splitlines()
    plain = [re.sub(r" \(\d+%\)|(79|80)[.\d]*", "", line) for line in lines]
    assert plain == [
        "if town is 'Ayr': a",
        "if town is 'Bath': b",
        "if town is 'Cork':",
        "    if area <= : d",
        "    if area > : c",
    ]


def test_rules_can_be_followed_by_hand():
    table, rng = flats()
    table["big"] = np.where((table.area > 90) & (table.town != "Ayr") | (rng.random(400) < 0.03), "yes", "no")
    model = fw.fit(table, "big", learners="rules", **QUICK)
    decided = pd.Series(None, table.index, object)
    for line in model.describe().splitlines():
        test, label = re.fullmatch(r"(?:(?:else )?if (.*)|otherwise): (\w+) .*", line).groups()
        test = re.sub(r"is (not )?(?:one of )?('\w+'(?:, '\w+')*)", r"\1in [\2]", test or "area > 0")
        decided[decided.isna() & table.eval(test)] = label
    assert (decided == model.predict(table)).all() and np.mean(decided == table.big) > 0.95


def test_a_branch_names_only_what_can_reach_it():
    table, rng = flats(900)
    table.loc[::7, "area"] = np.nan
    steps = 100 * (table.area > 70) + 40 * (table.area > 95)
    table["y"] = np.where(table.town == "Ayr", 1000 + steps, 30 * (table.town == "Bath")) + rng.random(900)
    text = fw.fit(table, "y", learners="tree(pruning=0.00001)", **QUICK).describe()
    assert [re.sub(r" [\d.,]+", "", line) for line in text.splitlines()] == [
        "if town is 'Ayr':",
        "    if area <= (or blank):",
        "    if area >:",
        "        if area <=:",
        "        if area >:",
        "if town is 'Cork':",
        "if town is 'Bath':",
    ]


def test_the_cost_of_being_readable_is_reported(numbers):
    table = numbers(500).assign(y=lambda t: np.sin(3 * t.a) * np.cos(6 * t.b) + t.y / 30)
    model = fw.fit(table, "y", learners="interpretable", trials=3, cv=3, jobs=1)
    assert model.summary.black_box.advantage.high < 0 and model.describe() and len(model.parts) == 1
    assert model.leaderboard.iloc[0][["candidate", "weight"]].tolist() == ["lightgbm", 0]


def test_a_chain_says_which_label_of_an_earlier_target_counts_as_one(numbers):
    table = numbers().assign(y=lambda t: np.where(t.y > 0, "up", "down"), z=lambda t: t.b > 0.5)
    text = fw.fit(table, ["y", "z"], chain=True, learners="linear", **QUICK)["z"].describe()
    assert "times y" in text and text.endswith("y stands for 1 if it is 'up', and for 0 if it is 'down'.")


def test_a_forest_has_no_short_form(numbers):
    assert fw.fit(numbers(), "y", learners="extra-trees", **QUICK).describe() is None
