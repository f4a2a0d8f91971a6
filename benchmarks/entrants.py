"""One entrant of the race on one table. It runs in that entrant's own environment, and writes result.json.

Each `fit_` function returns its predict, its probabilities in the order of the sorted classes, and the loss
it claims for itself. The clock covers reading the file. It covers foldwise's imports too, but not the peers'.
"""

import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def fit_foldwise(path, target, task, budget, seed, refit=False):
    import foldwise

    kind = "regression" if task == "regression" else "classification"
    model = foldwise.fit(path, target, task=kind, budget=budget, seed=seed, out="run", refit=refit)
    return model.predict, model.predict_proba, model.estimate.value


def fit_refit(*arguments):
    return fit_foldwise(*arguments, refit=True)


def fit_autogluon(path, target, task, budget, seed):
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if task == "regression" else "log_loss"
    model = TabularPredictor(target, problem_type=task, eval_metric=metric, path="run", verbosity=1)
    model.fit(pd.read_parquet(path), time_limit=budget, presets="best_v150")
    model.persist()  # or each prediction would read the models from disk
    claimed = -model.leaderboard().set_index("model").score_val[model.model_best]
    return model.predict, lambda rows: model.predict_proba(rows).sort_index(axis=1).to_numpy(), claimed


def fit_flaml(path, target, task, budget, seed):
    from flaml import AutoML

    model, train = AutoML(), pd.read_parquet(path)
    kind, metric = ("regression", "rmse") if task == "regression" else ("classification", "log_loss")
    model.fit(
        dataframe=train, label=target, task=kind, metric=metric, time_budget=budget, seed=seed, verbose=0
    )
    return model.predict, model.predict_proba, model.best_loss


def seconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def main(system, stem, target, task, budget, seed):
    importlib.import_module({"autogluon": "autogluon.tabular", "refit": "foldwise"}.get(system, system))
    started = time.perf_counter()
    predict, chances, claimed = globals()[f"fit_{system}"](
        f"{stem}.train.parquet", target, task, float(budget), int(seed)
    )
    fit_s = time.perf_counter() - started
    rows = pd.read_parquet(f"{stem}.test.parquet")
    y = rows.pop(target).to_numpy()
    if task == "regression":
        losses = (np.asarray(predict(rows), float) - y) ** 2
    else:
        classes = np.unique(pd.read_parquet(f"{stem}.train.parquet", columns=[target])[target].to_numpy())
        losses = -np.log(chances(rows)[np.arange(len(y)), np.searchsorted(classes, y)].clip(1e-15))
    np.save("losses.npy", losses)
    batch = min(seconds(predict, rows) for _ in range(2))
    one_row = np.median([seconds(predict, rows.iloc[[row]]) for row in range(30)])
    result = {
        "loss": losses.mean() ** (0.5 if task == "regression" else 1),
        "claimed": claimed,
        "fit_s": fit_s,
        "rows_per_s": len(y) / batch,
        "one_row_ms": 1e3 * one_row,
    }
    Path("result.json").write_text(json.dumps({name: float(value) for name, value in result.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
