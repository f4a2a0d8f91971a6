import numpy as np
import pandas as pd
import pytest

from foldwise import archive
from foldwise.audit.drift import Profile
from foldwise.data.task import Task


def draw(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "height": random.normal(170, 10, rows),
            "income": random.lognormal(10, 1, rows),
            "flag": random.random(rows).round(),
            "plan": random.choice(["basic", "plus", "pro"], rows),
            "street": [f"S{n}" for n in random.integers(0, 3000, rows)],
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(400 * seed + random.integers(0, 365, rows), "D"),
            "y": random.random(rows),
        }
    )


TASK = Task(draw(2000, 0), "y")
PROFILE = Profile.of(TASK.schema, TASK.X)


def drifted(rows, profile=PROFILE):
    return [finding.columns[0] for finding in profile.drift(TASK.schema.encode(rows))]


@pytest.mark.parametrize("rows", [0, 1, 5, 30, 3000])
def test_later_rows_from_the_same_source_have_not_drifted(rows):
    assert [drifted(draw(rows, seed)) for seed in range(1, 11)] == [[]] * 10


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("height", lambda cells: cells + 20),
        ("height", lambda cells: cells / 100),
        ("income", lambda cells: cells / 1000),
        ("income", lambda cells: None),
        ("flag", lambda cells: 0),
        ("flag", lambda cells: 1),
        ("plan", lambda cells: cells + " 2"),
        ("plan", lambda cells: "pro"),
        ("day", lambda cells: None),
    ],
)
def test_a_changed_column_is_named(name, change):
    rows = draw(300, 1)
    assert drifted(rows.assign(**{name: change(rows[name])})) == [name]


def test_one_row_drifts_only_when_far_outside_the_range():
    assert drifted(draw(1, 1).assign(height=215)) == []
    assert drifted(draw(1, 1).assign(height=1700)) == ["height"]


def test_every_column_is_named_however_many_have_moved():
    rows = np.random.default_rng(0).normal(size=(300, 15))
    task = Task(rows, "x14")
    findings = Profile.of(task.schema, task.X).drift(task.X + 2)
    assert sorted(name for finding in findings for name in finding.columns) == sorted(task.schema.names)


def test_a_profile_survives_saving(tmp_path):
    with (tmp_path / "profile.zip").open("wb") as file:
        archive.dump(PROFILE, file)
    assert drifted(draw(300, 1).assign(flag=1), archive.load(tmp_path / "profile.zip")) == ["flag"]
