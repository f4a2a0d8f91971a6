"""Measure a stream's memory, its recovery from a drift, and its speed beside River's.

python benchmarks/streaming.py [--only memory|drift|speed] [--rows 5000000] [--seeds 3]
"""

import argparse
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

import foldwise as fw

COLUMNS = [f"x{at}" for at in range(10)]
BEFORE, AFTER = 30_000, 10_000


def table(rows: int, seed: int, classes: bool = True, drift: int | None = None) -> pd.DataFrame:
    """Ten numbers on different scales and a noisy linear rule, whose weights are drawn again at `drift`."""
    rng, weights = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(2, len(COLUMNS)))
    weights *= 3 / np.linalg.norm(weights, axis=1, keepdims=True)
    X = rng.normal(size=(rows, len(COLUMNS)))
    score = np.where(np.arange(rows) < (drift or rows), X @ weights[0], X @ weights[1])
    y = (score + rng.logistic(size=rows) > 0).astype(int) if classes else score + rng.normal(size=rows)
    return pd.DataFrame(X * np.arange(1, 11) + 20, columns=COLUMNS).assign(y=y).round(4)


def as_csv(rows: pd.DataFrame, header: bool = True) -> bytes:
    pyarrow.csv.write_csv(
        pa.table(rows), text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=header)
    )
    return text.getvalue()


def memory(rows: int, folder: Path) -> None:
    """The command's resident memory while fresh rows are piped in, with a new category in every tenth."""
    piece = 50_000
    for options in ["--learner", "linear"], ["--learner", "naive-bayes", "--approach", "reservoir"]:
        line = [sys.executable, "-m", "foldwise", "stream", "-", "--target", "y", "--json", *options]
        line += ["--checkpoint", "2", "--out", str(folder / options[1])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(line, **pipes) as process:
            sizes = []
            for first in range(0, rows, piece):
                numbers = np.arange(first, first + piece)
                codes = np.char.add("k", np.where(numbers % 10, numbers % 7, numbers).astype(str))
                process.stdin.write(as_csv(table(piece, first).assign(kind=codes), not first))
                sizes.append(psutil.Process(process.pid).memory_info().rss / 2**20)
            found = json.loads(process.communicate()[0])["stream"]
        peaks = ", ".join(f"{part.max():.0f}" for part in np.array_split(np.array(sizes), 5))
        counts = f"{found['rows']:,} rows, {found['alarms']} alarms, {found['recovered']} replacements"
        print(f"{' '.join(options)}: highest MiB in each fifth {peaks}; {counts}", flush=True)


def drift(seeds: int) -> None:
    """Accuracy in stretches around a drift, averaged over the seeds, with the detector on and off."""
    stretches = [(-2000, 0), (0, 250), (250, 1000), (1000, 3000), (3000, AFTER)]
    print("learner, detector, noticed and replaced after; accuracy in rows", stretches)
    learners = [{"learner": name} for name in ("linear", "naive-bayes", "mlp", "hoeffding-tree")]
    for options in *learners, *({"learner": "linear", "approach": each} for each in ("window", "reservoir")):
        for detector in "scan", "none":
            scores, delays = [], []
            for seed in range(seeds):
                rows = table(BEFORE + AFTER, seed, drift=BEFORE)
                # A model keeps the predictions for its window, so a shorter run gives those before the drift.
                models = [fw.stream(part, "y", drift=detector, **options) for part in (rows[:BEFORE], rows)]
                held = pd.concat([model.out_of_fold for model in models])
                right = held.prediction == held.observed
                scores.append(
                    [right.loc[BEFORE + start : BEFORE + end - 1].mean() for start, end in stretches]
                )
                delays += [
                    (each.noticed - BEFORE, each.replaced - BEFORE) for each in models[1].stream.recoveries
                ]
            print(*options.values(), detector, delays, np.mean(scores, axis=0).round(3), flush=True)


def speed(folder: Path, rows: int = 100_000, repeats: int = 3) -> None:
    """Each side reads, scales, scores and learns every row on one core. Imports are left out."""
    from river import evaluate, linear_model, metrics, preprocessing, stream

    def theirs(source: Path | list[dict], classes: bool) -> float:
        if isinstance(source, Path):
            kinds = dict.fromkeys(COLUMNS, float) | {"y": int if classes else float}
            pairs = stream.iter_csv(source, target="y", converters=kinds)
        else:
            pairs = source
        model = linear_model.LogisticRegression() if classes else linear_model.LinearRegression()
        metric = metrics.Accuracy() if classes else metrics.RMSE()
        return evaluate.progressive_val_score(pairs, preprocessing.StandardScaler() | model, metric).get()

    def ours(source: Path | list[dict], classes: bool) -> float:
        found = fw.stream(source if isinstance(source, Path) else iter(source), "y").stream
        return found.overall["accuracy" if classes else "rmse"].estimate.value

    for classes in True, False:
        frame, path = table(rows, 0, classes), folder / "rows.csv"
        path.write_bytes(as_csv(frame))
        records, pairs = (
            frame.to_dict("records"),
            list(zip(frame[COLUMNS].to_dict("records"), frame.y, strict=True)),
        )
        for name, sources in ("CSV file", (path, path)), ("dicts", (records, pairs)):
            rates = []
            for run, source in zip((ours, theirs), sources, strict=True):
                seconds = []
                for _ in range(repeats):
                    started, score = time.perf_counter(), run(source, classes)
                    seconds.append(time.perf_counter() - started)
                rates.append((rows / min(seconds), score))
            (fast, mine), (slow, peer) = rates
            print(
                f"{'accuracy' if classes else 'rmse'}, {name}: foldwise {fast:,.0f} rows/s, {mine:.4f}; "
                f"River {slow:,.0f} rows/s, {peer:.4f}; {fast / slow:.1f} times",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "drift", "speed"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.only in (None, "memory"):
            memory(asked.rows, Path(scratch))
        if asked.only in (None, "drift"):
            drift(asked.seeds)
        if asked.only in (None, "speed"):
            speed(Path(scratch))
