"""--memory, from the file to the summary."""

import time

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.data.room import Room
from foldwise.trials.workers import Job, Workers


def test_a_table_past_the_cap_is_sampled_and_the_summary_says_so(command, tmp_path):
    x = np.random.default_rng(0).normal(size=(1_000_000, 2))
    pd.DataFrame({"x": x[:, 0], "y": x.sum(axis=1)}).to_parquet(tmp_path / "long.parquet")
    options = "--target", "y", "--learners", "linear", "--trials", 1, "--out", "run"
    done = command("fit", "long.parquet", *options, "--memory", "1GB")
    assert done.returncode == 0, done.stderr
    assert "1,000,000 rows of long.parquet are too many for 1 GB" in " ".join(done.stdout.split())
    model = fw.load(tmp_path / "run")
    assert model.summary.rows < 1_000_000 and model.estimate.low < 1 < model.estimate.high
    np.testing.assert_array_equal(model.held.y, x.sum(axis=1)[model.held.rows])


def test_rows_from_a_file_on_any_number_of_workers_give_the_same_model(numbers, tmp_path, monkeypatch):
    table, options = numbers(2000), {"learners": "linear,lightgbm", "trials": 2, "explain": False}
    monkeypatch.setattr(Room, "for_candidate", lambda *_: 0)
    sent = fw.fit(table, "y", jobs=1, **options)
    monkeypatch.setattr("foldwise.workflows.fit._SENT_BYTES", 0)
    filed = fw.fit(table, "y", jobs=2, out=tmp_path / "run", refit=False, **options)
    np.testing.assert_array_equal(sent.predict(table), filed.predict(table))
    assert set(filed.leaderboard.status) == {"done", "on 200 rows"}
    assert not list((tmp_path / "run").glob(".rows*"))


def test_several_targets_share_one_sample(numbers, monkeypatch):
    monkeypatch.setattr(Room, "most_rows", lambda *_: 600)
    table = numbers(2000).assign(z=lambda rows: rows.a - rows.b)
    many = fw.fit(table, ["y", "z"], learners="linear", trials=1, explain=False)
    assert [each.code for each in many.findings].count("sampled") == 1
    for model, name in zip(many.models, "yz", strict=True):
        np.testing.assert_array_equal(model.held.y, table[name].to_numpy()[model.held.rows])
        assert model.summary.rows == 300


@pytest.fixture
def hold():
    def job(_, megabytes, seconds):
        started, held = time.time(), np.ones(megabytes * 125_000)
        time.sleep(seconds)
        return started, time.time(), len(held)

    return job


def test_a_job_waits_until_its_estimate_fits(hold):
    with Workers(2) as workers:
        workers.room = 1e9
        first, second = (
            done.value for done in workers.run(Job(n, hold, None, (1, 0.5), memory=6e8) for n in (0, 1))
        )
    assert first[1] <= second[0]


def test_a_job_that_outgrows_the_room_is_tried_alone_before_it_fails(hold):
    with Workers(2) as workers:
        workers.room = 7e8
        sizes = {"large": (550, 1.5), "larger": (600, 1.5)}
        fitting = list(workers.run(Job(name, hold, None, size) for name, size in sizes.items()))
        (hog,) = workers.run([Job("hog", hold, None, (1200, 60))])
    assert all(done.value for done in fitting)
    assert "more memory than --memory" in hog.error


def test_thinned_candidates_select_the_same_columns_and_the_refit_says_what_it_had(monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 30))
    monkeypatch.setattr(Room, "for_candidate", lambda *_: 0)
    table = pd.DataFrame(X).assign(y=X.sum(axis=1))
    model = fw.fit(
        table, "y", select="pearson:8", learners="linear,lightgbm,mlp", trials=4, cv=3, explain=False
    )
    assert len(model.parts) > 1 and len(model.features) == 8
    assert model.summary.refitted and model.summary.refitted_on == "a sample of all rows"


def test_folds_whose_held_out_rows_cannot_fit_are_refused_before_anything_is_written(numbers, tmp_path):
    with pytest.raises(fw.FoldwiseError, match="--cv holdout"):
        fw.fit(numbers(300_000), "y", cv="repeated:5,8", memory="1GB", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
