"""Make the run folder beside this file again: python tests/model/format_1/remake.py

Once format 1 is released, this is not to be run. A later version must load the folder as it is.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise.learners.registry import catalogue

HERE = Path(__file__).parent


def table(rows, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows)).round(3)
    plan, days = rng.choice(["basic", "plus", "pro"], rows), rng.integers(700, size=rows)
    odds = 3 * (a - b) * (abs(a - b) < 1) + 2 * c + (plan == "pro") + rng.logistic(size=rows)
    joined = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    c[rng.random(rows) < 0.05] = np.nan
    columns = {"a": a, "b": b, "c": c, "plan": plan, "joined": joined}
    return pd.DataFrame(columns | {"churn": np.where(odds > 0, "yes", "no")})


if __name__ == "__main__":
    shutil.rmtree(run := HERE / "run", ignore_errors=True)
    known = catalogue()
    learners = [
        known["lightgbm"].fixing(leaves=4, rate=0.3, pairs=2),
        known["linear"],
        known["mlp"].fixing(width=8, layers=2),
    ]
    fw.fit(table(300, 0), "churn", out=run, trials=3, cv=2, learners=learners, combine="vote", jobs=1)
    for extra in "report.html", ".lock":
        (run / extra).unlink(missing_ok=True)
    rows, model = table(40, 1).drop(columns="churn"), fw.load(run)
    rows.loc[0, "plan"], rows.loc[1, "joined"] = "unseen", None
    answers = {"prediction": model.predict(rows), "p_yes": model.predict_proba(rows)[:, 1]}
    rows.assign(**answers).to_csv(HERE / "expected.csv", index=False)
