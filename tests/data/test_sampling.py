import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foldwise as fw
from foldwise.data.reading import Reading, open_sample
from foldwise.data.room import Room
from foldwise.data.sampling import Sampler

ROWS = 3000
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}


@pytest.fixture
def sample(monkeypatch):
    """Samples a source that is read in many chunks, with room for so many rows."""
    for module in "parquet", "records", "body":
        monkeypatch.setattr(f"foldwise.data.formats.{module}.CHUNK_CELLS", 300)
    monkeypatch.setattr("foldwise.data.formats.body.MAX_ROW_BYTES", 1000)
    monkeypatch.setattr("foldwise.data.reading.CHUNK_CELLS", 300)

    def draw(source, most, seed=0):
        monkeypatch.setattr(Room, "most_rows", lambda *_: most)
        monkeypatch.setattr(Room, "usable", 0)
        return open_sample(source, Reading(), Sampler(Room(8e9), seed))

    return draw


def numbered():
    return pd.DataFrame(
        {"n": np.arange(ROWS), "word": [f"w{n % 7}" for n in range(ROWS)], "y": np.arange(ROWS) % 2}
    )


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_and_its_frame_give_the_same_rows_with_their_places(kind, sample, tmp_path):
    WRITERS[kind](numbered(), path := tmp_path / f"long.{kind}")
    task = fw.Task(sample(path, 200), "y")
    assert len(task) == 200 and task.X[:, 0].tolist() == task.source_rows.tolist()
    assert task.source_rows.tolist() == fw.Task(sample(numbered(), 200), "y").source_rows.tolist()
    assert task.table.line(199) == task.source_rows[199] + (2 if kind == "csv" else 1)
    assert "3,000 rows" in task.findings[0].message and "random 200" in task.findings[0].message


def test_every_part_of_the_file_has_the_same_chance(sample, tmp_path):
    numbered().to_parquet(path := tmp_path / "long.parquet")
    places = np.concatenate([sample(path, 100, seed).places for seed in range(30)])
    assert stats.chisquare(np.bincount(places // 100, minlength=30)).pvalue > 0.01
    assert set(sample(path, 100).places) < set(sample(path, 700).places)


def test_a_table_that_fits_is_whole_and_nothing_is_said(sample, tmp_path):
    numbered().to_csv(path := tmp_path / "long.csv", index=False)
    table = sample(path, ROWS)
    assert len(table) == ROWS and table.places is None and not table.findings


def test_a_column_that_was_let_go_still_settles_the_dates_of_a_later_one(sample, tmp_path):
    days = {
        "first": [f"{13 + n % 9}/01/2021" for n in range(300)],
        "second": ["02/03/2021", "04/03/2021"] * 150,
    }
    pd.DataFrame(days | {"y": [0, 1, 1] * 100}).to_csv(path := tmp_path / "days.csv", index=False)
    table = sample(path, ROWS)
    assert table.disposable
    assert fw.Task(table, "y").X[0, 1] == (np.datetime64("2021-03-02") - np.datetime64("1970-01-01")).astype(
        int
    )
