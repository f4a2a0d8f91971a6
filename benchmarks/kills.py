"""Kill `foldwise fit` with SIGKILL at random moments, and check what the same command then makes.

python benchmarks/kills.py [--kills 50]

Each kill is of a new run, at a moment drawn evenly from when its folder appears to when it would end. The
command is then repeated. It must leave every finished candidate's file as it was, and give the model of a run
that was never killed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw

TRIALS = 6


def start(table: Path, out: Path) -> subprocess.Popen[bytes]:
    """It returns once the folder is there."""
    options = f"--target y --trials {TRIALS} --cv 3 --learners linear,lightgbm --jobs 1".split()
    line = [sys.executable, "-m", "foldwise", "fit", str(table), *options, "--out", str(out)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None and not out.exists():
        time.sleep(0.005)
    return process


def finished(run: Path) -> dict[Path, tuple[int, bytes]]:
    records = list(run.glob("ledger/*.trial.zip"))
    models = [path.with_name(path.name.replace("trial", "models")) for path in records]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in records + models}


def stage(run: Path) -> str:
    if (run / "report.html").exists():
        return "after the report"
    done = len(finished(run)) // 2
    return "before the search" if not done else "in the search" if done <= TRIALS else "after the search"


def main(kills: int, folder: Path) -> bool:
    rng, table = np.random.default_rng(0), folder / "table.csv"
    rows = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
    rows.assign(y=rows.a + rows.b * rows.c + rng.normal(size=300)).to_csv(table, index=False)
    process, started = start(table, folder / "whole"), time.time()
    if process.wait():
        sys.exit("The run that was not killed failed.")
    seconds, whole = time.time() - started, fw.load(folder / "whole")
    stages: Counter[str] = Counter()
    sound = kept = attempts = 0
    while stages.total() < kills:
        run, moment = folder / str(attempts := attempts + 1), rng.random() * seconds
        process = start(table, run)
        try:
            process.wait(moment)
            continue
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        before, where = finished(run), stage(run)
        stages[where] += 1
        good = start(table, run).wait() == 0 and before.items() <= finished(run).items()
        if good := good and not list(run.rglob("*.partial")):
            model = fw.load(run)
            good = model.estimate == whole.estimate and np.array_equal(
                model.predict(rows), whole.predict(rows)
            )
        sound, kept = sound + good, kept + len(before) // 2
        print(f"{stages.total():3} at {moment:4.2f} s, {where}: {'sound' if good else 'FAILED'}", flush=True)
    print(f"{sound} of {kills} resumed to the same model, with {kept} finished candidates: {dict(stages)}")
    return sound == kills


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(parser.parse_args().kills, Path(scratch)))
