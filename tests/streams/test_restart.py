import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import foldwise as fw


@pytest.fixture(scope="module")
def rows(flow):
    rows = flow(4000, drift=2000)
    rows.loc[2600::7, "plan"], rows.loc[3000::9, "label"] = "new", "maybe"
    return rows


def lines_of(rows):
    lines = rows.to_csv(index=False).splitlines(keepends=True)
    return [*lines[:50], "1,2\n", *lines[50:]]


@pytest.mark.parametrize(
    "options",
    [{}, {"learner": "mlp"}, {"learner": "naive-bayes"}, {"approach": "reservoir", "window": 500}],
    ids=str,
)
def test_a_growing_file_gives_the_model_of_one_unbroken_run(rows, tmp_path, options):
    path, lines = tmp_path / "t.csv", lines_of(rows)
    for end in 1111, 2200, len(lines), len(lines):  # the second stop has a challenger under way
        path.write_text("".join(lines[:end]))
        resumed = fw.stream(path, "label", out=tmp_path / "run", **options)
    whole, record = fw.stream(path, "label", **options), resumed.stream
    assert (record.rows, record.new_rows, record.known_rows, record.bad_lines) == (4000, 0, 4000, 1)
    assert record.recoveries == whole.stream.recoveries != ()
    assert np.allclose(record.curve, whole.stream.curve)
    assert np.allclose(fw.load(tmp_path / "run").predict_proba(rows), whole.predict_proba(rows))


def test_a_tree_is_kept_as_saved_and_warms_up_again_from_the_window(flow, tmp_path):
    rows, options = flow(5000), {"learner": "hoeffding-tree", "drift": "adwin", "window": 2000}
    first, again = (fw.stream(rows[:4000], "label", out=tmp_path, **options) for _ in range(2))
    assert np.array_equal(first.predict_proba(rows), again.predict_proba(rows))
    held = fw.stream(rows, "label", out=tmp_path, **options).out_of_fold.loc[4000:4300]
    assert np.mean(held.prediction == held.observed) > 0.72


def test_other_files_are_new_rows_and_each_is_learned_once(rows, tmp_path):
    rows[:1500].to_csv(tmp_path / "monday.csv", index=False)
    rows[1500:1510].to_json(tmp_path / "tuesday.jsonl", orient="records", lines=True)
    rows[1510:].to_parquet(tmp_path / "wednesday.parquet")
    names = ["monday.csv", "tuesday.jsonl", "monday.csv", "wednesday.parquet", "tuesday.jsonl"]
    totals = [fw.stream(tmp_path / name, "label", out=tmp_path / "run").stream.rows for name in names]
    assert totals == [1500, 1510, 1510, 4000, 4000]


def test_changed_rows_or_options_are_refused_and_the_run_is_kept(rows, tmp_path):
    fw.stream(rows[:2000], "label", out=tmp_path)
    with pytest.raises(fw.FoldwiseError, match="have changed"):
        fw.stream(rows.drop(index=700), "label", out=tmp_path)
    with pytest.raises(fw.FoldwiseError, match="differs in learner"):
        fw.stream(rows, "label", out=tmp_path, learner="mlp")
    assert fw.load(tmp_path).stream.rows == 2000


def test_ctrl_c_in_python_keeps_every_row_that_was_taken(rows):
    def interrupted():
        for at, row in enumerate(rows.to_dict("records")):
            if at == 1234:
                signal.raise_signal(signal.SIGINT)
            yield row

    model = fw.stream(interrupted(), "label")
    assert (model.stream.rows, model.summary.interrupted) == (1235, True)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def saved_rows(run, wanted):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if (path := run / "manifest.json").exists():
            rows = json.loads(path.read_text()).get("summary", {}).get("rows")
            if rows == wanted:
                return True
        time.sleep(0.05)
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_open_pipe_is_learned_from_and_its_replay_counts_nothing_twice(rows, tmp_path, command, ending):
    lines, arguments = lines_of(rows), ["stream", "-", "--target", "label", "--out", tmp_path / "run"]
    line = [sys.executable, "-m", "foldwise", *arguments, "--checkpoint", "0"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, text=True, **pipes) as process:
        try:
            for start, end in (0, 102), (102, 105):
                process.stdin.write("".join(lines[start:end]))
                process.stdin.flush()
                assert saved_rows(tmp_path / "run", end - 2)
            process.send_signal(getattr(signal, ending))
            process.wait(60)
        finally:
            process.kill()
        if ending == "SIGINT":
            assert process.returncode == 130
            assert "a stream of 103 rows" in process.stdout.read()
            assert "100 rows; last 68: log_loss" in process.stderr.read()
    found = json.loads(command(*arguments, "--json", input="".join(lines)).stdout)["stream"]
    assert (found["rows"], found["known_rows"], found["bad_lines"]) == (4000, 103, 1)


def test_the_command_leaves_a_page_and_a_model_and_loads_no_river(rows, tmp_path, command):
    (tmp_path / "river.py").write_text("raise ImportError")
    (tmp_path / "t.csv").write_text("".join(lines_of(rows)).replace("maybe", "<b>maybe") + "0,0,pro,secret\n")
    done = command("stream", "t.csv", "--target", "label")
    assert "line 51 of t.csv has 2 cells, not 4" in done.stdout
    (run,) = (tmp_path / "foldwise-runs").iterdir()
    page = (run / "report.html").read_text()
    assert "&lt;b&gt;maybe" in page
    assert "Drifts, latest first" in page
    assert "secret" not in page
    assert (
        command("predict", run, "-", input="a,b,plan\n-3,0,pro\n").stdout.splitlines()[1].startswith("yes,")
    )


def test_a_source_that_fails_loses_none_of_the_rows_it_gave(rows, tmp_path):
    def failing():
        yield from rows[:1234].to_dict("records")
        time.sleep(0.25)
        yield from rows[1234:1300].to_dict("records")
        raise ConnectionError

    with pytest.raises(ConnectionError):
        fw.stream(failing(), "label", out=tmp_path)
    assert fw.load(tmp_path).stream.rows == 1300
    again = fw.stream(iter(rows.to_dict("records")), "label", out=tmp_path).stream
    assert (again.rows, again.known_rows) == (4000, 1300)
