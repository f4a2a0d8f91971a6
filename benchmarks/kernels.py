"""The forest kernel against LightGBM's predict, the first compilation, and `foldwise --help`.

python benchmarks/kernels.py TABLES
"""

import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

import foldwise

ROWS = 20_000


def forests(folder: Path) -> pd.DataFrame:
    lines = []
    for table in pd.read_csv(folder / "tables.csv").itertuples():
        kind = "regression" if table.task == "regression" else "classification"
        task = foldwise.Task(folder / f"{table.name}.train.parquet", table.target, task=kind)
        categories = [
            at for at, column in zip(task.schema.starts, task.schema.columns, strict=True) if column.levels
        ]
        parameters = {
            "objective": table.task,
            "num_class": 1 if table.task != "multiclass" else len(task.target.classes),
        }
        data = lightgbm.Dataset(task.X[:ROWS], task.y[:ROWS], categorical_feature=categories)
        booster = lightgbm.train(
            parameters | {"verbose": -1, "learning_rate": 0.03}, data, 500 // parameters["num_class"]
        )
        X = task.schema.encode(folder / f"{table.name}.test.parquet")
        X = X[np.random.default_rng(0).integers(len(X), size=ROWS)]
        converted = foldwise.convert(booster)
        line = {
            "table": table.name,
            "largest difference": np.abs(converted.predict(X) - booster.predict(X)).max(),
        }
        for threads in (1, 2):
            theirs = min(timeit.repeat(partial(booster.predict, X, num_threads=threads), number=1, repeat=2))
            ours = min(timeit.repeat(partial(converted.predict, X, threads=threads), number=1, repeat=2))
            line[f"times as fast, {threads} threads"] = theirs / ours
        lines.append(line)
    return pd.DataFrame(lines)


def main() -> None:
    print(forests(Path(sys.argv[1])).to_string(index=False, float_format="{:.3g}".format))
    with tempfile.TemporaryDirectory() as cache:
        script = "import foldwise.learners.mlp, foldwise.workflows.fit as f; print(f.compile_kernels())"
        for which in ("first", "second"):
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds = float(subprocess.check_output([sys.executable, "-c", script], env=env))
            print(f"compiling, {which} time: {seconds:.1f} s")
    command = partial(subprocess.check_output, [Path(sys.executable).with_name("foldwise"), "--help"])
    print(f"foldwise --help: {np.median(timeit.repeat(command, number=1, repeat=7)):.2f} s")


if __name__ == "__main__":
    main()
