"""The size of a fit's report and the time to draw it, from a thousand rows and from a million.

python benchmarks/reporting.py [--rows 1000 1000000] [--repeats 3] [--runs DIR]

With --runs the fits are kept there, and a later call times only the pages.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import foldwise as fw

TASKS = {"two classes": 2, "five classes": 5, "a number": 0}


def table(rows: int, classes: int) -> dict[str, np.ndarray]:
    """Twelve columns, which is as many as a page draws effects for."""
    rng = np.random.default_rng(0)
    X, level = rng.normal(size=(11, rows)), rng.integers(8, size=rows)
    y = X[0] + X[1] * X[2] + level / 4 + rng.normal(size=rows)
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return {f"x{at}": each for at, each in enumerate(X)} | {
        "level": np.array(list("abcdefgh"))[level],
        "y": y,
    }


def whole_command(run: Path, page: Path, **environment: str) -> float:
    line, started = [sys.executable, "-m", "foldwise", "report", run, "--out", page], time.perf_counter()
    subprocess.run(line, check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--runs", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        print("| Target | Rows | Size | `model.report` | `foldwise report` |\n|---|--:|--:|--:|--:|")
        for name, classes in TASKS.items():
            for rows in given.rows:
                run = Path(given.runs or scratch, f"{classes}-{rows}")
                if not (run / "model.zip").exists():
                    fw.fit(table(rows, classes), "y", out=run, trials=1, learners="linear", cv=2, jobs=1)
                if not given.repeats:
                    continue
                draw = partial(fw.load(run).report, page)
                draw()
                inside = statistics.median(timeit.repeat(draw, number=1, repeat=given.repeats))
                whole = statistics.median(whole_command(run, page) for _ in range(given.repeats))
                size = page.stat().st_size / 1e6
                print(f"| {name} | {rows:,} | {size:.2f} MB | {inside:.2f} s | {whole:.2f} s |", flush=True)
        if given.repeats:
            print(f"The last, with an empty cache: {whole_command(run, page, XDG_CACHE_HOME=scratch):.2f} s")


if __name__ == "__main__":
    main()
