"""Race foldwise, AutoGluon and FLAML on a folder of tables.

    python benchmarks/race.py TABLES --results race.csv --systems foldwise:30,autogluon:60,flaml:60 \\
        --python autogluon=PATH --python flaml=PATH

TABLES holds `tables.csv` (name, target, task) with NAME.train.parquet and NAME.test.parquet for each row.
Every entrant runs alone, in a fresh process and a scratch folder. Lines already in the results file are not
run again.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil


def run(python: str, system: str, budget: float, folder: Path, table: dict, seed: int) -> dict:
    """One entrant's figures, with the peak of the summed resident memory of all its processes."""
    entrant = Path(__file__).with_name("entrants.py").resolve()
    arguments = [
        system,
        str(folder.resolve() / table["name"]),
        table["target"],
        table["task"],
        str(budget),
        str(seed),
    ]
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        process, peak = psutil.Popen([python, entrant, *arguments], cwd=scratch, stdout=log, stderr=log), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(0.2)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(f"{system} failed on {table['name']}:\n{log.read()[-2000:]}")
        return json.loads(Path(scratch, "result.json").read_text()) | {"peak_mb": round(peak / 1e6)}


def verdicts(results: pd.DataFrame) -> None:
    ours, peers = (
        results[results.system == "foldwise"],
        results[results.system != "foldwise"].groupby("table"),
    )
    for budget, runs in ours.groupby("budget"):
        runs = runs.set_index("table")
        print(f"\nfoldwise at {budget:g} s: at most {runs.fit_s.max():.1f} s and {runs.peak_mb.max():,} MB")
        if peers.ngroups:
            ratios = pd.DataFrame(
                {
                    "loss / better peer's": runs.loss / peers.loss.min(),
                    "one-row speed / faster peer's": peers.one_row_ms.min() / runs.one_row_ms,
                    "batch speed / faster peer's": runs.rows_per_s / peers.rows_per_s.max(),
                }
            ).dropna()
            ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
            print(ratios.round(3).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--systems", default="foldwise:30,autogluon:60,flaml:60")
    parser.add_argument("--python", action="append", default=[], metavar="SYSTEM=PATH")
    parser.add_argument("--only", help="comma-separated table names")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pythons = dict(pair.split("=", 1) for pair in options.python)
    lines = pd.read_csv(options.results).to_dict("records") if options.results.exists() else []
    for table in pd.read_csv(options.tables / "tables.csv").to_dict("records"):
        if options.only and table["name"] not in options.only.split(","):
            continue
        for system, budget in (entry.split(":") for entry in options.systems.split(",")):
            key = {"table": table["name"], "system": system, "budget": float(budget)}
            if not any(key.items() <= line.items() for line in lines):
                python = pythons.get(system, sys.executable)
                lines.append(key | run(python, system, float(budget), options.tables, table, options.seed))
                pd.DataFrame(lines).to_csv(options.results, index=False)
    print(pd.DataFrame(lines).to_string(index=False, float_format="{:.6g}".format))
    verdicts(pd.DataFrame(lines))


if __name__ == "__main__":
    main()
