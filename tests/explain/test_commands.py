import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli import app
from foldwise.workflows.explain import Request


@pytest.fixture(scope="module")
def run(tmp_path_factory, customers):
    folder, table = tmp_path_factory.mktemp("explain"), customers(300)
    table.to_csv(folder / "train.csv", index=False)
    table.drop(columns="churn")[:25].to_csv(folder / "new.csv", index=False)
    fw.fit(
        folder / "train.csv", "churn", trials=2, cv=3, learners="lightgbm,linear", out=folder / "run", jobs=1
    )
    return folder


def ask(run, command, table, *options):
    line = [command, run / "run", run / table, *options]
    return CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False).stdout


def test_fit_stores_importance_and_effects_and_repeats_them(run):
    stored = fw.load(run / "run").explanation
    assert stored.importance.names[0] == "usage" and stored.importance.rows == 300
    assert list(stored.effects) == [name for name in stored.importance.names if name != "note"]
    assert (np.diff(stored.effects["usage"].values[::10]) > 0.1).all()
    again = fw.fit(run / "train.csv", "churn", trials=2, cv=3, learners="lightgbm,linear", jobs=2).explanation
    assert again.importance.to_dict() == stored.importance.to_dict()
    assert again.effects["joined"].to_dict() == stored.effects["joined"].to_dict()


def test_a_very_wide_table_gets_its_likeliest_columns_measured():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 1500))).add_prefix("c")
    model = fw.fit(X.assign(y=X.c1400 + X.c3 / 2), "y", trials=1, cv=2, learners="extra-trees", jobs=1)
    found = model.explanation.importance
    assert found.names[0] == "c1400" and "of 1,500 columns" in found.note


def test_the_whole_model_in_words_json_and_charts(run, tmp_path):
    words = ask(run, "explain", "train.csv")
    assert "never saw them" in words and "usage: probability of Yes" in words
    methods = "--method", "importance,ale,anova,interactions,surrogate", "--sample", 100
    assert "Main effects keep" in ask(run, "explain", "train.csv", *methods, "--pair", "usage", "plan")
    found = json.loads(
        ask(run, "explain", "train.csv", "--json", "--method", "importance", "--together", "usage,plan")
    )
    assert [line["column"] for line in found["importance"]["table"]] == ["usage,plan"]
    ask(run, "explain", "new.csv", "--column", "joined", "--plots", tmp_path)
    assert (tmp_path / "effects-1-joined.png").read_bytes().startswith(b"\x89PNG")


def test_an_option_asks_for_its_method_and_none_is_passed_over(run):
    found = json.loads(ask(run, "explain", "train.csv", "--json", "--column", "usage", "--conditional"))
    assert "like rows" in found["importance"]["note"] and list(found["effects"]) == ["usage"]
    assert Request(testing={"permutations": 50}).wanted == ["pimp"]
    with pytest.raises(fw.FoldwiseError, match="along one column"):
        ask(run, "explain", "train.csv", "--method", "ice", "--pair", "usage", "plan")


def test_without_outcomes_the_stored_importance_stands_in(run):
    assert "This is what fit measured" in ask(run, "explain", "new.csv")
    with pytest.raises(fw.FoldwiseError, match="no column 'churn'"):
        ask(run, "explain", "new.csv", "--conditional")


def test_one_row_adds_up_to_what_predict_gives_and_shares_its_top_reason(run):
    lines = list(csv.DictReader(ask(run, "predict", "new.csv", "--reasons", 3).splitlines()))
    assert len(lines) == 25 and list(lines[0])[-3:] == ["reason_1", "reason_2", "reason_3"]
    line = min(lines, key=lambda line: float(line["p_Yes"]))
    found = json.loads(ask(run, "explain", "new.csv", "--row", lines.index(line) + 1, "--json"))
    parts = {each["column"]: each["shapley"] for each in found["shap"]["table"]}
    assert found["prediction"] == line["prediction"] == "No"
    assert found["shap"]["base"] + sum(parts.values()) == pytest.approx(float(line["p_No"]))
    assert line["reason_1"].startswith(max(parts, key=parts.get)) and "(-0." in line["reason_1"]
    words = ask(run, "explain", "new.csv", "--row", lines.index(line) + 1, "--method", "shap,lime")
    assert "new.csv, is 'No'" in words and "raises it by" in words and "Fidelity" in words


def test_a_mistake_is_one_sentence(run, command):
    done = command("explain", run / "run", run / "new.csv", "--row", 26)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "error: --row counts from 1, and new.csv has 25 rows, so not 26.\n"


def test_reasons_import_no_training_library(run):
    script = (
        "import sys; from foldwise.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "assert not {'sklearn', 'lightgbm'} & set(sys.modules)"
    )
    line = [sys.executable, "-c", script, "predict", run / "run", run / "new.csv", "--reasons", "2"]
    assert b"reason_2" in subprocess.run(line, capture_output=True, check=True).stdout
