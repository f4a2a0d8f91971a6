"""Time reading and auditing a large CSV against pandas.read_csv, predicting one, and encoding one row.

python benchmarks/reading.py [--rows 1000000] [--repeats 7] [--only mixed|numbers|predict|one-row]
"""

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa

import foldwise as fw
from foldwise.audit.run import audit
from foldwise.data.task import Task
from foldwise.data.writing import write_chunks


def table(rows: int, columns: int, mixed: bool) -> pd.DataFrame:
    """All numbers, or else a text key, dates, numbers with blanks, counts and categories."""
    random = np.random.default_rng(0)
    frame = {"y": random.integers(0, 2, rows)}
    if mixed:
        frame["key"] = np.char.add("C", random.permutation(rows).astype(str))
        frame["day"] = (np.datetime64("2020-01-01") + random.integers(0, 1500, rows)).astype(str)
    for at in range(columns - len(frame)):
        values = random.normal(size=rows).round(4)
        if mixed and at % 3 == 1:
            values = np.array([f"level {level}" for level in range(3 + 5 * at)])[
                random.integers(0, 3 + 5 * at, rows)
            ]
        elif mixed and at % 6 == 2:
            values = random.poisson(20, rows)
        elif mixed and at % 6 == 3:
            values[random.random(rows) < 0.1] = np.nan
        frame[f"x{at}"] = values
    return pd.DataFrame(frame)


def large_file(kind: str, rows: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        write_chunks([pa.Table.from_pandas(table(rows, 20, kind == "mixed"))], path)
        calls = (
            lambda: pd.read_csv(path),
            lambda: audit(Task(path, "y")),
            lambda: audit(Task(path, "y")).task.X,
        )
        # They take turns, so that a slow spell of the machine falls on all.
        times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(repeats)]
        theirs, ours, built = np.median(times, axis=0)
        size = path.stat().st_size / 1e6
    print(
        f"{kind}, {size:.0f} MB: pandas {theirs:.2f} s; read and audit {ours:.2f} s, ratio "
        f"{ours / theirs:.2f}; with the matrix {built:.2f} s, ratio {built / theirs:.2f}"
    )


def predicting(rows: int) -> None:
    """The peak memory of the command, for a file and for one ten times as long."""
    frame = table(rows, 20, mixed=True)
    with tempfile.TemporaryDirectory() as folder:
        run, path, out = (Path(folder) / name for name in ("run", "large.csv", "out.csv"))
        fw.fit(frame[:5000], "y", trials=1, learners="linear", jobs=1, out=run)
        for copies in 1, 10:
            write_chunks([pa.Table.from_pandas(frame)] * copies, path)
            line = [sys.executable, "-m", "foldwise", "predict", run, path, "--keep", "key", "--out", out]
            started, peak, process = time.perf_counter(), 0, psutil.Popen(line)
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.02)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, line)
            print(
                f"predict, {rows * copies:,} rows, {path.stat().st_size / 1e6:.0f} MB: "
                f"{time.perf_counter() - started:.1f} s, {peak / 1e6:.0f} MB of memory"
            )


def one_row(columns: int) -> None:
    frame = table(2000, columns + 2, mixed=True).drop(columns="key")
    frame = frame.astype(dict.fromkeys(frame.columns[3::6], "category"))
    schema = Task(frame, "y").schema
    row = frame.drop(columns="y").iloc[[7]]
    for label, source in ("DataFrame", row), ("dict", row.to_dict("records")[0]):
        best = min(timeit.repeat(lambda source=source: schema.encode(source), number=200, repeat=5)) / 200
        print(f"one row, {columns} columns, {label}: {best * 1e6:.0f} microseconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", choices=["mixed", "numbers", "predict", "one-row"])
    options = parser.parse_args()
    print(f"pandas {pd.__version__}, PyArrow {pa.__version__}")
    for kind in "mixed", "numbers":
        if options.only in (None, kind):
            large_file(kind, options.rows, options.repeats)
    if options.only in (None, "predict"):
        predicting(options.rows)
    for columns in (20, 75) if options.only in (None, "one-row") else ():
        one_row(columns)


if __name__ == "__main__":
    main()
