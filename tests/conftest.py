import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def customers():
    """Makes a table with every kind of column.

    `churn` follows from `plan`, `usage`, the weekday and the note.
    """

    def make(rows=400, seed=0):
        rng = np.random.default_rng(seed)
        usage, plan = rng.normal(size=rows), rng.choice(["basic", "plus", "pro"], rows)
        joined = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D")
        angry = rng.random(rows) < 0.3
        words = rng.choice([f"w{k}x" for k in range(60)], (rows, 6))
        note = [
            " ".join([*some, "awful" if mood else "fine"]) for some, mood in zip(words, angry, strict=True)
        ]
        odds = 1.5 * usage + (plan == "basic") + (joined.day_of_week >= 5) + 2 * angry - 2
        table = pd.DataFrame({"usage": usage, "plan": plan, "joined": joined, "note": note})
        table.loc[rng.random(rows) < 0.05, "usage"] = np.nan
        return table.assign(churn=np.where(odds + rng.logistic(size=rows) > 0, "Yes", "No"))

    return make


@pytest.fixture(scope="session")
def numbers():
    """Makes a regression table: y = 3a, with noise whose standard deviation grows with b from 0.2 to 2.2."""

    def make(rows=300, seed=0):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(size=rows), rng.random(rows)
        return pd.DataFrame({"a": a, "b": b, "y": 3 * a + (0.2 + 2 * b) * rng.normal(size=rows)})

    return make


@pytest.fixture
def command(tmp_path):
    """Runs the command line in a fresh process, in the test's own folder."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "foldwise", *map(str, arguments)]
        return subprocess.run(
            line, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False, **options
        )

    return run
