import pytest

from foldwise.errors import FoldwiseError
from foldwise.workflows.experiment.description import describe

FILE = """
learners = ["linear", "auto"]
target = "größe"
cv = 5
budget = 10
out = "run"

[[tables]]
path = "data/a.csv"

[[tables]]
path = "b.csv"
name = "second"
target = "y"
folds = "part"
trials = 3
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_nearest_option_wins_and_paths_start_at_the_file(tmp_path, encoding):
    (tmp_path / "e.toml").write_text(FILE, encoding=encoding, newline="\r\n")
    experiment = describe(tmp_path / "e.toml", {"cv": "repeated:2,5", "metric": "auc", "out": None})
    first, second = experiment.tables
    assert (first.source, experiment.out) == (tmp_path / "data" / "a.csv", tmp_path / "run")
    assert first.options == {"target": "größe", "cv": "repeated:2,5", "budget": 10, "metric": "auc"}
    assert second.options == {"target": "y", "folds": "part", "trials": 3, "metric": "auc"}
    assert (second.name, experiment.learners) == ("second", ["linear", "auto"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folds =", "fold =", "table 2 of e.toml has no option 'fold'. Did you mean 'folds'"),
        ("budget = 10", 'budget = "ten"', "budget must be a whole number or a number"),
        ("trials = 3", "seed = 3", "Move it from table 2"),
        ('path = "b.csv"', "", "names no file"),
        ("data/a.csv", r"C:\Users\a.csv", r"line 9.*forward slashes"),
        ("[[tables]]", "[[table]]", "Did you mean 'tables'"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    (tmp_path / "e.toml").write_text(FILE.replace(old, new), encoding="utf-8")
    with pytest.raises(FoldwiseError, match=message):
        describe(tmp_path / "e.toml", {})
