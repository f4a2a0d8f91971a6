"""Race foldwise, AutoGluon and FLAML on a folder of tables.

    python benchmarks/race.py TABLES --results race.csv --systems foldwise:30,autogluon:60,flaml:60 \\
        --python autogluon=PATH --python flaml=PATH

TABLES holds `tables.csv` (name, target, task) with NAME.train.parquet and NAME.test.parquet for each row.
Every entrant runs alone, in a fresh process and a scratch folder. The system `refit` is foldwise with
--refit. Lines already in the results file are not run again, and another --seed adds to them.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil


def peak_memory(process: psutil.Popen) -> int:
    """Wait for it to end, and give the peak of the summed resident memory of all its processes."""
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
        time.sleep(0.2)
    return peak


def run(python: str, system: str, budget: float, folder: Path, table: dict, seed: int, losses: Path) -> dict:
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
        process = psutil.Popen([python, entrant, *arguments], cwd=scratch, stdout=log, stderr=log)
        peak = peak_memory(process)
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(f"{system} failed on {table['name']}:\n{log.read()[-2000:]}")
        shutil.copy(Path(scratch, "losses.npy"), losses)
        return json.loads(Path(scratch, "result.json").read_text()) | {"peak_mb": round(peak / 1e6)}


def name_of(line) -> str:
    return f"{line['table']}-{line['system']}-{line['budget']:g}-{line['seed']}.npy"


def chance_of_better(ours: pd.DataFrame, theirs: pd.Series, rows: Path) -> float:
    """In a paired bootstrap of the test rows, how often our loss, averaged over seeds, is the lower."""
    gaps = np.mean([np.load(rows / name_of(line)) for _, line in ours.iterrows()], axis=0)
    gaps -= np.load(rows / name_of(theirs))
    rng = np.random.default_rng(0)
    return float(np.mean([rng.choice(gaps, len(gaps)).mean() < 0 for _ in range(1000)]))


def verdicts(results: pd.DataFrame, rows: Path) -> None:
    """Each of our settings, averaged over its seeds, against the peers at each of their budgets."""
    is_ours = results.system.isin(["foldwise", "refit"])
    for (system, budget), runs in results[is_ours].groupby(["system", "budget"]):
        print(f"\n{system} at {budget:g} s: at most {runs.fit_s.max():.1f} s and {runs.peak_mb.max():,} MB")
        means = runs.groupby("table").mean(numeric_only=True)
        for allowed, peers in results[~is_ours & results.table.isin(means.index)].groupby("budget"):
            best = peers.sort_values("loss").drop_duplicates("table").set_index("table", drop=False)
            ratios = {
                f"loss / better peer's at {allowed:g} s": means.loss / best.loss,
                "one-row speed / faster peer's": peers.groupby("table").one_row_ms.min() / means.one_row_ms,
            }
            for peer, lines in peers.set_index("table").groupby("system"):
                ratios[f"batch speed / {peer}'s"] = means.rows_per_s / lines.rows_per_s
            table = pd.DataFrame(ratios).dropna()
            table.loc["geometric mean"], table.loc["median"] = np.exp(np.log(table).mean()), table.median()
            table["chance of better"] = pd.Series(
                {
                    name: chance_of_better(runs[runs.table == name], best.loc[name], rows)
                    for name in best.index
                }
            )
            print(table.round(3).to_string(na_rep=""))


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
    rows = options.results.with_suffix(".rows")
    rows.mkdir(exist_ok=True)
    for table in pd.read_csv(options.tables / "tables.csv").to_dict("records"):
        if options.only and table["name"] not in options.only.split(","):
            continue
        for system, budget in (entry.split(":") for entry in options.systems.split(",")):
            key = {"table": table["name"], "system": system, "budget": float(budget), "seed": options.seed}
            if not any(key.items() <= line.items() for line in lines):
                python = pythons.get(system, sys.executable)
                lines.append(
                    key
                    | run(
                        python,
                        system,
                        float(budget),
                        options.tables,
                        table,
                        options.seed,
                        rows / name_of(key),
                    )
                )
                pd.DataFrame(lines).to_csv(options.results, index=False)
    print(pd.DataFrame(lines).to_string(index=False, float_format="{:.6g}".format))
    verdicts(pd.DataFrame(lines), rows)


if __name__ == "__main__":
    main()
