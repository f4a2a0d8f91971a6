"""The share of a default search during which two workers are both training, from the ledger's times.

python benchmarks/busy_cores.py TABLE TARGET [--budget 30]

A trial ends at its `clock` and trained for its `seconds`. The search is counted from the call of `fit`, so
reading the table and starting the workers are idle time, and it ends with the last trial.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import foldwise as fw
from foldwise.trials.ledger import Ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("target")
    parser.add_argument("--budget", type=float, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as run:
        model = fw.fit(given.table, given.target, budget=given.budget, jobs=2, out=run)
        trials = Ledger(Path(run, "ledger")).entries[1:]
    ends = np.array([trial.clock for trial in trials])
    starts = ends - [trial.seconds for trial in trials]
    moments = np.arange(0, ends.max(), 0.001)
    both = ((starts[:, None] <= moments) & (moments < ends[:, None])).sum(axis=0) >= 2
    first, last = moments[both][[0, -1]]
    print(
        f"{model.summary.rows:,} rows, {len(trials)} candidates. The search took {ends.max():.1f} s of "
        f"{model.summary.seconds:.1f}, and both workers trained for {both.mean():.1%} of it. "
        f"Idle: {first:.1f} s at the start, {ends.max() - last:.1f} s at the end, "
        f"and {last - first - both.sum() / 1000:.1f} s between candidates."
    )


if __name__ == "__main__":
    main()
