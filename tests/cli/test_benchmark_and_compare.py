import json

import pandas as pd

EXPERIMENT = """
cv = 3

[learners]
plain = "baseline"
bent = { learner = "linear", ramps = 3 }
mine = "methods:by_task"

[[tables]]
path = "churn.csv"
target = "churn"
metric = "auc"

[[tables]]
path = "line.csv"
target = "y"
"""
METHODS = """
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR
print("imported")
by_task = {"classification": LogisticRegression(), "regression": SVR(verbose=True)}
"""


def test_an_experiment_file_ends_in_a_verdict(customers, numbers, tmp_path, command):
    (study := tmp_path / "study").mkdir()
    customers().to_csv(study / "churn.csv", index=False)
    numbers().to_csv(study / "line.csv", index=False)
    (study / "e.toml").write_text(EXPERIMENT)
    (study / "methods.py").write_text(METHODS)
    ran = command("benchmark", "study/e.toml", "--out", "run", "--jobs", 1, "--json")
    result = json.loads(ran.stdout)
    assert result["fitted"] == 18 and not result["failures"] and "18 of 18 fits" in ran.stderr
    assert [table["metric"] for table in result["datasets"]] == ["auc", "rmse"]
    assert result["comparison"]["mean_ranks"]["plain"] == 3
    assert (
        len(pd.read_csv(tmp_path / "run" / "scores.csv")) == 18
        and (tmp_path / "run" / "verdict.png").exists()
    )
    assert len(pd.read_parquet(tmp_path / "run" / "predictions" / "02-line.parquet")) == 3 * 300
    shown = command("compare", "run").stdout
    assert shown.startswith(result["comparison"]["verdict"]) and "too few data sets" in shown


def test_a_bare_table_needs_its_direction_and_is_not_overwritten(tmp_path, command):
    text = "name;old;new\n" + "".join(f"set {k};0,{k}2;0,{k}1\n" for k in range(1, 8))
    (tmp_path / "verdict-scores.csv").write_text(text)
    for extra, message in ((), "--higher-is-better"), (("--lower-is-better", "--out", "."), "overwritten"):
        refused = command("compare", "verdict-scores.csv", *extra)
        assert (refused.returncode, refused.stdout) == (2, "") and message in refused.stderr
    shown = command("compare", "verdict-scores.csv", "--lower-is-better").stdout
    assert shown.startswith("new performed significantly better than old on 7 data sets")
    assert "p = 0.0156" in shown and "sign test" in shown
