import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from filelock import FileLock

import foldwise as fw

QUICK = {"trials": 3, "cv": 2, "jobs": 1}


@pytest.fixture(scope="module")
def saved(numbers, tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    fw.fit(numbers(), "y", out=path, **QUICK)
    return path


@pytest.fixture
def run(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_holds_only_json_and_plain_arrays_and_predicts_without_training_libraries(saved):
    for path in saved.rglob("*.zip"):
        with zipfile.ZipFile(path) as bundle:
            for name in set(bundle.namelist()) - {"outline.json"}:
                assert bundle.read(name).startswith(b"\x93NUMPY") and b"'|O'" not in bundle.read(name)[:200]
    script = (
        f"import foldwise, sys; foldwise.load({str(saved)!r}).predict(dict(a=1, b=1)); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numba" in loaded and not loaded & {"lightgbm", "sklearn", "pandas"}


def test_another_run_or_other_files_are_never_overwritten(run, numbers, tmp_path):
    before = contents(run)
    with pytest.raises(fw.FoldwiseError, match="differs in data"):
        fw.fit(numbers(seed=1), "y", out=run, **QUICK)
    with pytest.raises(fw.FoldwiseError, match="other files"):
        fw.fit(numbers(), "y", out=tmp_path, **QUICK)
    with FileLock(run / ".lock"), pytest.raises(fw.FoldwiseError, match="another foldwise command"):
        fw.fit(numbers(), "y", out=run, **QUICK)
    assert contents(run) == before and [path.name for path in tmp_path.iterdir()] == ["run"]


def test_damage_and_newer_formats_are_named(run):
    model = (run / "model.zip").read_bytes()
    for damaged in (model[: len(model) // 2], model[:500] + b"oops" + model[504:]):
        (run / "model.zip").write_bytes(damaged)
        with pytest.raises(fw.FoldwiseError, match="damaged"):
            fw.load(run)
    manifest = json.loads((run / "manifest.json").read_text())
    (run / "manifest.json").write_text(json.dumps(manifest | {"format": 2}))
    with pytest.raises(fw.FoldwiseError, match="Upgrade"):
        fw.load(run)
    with pytest.raises(fw.FoldwiseError, match="not a run folder"):
        fw.load(run / "ledger")


def test_the_same_budget_adds_nothing_and_a_larger_one_extends(numbers, tmp_path):
    options = {"out": tmp_path, "learners": "lightgbm", "jobs": 1}
    first, again, longer = (fw.fit(numbers(100), "y", budget=budget, **options) for budget in (0.1, 0.1, 8))
    assert len(first.leaderboard) == len(again.leaderboard) < len(longer.leaderboard)
