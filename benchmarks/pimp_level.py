"""How often PIMP takes a noise column for a useful one, alone and beside informative columns.

python benchmarks/pimp_level.py [--tables 50]

Each table has 300 rows and 12 independent normal columns. With a signal, the target is a line in the first, a
wave in the second, and noise. 19 permutations are the fewest that can give an empirical p of 0.05.
"""

import argparse

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

import foldwise as fw
from foldwise.explain.pimp import NULLS, p_values
from foldwise.stats.holm import holm

ROWS, COLUMNS, PERMUTATIONS, ALPHA = 300, 12, 19, 0.05
LEARNERS = {
    "ridge": Ridge(),
    "lightgbm": lightgbm.LGBMRegressor(n_estimators=30, num_leaves=8, n_jobs=1, verbose=-1),
}


def one_table(learner: str, signal: bool, seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng([seed, signal])
    X = rng.normal(size=(ROWS, COLUMNS))
    y = signal * (2 * X[:, 0] + 2 * np.sin(X[:, 1])) + rng.normal(size=ROWS)
    found = fw.Explainer(LEARNERS[learner].fit(X, y), X, y, seed=seed).pimp(PERMUTATIONS, jobs=1)
    useful, lines = np.isin(found.names, ["x0", "x1"]) & signal, []
    for null in NULLS:
        p = p_values(found.statistic, found.null, null)
        rates = {
            "noise rejected": np.mean(p[~useful] <= ALPHA),
            "any noise after Holm": (holm(p.tolist())[~useful] <= ALPHA).any(),
            "informative found": np.mean(p[useful] <= ALPHA) if signal else np.nan,
        }
        lines.append({"learner": learner, "signal": signal, "null": null} | rates)
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50)
    tables = parser.parse_args().tables
    for learner in LEARNERS:
        lines = [
            line
            for signal in (False, True)
            for seed in range(tables)
            for line in one_table(learner, signal, seed)
        ]
        rates = pd.DataFrame(lines).groupby(["learner", "signal", "null"], sort=False).agg(["mean", "sem"])
        print(rates.to_string(float_format="{:.3f}".format), flush=True)


if __name__ == "__main__":
    main()
