"""Kills, full disks, damage and rivals: each ends in a sound run or a clear error, and destroys nothing."""

import errno
import io
import itertools
import json
import os
import runpy
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import foldwise as fw
from foldwise import archive
from foldwise.trials.ledger import Ledger

QUICK = {"cv": 2, "learners": "linear,lightgbm", "jobs": 1, "explain": False}
KEPT = Path(__file__).parent / "format_1/run"


@pytest.fixture(scope="module")
def fit(numbers):
    return lambda out, trials=2: fw.fit(numbers(100), "y", out=out, trials=trials, **QUICK)


@pytest.fixture(scope="module")
def saved(fit, tmp_path_factory):
    fit(path := tmp_path_factory.mktemp("run"))
    return path


@pytest.fixture
def run(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def rewrite(path, change):
    value = change(archive.load(path))
    with archive.replacing(path) as file:
        archive.dump(value, file)


@pytest.mark.skipif(os.name != "posix", reason="SIGKILL")
def test_kills_at_random_moments(tmp_path):
    assert runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/kills.py"))["main"](2, tmp_path)


def test_a_disk_that_fills_at_any_write_leaves_a_whole_run_which_carries_on(
    fit, saved, tmp_path, monkeypatch
):
    """Each time, one more write succeeds. A run of two candidates is being extended to three."""
    whole, real = fit(None, trials=3), os.fsync
    for room in itertools.count():
        run, writes = shutil.copytree(saved, tmp_path / str(room)), iter([real] * room)
        before = contents(run)
        with monkeypatch.context() as disk:
            disk.setattr(os, "fsync", lambda file, writes=writes: next(writes, no_room)(file))
            try:
                fit(run, trials=3)
                break
            except fw.FoldwiseError as error:
                assert "No space left" in str(error) and "Free some space" in str(error)
        after = contents(run)
        assert before.keys() <= after.keys() and not list(run.rglob("*.partial"))
        assert all(after[path] == before[path] for path in run.glob("ledger/000[012].*"))
        assert len(fw.load(run).leaderboard) in (3, 4)
        assert fit(run, trials=3).estimate == whole.estimate
    assert room >= 5


@pytest.mark.parametrize("out", ["new", None])
def test_no_room_for_a_folder_is_a_clear_error(fit, out, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "mkdir", no_room)
    with pytest.raises(fw.FoldwiseError, match="No space left"):
        fit(out and tmp_path / out)


@pytest.mark.parametrize(
    "name", ["manifest.json", "folds.zip", "ledger/0001.trial.zip", "ledger/*.models.zip"]
)
def test_a_truncated_file_is_named_and_nothing_is_written(fit, run, name):
    for path in run.glob(name):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    before = contents(run)
    with pytest.raises(fw.FoldwiseError, match=f"{name.rpartition('*')[2].rpartition('/')[2]} is damaged"):
        fit(run)
    assert contents(run) == before


def test_parts_that_do_not_belong_are_refused(fit, run):
    rewrite(run / "ledger/0001.trial.zip", lambda trial: replace(trial, scores=trial.scores[:50]))
    with pytest.raises(fw.FoldwiseError, match="candidate 1 was scored on other rows"):
        fit(run)
    leaking = lambda fold: replace(fold, train=np.arange(100))  # noqa: E731
    rewrite(run / "folds.zip", lambda folds: replace(folds, folds=tuple(map(leaking, folds.folds))))
    with pytest.raises(fw.FoldwiseError, match="not folds of this table"):
        fit(run)
    rewrite(run / "model.zip", lambda model: replace(model, schema=fw.load(KEPT).schema))
    with pytest.raises(fw.FoldwiseError, match="do not match its columns"):
        fw.load(run)


def test_no_changed_byte_changes_what_is_loaded(tmp_path):
    """Every byte of the headers is tried. Some, such as those of a date, do not matter."""
    value, file, path = np.arange(1111.0), io.BytesIO(), tmp_path / "a.zip"
    archive.dump(value, file)
    whole, refused = file.getvalue(), 0
    for place, flip in itertools.product([*range(300), *range(-200, 0)], (1, 0xFF)):
        changed = bytearray(whole)
        changed[place] ^= flip
        path.write_bytes(changed)
        try:
            assert np.array_equal(archive.load(path), value)
        except fw.FoldwiseError:
            refused += 1
    assert refused > 500


def test_a_wild_index_under_a_right_checksum_is_refused_on_loading(tmp_path):
    run = shutil.copytree(KEPT, tmp_path / "run")
    with zipfile.ZipFile(KEPT / "model.zip") as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    arrays = {name: np.load(io.BytesIO(data)) for name, data in members.items() if name.endswith(".npy")}
    for field, wild in itertools.product(
        ("children", "feature", "slot", "read", "column"), (-(10**6), 10**6)
    ):
        name = next(
            name for name, array in arrays.items() if field in (array.dtype.names or ()) and len(array)
        )
        array = arrays[name].copy()
        array[field][0] = wild
        np.save(changed := io.BytesIO(), array)
        with zipfile.ZipFile(run / "model.zip", "w") as bundle:
            for member, data in (members | {name: changed.getvalue()}).items():
                bundle.writestr(member, data)
        with pytest.raises(fw.FoldwiseError, match="damaged"):
            fw.load(run)


def test_a_newer_format_is_left_alone_whatever_its_manifest_holds(fit, run):
    (run / "manifest.json").write_text(json.dumps({"format": 2}))
    before = contents(run)
    for use in fit, fw.load:
        with pytest.raises(fw.FoldwiseError, match=r"format 2.*Upgrade"):
            use(run)
    assert contents(run) == before


def test_a_second_run_is_refused_while_the_first_goes_on(fit, saved, numbers, command, tmp_path, monkeypatch):
    numbers(100).to_csv(tmp_path / "t.csv", index=False)
    rivals = []

    def append(ledger, trial, models, real=Ledger.append):
        if trial.number == 1:
            rivals.append(command("fit", "t.csv", "--target", "y", "--jobs", "1", "--out", "run"))
        real(ledger, trial, models)

    monkeypatch.setattr(Ledger, "append", append)
    assert fit(tmp_path / "run").estimate == fw.load(saved).estimate
    assert rivals[0].returncode == 2 and "another foldwise command is writing" in rivals[0].stderr


def test_a_users_own_partial_file_is_not_taken_for_a_draft(fit, run, tmp_path):
    (tmp_path / "other").mkdir()
    for folder in run, tmp_path / "other":
        (folder / ".notes.partial").write_text("mine")
    (run / ".model.zip.0123abcd.partial").touch()
    fit(run)
    assert [path.name for path in run.glob(".*.partial")] == [".notes.partial"]
    with pytest.raises(fw.FoldwiseError, match="other files"):
        fit(tmp_path / "other")
