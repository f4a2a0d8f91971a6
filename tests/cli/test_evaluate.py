import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli import app


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def scored(tmp_path):
    random = np.random.default_rng(0)
    chance = random.random(200)
    table = {"y": np.where(random.random(200) < chance, "yes", "no"), "p": chance, "old": (chance > 0.8) * 1}
    pd.DataFrame(table | {"site/ward": ["[red]", "b"] * 100}).to_csv(tmp_path / "scored.csv", index=False)
    return tmp_path / "scored.csv"


def test_a_run_is_scored_as_json(scored, tmp_path):
    model = fw.fit(scored, "y", trials=1, learners="linear", jobs=1, out=tmp_path / "run")
    printed = json.loads(evaluate(tmp_path / "run", scored, "--json", "--by", "old").stdout)
    assert (printed["metric"], printed["rows"]) == ("log_loss", 200)
    assert printed["estimate"] == pytest.approx(model.estimate.to_dict())
    assert printed["baseline"]["value"] == pytest.approx(model.baseline.value)
    assert [each["code"] for each in printed["findings"]] == ["training_rows"]
    assert [row["subgroup"] for row in printed["subgroups"][0]["table"]] == ["0", "1"]


def test_columns_are_scored_in_words_and_charts(scored, tmp_path):
    columns = ["--target", "y", "--predicted", "p", "--baseline", "old", "--by", "site/ward"]
    said = evaluate(scored, *columns, "--metric", "auc,f2", "--plots", tmp_path / "plots").stdout
    assert said.startswith("auc 0.8")
    for words in ("positive class is 'yes'", "f2", "only labels", "fn / fp", "Confusion", "slope", "[red]"):
        assert words in said
    charts = ["by_site_ward", "confusion", "cost_curve", "precision_recall", "reliability", "roc"]
    assert sorted(path.stem for path in (tmp_path / "plots").iterdir()) == charts


def test_one_argument_alone_shows_both_ways_to_call(scored):
    with pytest.raises(fw.FoldwiseError, match=r"RUN new\.csv.*--predicted"):
        evaluate(scored)
