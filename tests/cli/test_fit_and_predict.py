import io
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import foldwise as fw

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def test_from_a_file_to_predictions(command, customers, tmp_path):
    customers().to_csv(tmp_path / "train.csv", index=False, sep=";", decimal=",")
    rows = customers(30, 1).drop(columns="churn").assign(id=[f"{k:03d}" for k in range(29)] + ["=1+1"])
    rows.to_csv(tmp_path / "new.csv", index=False)
    fitted = json.loads(
        command("fit", "train.csv", "--target", "Churn", "--trials", 2, "--jobs", 1, "--json").stdout
    )
    assert (fitted["task"], fitted["metric"], fitted["rows"], fitted["positive"]) == (
        "classification",
        "log_loss",
        400,
        "Yes",
    )
    assert fitted["features"] == ["usage", "plan", "joined", "note"] and fitted["findings"] == []
    assert fitted["estimate"]["low"] < fitted["estimate"]["high"] < fitted["baseline"]["value"]

    printed = command("predict", fitted["out"], "new.csv", "--keep", "id", "--interval", 0.9).stdout
    table = pd.read_csv(io.StringIO(printed), dtype={"id": str})
    assert list(table) == ["id", "prediction", "p_No", "p_Yes", "in_set_No", "in_set_Yes"]
    assert table.id[7] == "007" and not table.id[29].startswith("=")
    np.testing.assert_allclose(
        table[["p_No", "p_Yes"]], fw.load(tmp_path / fitted["out"]).predict_proba(rows)
    )

    before = (tmp_path / "new.csv").read_bytes()
    assert command("predict", fitted["out"], "new.csv", "--out", "./new.csv").returncode == 2
    assert (tmp_path / "new.csv").read_bytes() == before
    assert command("predict", fitted["out"], "-", input="usage,plan,joined,note\n").stdout.count("\n") == 1
    lacking = command("predict", fitted["out"], "-", "--out", "p.csv", input="usage,joined,note\n1,,\n")
    assert lacking.returncode == 2 and "'plan'" in lacking.stderr and not (tmp_path / "p.csv").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "t.csv"),
        ("a,yy\n1,2\n", "Did you mean 'yy'"),
        ("a,y\n", "no rows"),
        ("a,y\n1,u\n2,u\n", "one class"),
    ],
)
def test_a_mistake_gets_one_sentence_and_status_2(text, words, command, tmp_path):
    if text:
        (tmp_path / "t.csv").write_text(text)
    result = command("fit", "t.csv", "--target", "y", "--jobs", 1)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ") and words in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "foldwise-runs").exists()


def test_the_demo_prints_the_estimate_beside_the_baseline(command):
    result = command("demo", "--budget", 1)
    assert result.returncode == 0
    assert all(
        words in result.stdout
        for words in ("95% interval", "baseline", "Leaderboard", "Saved in", "malignant")
    )


def test_help_imports_nothing_heavy():
    loaded = subprocess.check_output(
        [sys.executable, "-c", "import foldwise.cli, sys; print(*sys.modules)"], text=True
    )
    assert not set(loaded.split()) & {"numpy", "pyarrow", "pandas", "numba"}


def stopped_fit(folder, how):
    """Start a long fit, signal it once two candidates are in its ledger, and give its status and workers."""
    line = [
        sys.executable,
        "-m",
        "foldwise",
        "fit",
        "t.csv",
        "--target",
        "y",
        "--trials",
        "500",
        "--jobs",
        "1",
        "--out",
        "run",
    ]
    process = psutil.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None and not (folder / "run/ledger/0002.trial.zip").exists():
        time.sleep(0.02)
    children = process.children(recursive=True)
    process.send_signal(how)
    return process.wait(), children


@posix
def test_ctrl_c_keeps_the_best_model_so_far(numbers, tmp_path):
    numbers().to_csv(tmp_path / "t.csv", index=False)
    assert stopped_fit(tmp_path, signal.SIGINT)[0] == 130
    model = fw.load(tmp_path / "run")
    assert model.summary.interrupted and model.estimate.high < model.baseline.low


@posix
def test_after_a_kill_the_run_resumes_and_no_worker_is_left(numbers, tmp_path):
    numbers().to_csv(tmp_path / "t.csv", index=False)
    _, children = stopped_fit(tmp_path, signal.SIGKILL)
    with pytest.raises(fw.FoldwiseError, match="no model yet"):
        fw.load(tmp_path / "run")
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("run/ledger/*.trial.zip")}
    model = fw.fit(tmp_path / "t.csv", "y", trials=len(stamps), jobs=1, out=tmp_path / "run")
    assert len(model.leaderboard) == len(stamps) + 1
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    _, alive = psutil.wait_procs(children, timeout=10)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
