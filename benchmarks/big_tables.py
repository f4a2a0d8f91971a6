"""The time, memory and loss of `foldwise fit` as a generated table grows.

    python benchmarks/big_tables.py FOLDER --cases 1e5x20:300,1e7x20:300:8GB,1e7x20.csv:300:8GB

A case is ROWSxCOLUMNS, then a budget and perhaps a --memory. The tables are written to FOLDER once.
A shorter table is the start of a longer one, and so a random sample of it.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from race import peak_memory

import foldwise as fw

BLOCK, LEVELS, TEST_ROWS = 10_000, (3, 12, 60, 1000), 200_000


def block(seed: int, columns: int) -> tuple[pa.Table, np.ndarray]:
    """Rows and their true chances. Of each ten columns two are categories and one has missing cells."""
    rng, law = np.random.default_rng([columns, seed]), np.random.default_rng(columns)
    cells, signals = {}, []
    for at in range(columns):
        if at % 5 == 4:
            levels = LEVELS[at // 5 % len(LEVELS)]
            codes = (levels * rng.random(BLOCK) ** 2).astype(int)
            cells[f"c{at}"] = pa.array([f"k{level}" for level in range(levels)]).take(codes)
            signals.append(law.normal(size=levels)[codes])
        else:
            values = rng.normal(size=BLOCK).round(4)
            cells[f"x{at}"] = pa.array(values, mask=rng.random(BLOCK) < 0.05 * (at % 10 == 3))
            signals.append(np.sin(law.uniform(0.5, 3) * values + law.uniform(0, 6)))
    odds = np.zeros(BLOCK)
    for term in range(60):
        factors = law.choice(min(columns, 20), 1 + term % 3, replace=False)
        odds += law.normal(0, 0.5) * np.prod([signals[at] for at in factors], axis=0)
    chances = 1 / (1 + np.exp(-odds))
    return pa.table(cells | {"y": (rng.random(BLOCK) < chances).astype(np.int8)}), chances


def written(folder: Path, shape: str) -> tuple[Path, int, int]:
    size, _, kind = shape.partition(".")
    rows, columns = (int(float(part)) for part in size.split("x"))
    path = folder / f"{size}.{kind or 'parquet'}"
    if not path.exists():
        writer = pyarrow.csv.CSVWriter if kind else pyarrow.parquet.ParquetWriter
        with writer(draft := folder / "draft", block(0, columns)[0].schema) as file:
            for seeds in np.array_split(np.arange(-(-rows // BLOCK)), -(-rows * columns // 2_000_000)):
                if len(seeds):
                    file.write_table(pa.concat_tables(block(seed, columns)[0] for seed in seeds)[:rows])
        draft.rename(path)
    return path, rows, columns


def log_loss(y: np.ndarray, chances: np.ndarray) -> float:
    return float(-np.log(np.where(y, chances, 1 - chances)).mean())


def measure(folder: Path, case: str) -> dict:
    shape, budget, *memory = case.split(":")
    path, _, columns = written(folder, shape)
    with TemporaryDirectory(dir=folder) as scratch, Path(scratch, "summary").open("w+") as summary:
        command = ["fit", path, "--target", "y", "--out", Path(scratch, "run"), "--json", "--budget", budget]
        started = time.perf_counter()
        process = psutil.Popen(
            [sys.executable, "-m", "foldwise", *command, *["--memory"] * len(memory), *memory], stdout=summary
        )
        peak, seconds = peak_memory(process), time.perf_counter() - started
        if process.returncode:
            raise subprocess.SubprocessError(f"{case} failed")
        summary.seek(0)
        told, model = json.load(summary), fw.load(Path(scratch, "run"))
    print(model.leaderboard.drop(columns="settings").to_string(), file=sys.stderr)
    tests = [
        block(10**6 + seed, columns) for seed in range(max(1, TEST_ROWS // BLOCK * 20 // max(columns, 20)))
    ]
    rows, truth = pa.concat_tables(each for each, _ in tests), np.concatenate([each for _, each in tests])
    y = rows["y"].to_numpy()
    tried = model.leaderboard.query("learner != 'baseline'").itertuples()
    return {
        "case": case,
        "file_mb": round(path.stat().st_size / 1e6),
        "rows_kept": told["rows"],
        "search_from_s": round(min(model.review.clock[row.candidate] - row.seconds for row in tried), 1),
        "seconds": round(seconds, 1),
        "peak_mb": round(peak / 1e6),
        "estimate": told["estimate"]["value"],
        "test_loss": log_loss(y, model.predict_proba(rows)[:, list(model.classes_).index(1)]),
        "true_law": log_loss(y, truth),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", required=True)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    lines = [measure(options.folder, case) for case in options.cases.split(",")]
    print(pd.DataFrame(lines).to_string(index=False, float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
