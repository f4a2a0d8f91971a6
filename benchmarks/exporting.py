"""Fit each table briefly, export it, and hold onnxruntime's answers against `predict`.

    python benchmarks/exporting.py TABLES [--only a,b] [--trials 5] [--rows 5000] [--runs DIR]

TABLES holds `tables.csv` (name, target, task) with NAME.train.parquet and NAME.test.parquet for each row.
The members vote, so that every learner is in the model. The test rows are used twice: as they are, and with a
tenth of the cells blank, a twentieth of the categories unseen and another twentieth in capitals and padded.

The gap is the largest difference in any row, over the standard deviation of that output.
Speeds are in rows for each second of processor time, so they are those of one core.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

import foldwise as fw
from foldwise.workflows.export import export_onnx

LEARNERS = "lightgbm,linear,mlp,random-forest"
BATCH = 1000


def spoiled(table: pd.DataFrame, model: fw.Model) -> pd.DataFrame:
    rng, columns = np.random.default_rng(0), {}
    for column in model.schema.columns:
        cells, draw = table[column.name], rng.random(len(table))
        if column.kind == "category":
            cells = cells.astype("string")
            cells = cells.mask(draw > 0.9, " " + cells.str.upper() + " ").mask(draw > 0.95, "never seen")
        columns[column.name] = cells.mask(draw < 0.1)
    return pd.DataFrame(columns)


def seconds(call: Callable[[], object]) -> float:
    """The median processor time of as many calls as fit in a fifth of a second, and at least three."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.2:
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return float(np.median(times))


def measure(folder: Path, table: dict, run: Path, options: argparse.Namespace) -> dict:
    train, test = (pd.read_parquet(folder / f"{table['name']}.{part}.parquet") for part in ("train", "test"))
    train, test = (part.sample(min(len(part), options.rows), random_state=0) for part in (train, test))
    task = "regression" if table["task"] == "regression" else "classification"
    settings = {"learners": options.learners, "trials": options.trials, "cv": 3, "jobs": 1, "explain": False}
    model = fw.fit(train, table["target"], task=task, combine="vote", out=run, progress=False, **settings)
    exported = export_onnx(model, run.with_suffix(".onnx"), with_rows=True)
    one_thread = onnxruntime.SessionOptions()
    one_thread.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.path, one_thread)
    gaps, differing = [], 0
    for rows in test, spoiled(test, model):
        predictions, *chances = session.run(None, exported.feed(rows))
        found, expected = (
            (chances[0], model.predict_proba(rows)) if chances else (predictions, model.predict(rows))
        )
        gaps.append((np.abs(found - expected).max(axis=0) / expected.std(axis=0)).max())
        differing += int((predictions != model.predict(rows)).sum()) if chances else 0
    batch = test.sample(BATCH, replace=True, random_state=0)
    many, one = exported.feed(batch), exported.feed(batch[:1])
    return {
        "table": table["name"],
        "forms": ",".join(sorted({type(each.fitted.form).__name__ for each in model.ensemble.members})),
        "test rows": len(test),
        "gap": f"{gaps[0]:.1e}",
        "gap, spoiled": f"{gaps[1]:.1e}",
        "labels that differ": differing,
        "MB": f"{exported.size / 1e6:.1f}",
        "model.zip MB": f"{(run / 'model.zip').stat().st_size / 1e6:.1f}",
        "rows/s": f"{BATCH / seconds(lambda: session.run(None, many)):,.0f}",
        "predict rows/s": f"{BATCH / seconds(lambda: model.predict(batch)):,.0f}",
        "one row ms": f"{1000 * seconds(lambda: session.run(None, one)):.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", help="names of tables, with commas")
    parser.add_argument("--learners", default=LEARNERS)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--rows", type=int, default=5000, help="the most to train on, and to test on")
    parser.add_argument("--runs", type=Path, help="keep the runs here, and resume them")
    options = parser.parse_args()
    tables = pd.read_csv(options.tables / "tables.csv")
    tables = tables[tables.name.isin(options.only.split(","))] if options.only else tables
    with tempfile.TemporaryDirectory() as scratch:
        runs = options.runs or Path(scratch)
        lines = [
            measure(options.tables, each, runs / each["name"], options) for each in tables.to_dict("records")
        ]
    print(pd.DataFrame(lines).to_string(index=False))


if __name__ == "__main__":
    main()
