"""The forest kernel against LightGBM's predict, the first compilation, and `foldwise --help`.

python benchmarks/kernels.py TABLES [--parts forests,compiling] [--tables wage,...] [--compilers PYTHON]

`--compilers` names the Python of an environment with lleaves and TL2cgen, to time those too. The boosters are
kept in `--runs`, so a second call trains nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

import foldwise

ROWS = 10_000
EXPLAINING = """
import lightgbm, numpy as np
X = np.random.default_rng(0).normal(size=(500, 4))
why = fw.Explainer(lightgbm.LGBMRegressor(verbose=-1).fit(X, X[:, 0]), X, X[:, 0])
why.importance(), why.effects(), why.shap()
"""


def train(folder: Path, table: Any, model: Path, rows: Path) -> None:
    kind = "regression" if table.task == "regression" else "classification"
    task = foldwise.Task(folder / f"{table.name}.train.parquet", table.target, task=kind)
    categories = [
        at for at, column in zip(task.schema.starts, task.schema.columns, strict=True) if column.levels
    ]
    classes = len(task.target.classes) if table.task == "multiclass" else 1
    parameters = {"objective": table.task, "num_class": classes, "learning_rate": 0.03}
    data = lightgbm.Dataset(task.X[:ROWS], task.y[:ROWS], categorical_feature=categories)
    X = task.schema.encode(folder / f"{table.name}.test.parquet")
    model.parent.mkdir(parents=True, exist_ok=True)
    np.save(rows, X[np.random.default_rng(0).integers(len(X), size=ROWS)])
    lightgbm.train(parameters | {"verbose": -1, "num_threads": 1}, data, 500 // classes).save_model(model)


def forest(model: Path, rows: Path, compilers: Path | None) -> dict[str, float]:
    """Milliseconds, and how many times as fast, on one thread and on two."""
    booster, X = lightgbm.Booster(model_file=model), np.load(rows)
    converted = foldwise.convert(booster)
    line = {"largest difference": np.abs(converted.predict(X) - booster.predict(X)).max()}
    for threads in (1, 2):
        theirs = min(timeit.repeat(partial(booster.predict, X, num_threads=threads), number=1, repeat=2))
        ours = min(timeit.repeat(partial(converted.predict, X, threads=threads), number=1, repeat=2))
        line |= {f"LightGBM {threads}": 1e3 * theirs, f"foldwise {threads}": 1e3 * ours}
        line[f"times {threads}"] = theirs / ours
    if compilers:
        script = Path(__file__).with_name("compiled_trees.py")
        line |= json.loads(subprocess.check_output([compilers, script, model, rows]).splitlines()[-1])
    return line


def forests(options: argparse.Namespace) -> pd.DataFrame:
    lines = {}
    for table in pd.read_csv(options.folder / "tables.csv").itertuples():
        if not options.tables or table.name in options.tables.split(","):
            model, rows = (options.runs / "boosters" / f"{table.name}.{kind}" for kind in ("txt", "npy"))
            if not model.exists():
                train(options.folder, table, model, rows)
            lines[table.name] = forest(model, rows, options.compilers)
    return pd.DataFrame(lines).T


def first_runs(folder: Path) -> None:
    """Each job twice on one cache, which starts empty. The difference is what compiling costs its user."""
    python = [sys.executable, "-c"]
    table = str(folder.resolve() / "wage.train.parquet")
    jobs = {
        "fit": f"fw.fit({table!r}, 'wage', trials=4, cv=2)",
        "then a forest's importance, effects and Shapley values": EXPLAINING,
    }
    for some in (jobs, {"those alone": EXPLAINING}):
        with tempfile.TemporaryDirectory() as cache:
            env, known = os.environ | {"NUMBA_CACHE_DIR": cache}, set()
            for name, code in some.items():
                seconds, announced = [], []
                for _ in range(2):
                    started, line = time.perf_counter(), [*python, f"import foldwise as fw\n{code}"]
                    done = subprocess.run(line, env=env, capture_output=True, text=True, check=True)
                    seconds.append(time.perf_counter() - started)
                    announced.append(done.stderr.count("Compiling kernels"))
                new = set(Path(cache).rglob("*.nbc")) - known
                known |= new
                print(
                    f"{name}: {seconds[0]:.1f} s, then {seconds[1]:.1f} s; "
                    f"announced {announced[0]} times, then {announced[1]}; compiled",
                    *sorted(path.name.partition("-")[0] for path in new),
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", default="forests,compiling")
    parser.add_argument("--tables")
    parser.add_argument("--compilers", type=Path)
    parser.add_argument("--runs", type=Path, default=Path("foldwise-runs"))
    options = parser.parse_args()
    if "forests" in options.parts:
        found = forests(options)
        print(pd.concat([found, found.agg(["min", "median", "max"])]).to_string(float_format="{:.3g}".format))
    if "compiling" in options.parts:
        first_runs(options.folder)
    command = partial(subprocess.check_output, [Path(sys.executable).with_name("foldwise"), "--help"])
    print(f"foldwise --help: {np.median(timeit.repeat(command, number=1, repeat=7)):.2f} s")


if __name__ == "__main__":
    main()
