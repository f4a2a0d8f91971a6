"""Each explanation against its peer, side by side on the same model, rows and grids.

python benchmarks/explaining.py TUNING_TABLES [--tables phoneme,...] [--models blend,...] [--jobs ice,...]

It needs shap, woodelf-explainer, PyALE, effector and lime. Every time includes making the explainer, and so
for foldwise the conversion of the model. Imports and compilation are left out on both sides, by a small first
call. The blends and the peers' times are kept in `--runs`, so a second call times only foldwise.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence, permutation_importance

import foldwise as fw

ROWS, TREES, POINTS, BINS, REPEATS, BACKGROUND, SAMPLES = 2000, 500, 50, 20, 10, 100, 5000
# scikit-learn's ICE costs the same for every column, so a model's is timed on this many and scaled up.
ICE_COLUMNS = 8


class Predictor(RegressorMixin, BaseEstimator):
    """A function as scikit-learn and PyALE want it."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.fitted_ = function, True

    def fit(self, X: Any, y: Any) -> "Predictor":
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.function(X)


@dataclass(frozen=True)
class Case:
    """`model` goes to foldwise, and `estimator` to a peer."""

    model: Any
    estimator: Any
    X: pd.DataFrame
    y: np.ndarray
    explained: int = ROWS
    grids: dict[str, np.ndarray] | None = None
    run: Path | None = None

    def afresh(self) -> "Case":
        """With its grids, and a blend read again, so that no run gains from what an earlier one laid out."""
        ends = self.X.quantile([0.01, 0.99])
        grids = self.grids or {name: np.linspace(*pair, POINTS) for name, pair in ends.items()}
        return replace(self, model=fw.load(self.run) if self.run else self.model, grids=grids)

    @property
    def why(self) -> Any:
        return fw.Explainer(self.model, self.X, self.y)


def sklearn_ice(case: Case) -> None:
    for name, grid in case.grids.items():
        partial_dependence(
            case.estimator, case.X, [name], custom_values={name: grid}, method="brute", kind="both"
        )


def our_ice(case: Case) -> None:
    for curves in case.why.effects("ice", grid=case.grids).values():
        curves.values.mean(axis=0)


def sklearn_importance(case: Case) -> None:
    permutation_importance(
        case.estimator, case.X, case.y, scoring="neg_root_mean_squared_error", n_repeats=REPEATS
    )


def our_ale(case: Case) -> None:
    """On an array, which is all that effector takes."""
    fw.Explainer(case.model, case.X.to_numpy()).effects("ale", grid=BINS + 1)


def pyale(case: Case) -> None:
    from PyALE import ale

    for name in case.X:
        ale(case.X, case.estimator, [name], "continuous", BINS, include_CI=False, plot=False)


def effector_ale(case: Case) -> None:
    import effector

    schema = {"feature_types": ["continuous"] * case.X.shape[1]}
    effect = effector.ALE(case.X.to_numpy(), case.estimator.predict, schema=schema)
    effect.fit("all", binning_method=effector.axis_partitioning.Fixed(BINS))


def our_shap(case: Case) -> None:
    case.why.shap(case.X[: case.explained], case.X[-BACKGROUND:])


def shap_package(case: Case) -> None:
    import shap

    rows, background = case.X[: case.explained], case.X[-BACKGROUND:]
    if isinstance(case.estimator, Predictor):
        shap.Explainer(case.model, background)(rows, silent=True)
    else:
        explainer = shap.TreeExplainer(case.model, background, feature_perturbation="interventional")
        explainer.shap_values(rows, check_additivity=False)


def woodelf(case: Case) -> None:
    from woodelf import WoodelfExplainer

    WoodelfExplainer(case.model, case.X[-BACKGROUND:]).shap_values(case.X[: case.explained], verbose=False)


def our_lime(case: Case) -> None:
    why = case.why
    for row in range(case.explained):
        why.lime(row, samples=SAMPLES)


def lime_package(case: Case) -> None:
    from lime.lime_tabular import LimeTabularExplainer

    explainer = LimeTabularExplainer(case.X.to_numpy(), mode="regression")
    for row in case.X.to_numpy()[: case.explained]:
        explainer.explain_instance(row, case.estimator.predict, num_features=5, num_samples=SAMPLES)


# Our call, the peers, and how many rows are explained one by one with the model and with a plain function.
JOBS = {
    "ice": (our_ice, [sklearn_ice], ROWS, ROWS),
    "importance": (
        lambda case: case.why.importance(REPEATS, metric="rmse"),
        [sklearn_importance],
        ROWS,
        ROWS,
    ),
    "ale": (our_ale, [pyale, effector_ale], ROWS, ROWS),
    "shap": (our_shap, [shap_package, woodelf], ROWS, 20),
    "lime": (our_lime, [lime_package], 10, 10),
    "lime-one-row": (our_lime, [lime_package], 1, 1),
}


def boosted(X: pd.DataFrame, y: np.ndarray, trees: int = TREES) -> Case:
    model = lightgbm.LGBMRegressor(n_estimators=trees, learning_rate=0.03, verbose=-1).fit(X[ROWS:], y[ROWS:])
    return Case(model, model, X[:ROWS], y[:ROWS])


def function(X: pd.DataFrame, y: np.ndarray) -> Case:
    """A cheap function, which leaves the explainers' own overhead in plain view."""
    weights = np.random.default_rng(0).normal(size=(X.shape[1], 16)) / X.to_numpy().std(axis=0)[:, None]

    def predict(rows: Any) -> np.ndarray:
        return np.tanh(np.asarray(rows) @ weights).sum(axis=1)

    return Case(predict, Predictor(predict), X[:ROWS], y[:ROWS])


def blend(X: pd.DataFrame, y: np.ndarray, run: Path) -> Case:
    model = (
        fw.load(run) if run.exists() else fw.fit(X[ROWS:].assign(y=y[ROWS:]), "y", task="regression", out=run)
    )
    return Case(model, Predictor(model.predict), X[model.features][:ROWS], y[:ROWS], run=run)


def seconds(call: Callable[[Case], Any], case: Case, small: Case) -> float:
    """The median of up to seven runs, or of as many as start within a second."""
    call(small.afresh())
    scale, times = 1.0, []
    if call is sklearn_ice and not callable(case.model):
        grids = list(case.afresh().grids.items())
        some = grids[:: -(-len(grids) // ICE_COLUMNS)]
        case, scale = replace(case, grids=dict(some)), len(grids) / len(some)
    while len(times) < 7 and sum(times) < 1:
        fresh, started = case.afresh(), time.perf_counter()
        call(fresh)
        times.append(time.perf_counter() - started)
    return scale * float(np.median(times))


def kept(file: Path, key: str, measure: Callable[[], float]) -> float:
    known = json.loads(file.read_text()) if file.exists() else {}
    if key not in known:
        known[key] = measure()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(known, indent=1))
    return known[key]


def read(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    target = pd.read_csv(folder / "tables.csv", index_col="name").target[name]
    table = pd.concat(pd.read_parquet(folder / f"{name}.{part}.parquet") for part in ("test", "train"))
    task = fw.Task(table.sample(frac=1, random_state=0), target)
    X = pd.DataFrame(task.X).add_prefix("x")
    return X.loc[:, X[:ROWS].quantile(0.01) < X[:ROWS].quantile(0.99)], task.y.astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default="phoneme,caravan")
    parser.add_argument("--models", default="lightgbm,function,blend")
    parser.add_argument("--jobs", default=",".join(JOBS))
    parser.add_argument("--runs", type=Path, default=Path("foldwise-runs"))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for table in options.tables.split(","):
        X, y = read(options.folder, table)
        for kind in options.models.split(","):
            case = (
                blend(X, y, options.runs / table)
                if kind == "blend"
                else (function if kind == "function" else boosted)(X, y)
            )
            small = boosted(X.iloc[:, :3], y, 3) if kind != "function" else function(X.iloc[:, :11], y)
            for job in options.jobs.split(","):
                if kind == "blend" and job not in ("ice", "importance"):
                    continue
                ours, peers, *rows = JOBS[job]
                sized, first = replace(case, explained=rows[kind == "function"]), replace(small, explained=1)
                peers = [peer for peer in peers if peer is not woodelf or kind == "lightgbm"]
                theirs = {
                    peer.__name__: kept(
                        options.runs / "peers.json",
                        f"{table} {kind} {job} {peer.__name__}",
                        partial(seconds, peer, sized, first),
                    )
                    for peer in peers
                }
                own = seconds(ours, sized, first)
                against = ", ".join(f"{name} {time:.3f} s" for name, time in theirs.items())
                print(
                    f"{table} ({case.X.shape[1]} columns), {kind}, {job}: foldwise {own:.3f} s, {against}, "
                    f"{min(theirs.values()) / own:.1f} times as fast",
                    flush=True,
                )


if __name__ == "__main__":
    main()
