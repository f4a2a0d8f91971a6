"""How fast default blends predict: one row, a batch, the first row after loading, and the whole command.

python benchmarks/predicting.py TUNING_TABLES [--tables recipes,...] [--budget 15] [--runs FOLDER]

The blends are kept in `--runs`, so a second call fits nothing.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import foldwise as fw

SINGLE_ROWS, COMMAND_ROWS, BATCH_ROWS = 200, 1000, 10_000


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def recipes(rows: int = 1000) -> pd.DataFrame:
    """Mixes of seven amounts, each tested at a few ages. Its few rows and low noise make boosters long."""
    rng = np.random.default_rng(0)
    mixes = (
        rng.gamma(4, 50, (rows // 4, 7)) * (rng.random((rows // 4, 7)) < [1, 0.5, 0.5, 1, 0.6, 1, 1])
    ).round()
    own = 8 * np.sign(np.sin(mixes[:, :4] / 45)).prod(axis=1) + rng.normal(0, 3, len(mixes))
    which, age = rng.integers(len(mixes), size=rows), rng.choice([3, 7, 14, 28, 56, 90], rows)
    strength = 40 + 15 * np.log((mixes[:, :3] @ [1, 0.6, 0.3]) / mixes[:, 3]) + own
    table = pd.DataFrame(mixes[which]).add_prefix("amount_").assign(age=age)
    return table.assign(y=strength[which] * np.log(age) / 3 + rng.normal(0, 1, rows))


def read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    if name == "recipes":
        return recipes()[:700], recipes()[700:], "y"
    train, test = (pd.read_parquet(folder / f"{name}.{part}.parquet") for part in ("train", "test"))
    return train, test, pd.read_csv(folder / "tables.csv", index_col="name").target[name]


def command_seconds(run: Path, rows: pd.DataFrame) -> float:
    with TemporaryDirectory() as folder:
        rows.to_csv(file := Path(folder, "rows.csv"), index=False)
        line = [sys.executable, "-m", "foldwise", "predict", run, file]
        return float(np.median([seconds(subprocess.check_output, line) for _ in range(3)]))


def measure(run: Path, test: pd.DataFrame) -> dict[str, float]:
    """Single rows all differ, since one that is asked again finds its leaves in the processor's cache."""
    batch, single = (
        test.sample(BATCH_ROWS, replace=True, random_state=0),
        test[:SINGLE_ROWS].to_dict("records"),
    )
    fw.load(run).predict(single[0])  # loading the kernels counts in the command's time
    model = fw.load(run)
    forms = [member.fitted.form for member in model.ensemble.members]
    each = [1e3 * seconds(model.predict, row) for row in single]
    return {
        "columns": len(model.features),
        "models": len(forms),
        "trees": sum(len(getattr(form, "roots", ())) for form in forms),
        "one row, ms": np.median(each),
        "95th percentile": np.quantile(each, 0.95),
        "first": each[0],
        "slowest": max(each),
        "rows a second": BATCH_ROWS / min(seconds(model.predict, batch) for _ in range(2)),
        "command, s": command_seconds(run, batch[:COMMAND_ROWS]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default="recipes,marketing,attrition")
    parser.add_argument("--budget", type=float, default=15)
    parser.add_argument("--runs", type=Path, default=Path("foldwise-runs"))
    options = parser.parse_args()
    lines = {}
    for table in options.tables.split(","):
        (train, test, target), run = read(options.folder, table), options.runs / f"predicting-{table}"
        if not run.exists():
            fw.fit(train, target, budget=options.budget, out=run)
        lines[table] = measure(run, test)
    print(pd.DataFrame(lines).T.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
