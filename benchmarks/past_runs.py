"""Train candidates on the tuning tables and on generated ones, and keep their predictions in a folder."""

import json
import time
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn import datasets

from foldwise.audit.run import audit
from foldwise.data.task import Task
from foldwise.kernels import compile_kernels
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem
from foldwise.trials.train import train
from foldwise.workflows.plan import Plan

# About what a candidate is given in a fit of 20 s on two cores.
SECONDS = 3.5
TEST_ROWS = 5000


def rules(rows, random_state):
    X = np.random.default_rng(random_state).lognormal(size=(rows, 12))
    noise = np.random.default_rng(random_state + 1).logistic(size=rows)
    score = 4 * (X[:, 0] > 1.5) * (X[:, 1] < 1) + 3 * (X[:, 2] / X[:, 3] > 2) - 2 * (X[:, 4] > 0.7)
    return X, (score + noise > 0).astype(int)


#: Name: the function that makes it, its training rows, and its options.
GENERATED = {
    "friedman": (datasets.make_friedman1, 800, {"noise": 1.0}),
    "sparse": (datasets.make_regression, 400, {"n_features": 80, "n_informative": 8, "noise": 60}),
    "clusters": (datasets.make_classification, 2000, {"n_informative": 6, "n_classes": 4, "flip_y": 0.05}),
    "rules": (rules, 4000, {}),
}


@dataclass(frozen=True, eq=False)
class Case:
    """A table ready to train on, and its test rows."""

    name: str
    problem: Problem
    X: np.ndarray
    y: np.ndarray

    def loss(self, y, scores):
        """Log loss, or the RMSE."""
        return self.problem.row_losses(y, scores).mean(axis=-1) ** (1 if self.problem.classes else 0.5)


def names(tables: Path):
    return [*pd.read_csv(tables / "tables.csv").name, *GENERATED]


@cache
def case(tables: Path, name: str):
    if name in GENERATED:
        make, rows, options = GENERATED[name]
        X, y = make(rows + TEST_ROWS, random_state=0, **options)
        whole, target, numbers = pd.DataFrame(X).add_prefix("x").assign(y=y), "y", y.dtype.kind == "f"
        table, test = whole[:rows], whole[rows:]
    else:
        about = pd.read_csv(tables / "tables.csv").set_index("name").loc[name]
        table, test = (pd.read_parquet(tables / f"{name}.{part}.parquet") for part in ("train", "test"))
        target, numbers = about.target, about.task == "regression"
    checked = audit(Task(table, target, task="regression" if numbers else "classification"))
    task, structure = checked.task, structure_of(checked.task, checked.together)
    problem = Problem.of(task, structure, draw_folds(task, structure, None, 0), Plan().measure(task).inner, 0)
    y = test[target].to_numpy(float) if numbers else pd.Index(task.target.labels).get_indexer(test[target])
    return Case(name, problem, task.schema.encode(test), y)


def outcome(work: Path, case: Case, candidate):
    """Its held-out and test scores, its seconds, and its nanoseconds for a row."""
    settings = json.dumps(candidate.settings_for(case.problem.outline), sort_keys=True)
    digest = zlib.crc32(f"{candidate.learner.name} {settings} {len(case.problem.folds)}".encode())
    path = work / f"{case.name}-{digest:08x}.npz"
    if not path.exists():
        compile_kernels()
        # On processor time, a busy machine does not bend the result.
        with mock.patch.multiple(time, time=time.process_time, perf_counter=time.process_time):
            trial, models = train(case.problem, replace(candidate, name=str(digest)), time.time() + SECONDS)
        test = np.mean([model.scores(case.X) for model in models], axis=0)
        np.savez(path, held=trial.scores, test=test, seconds=trial.seconds, cost=trial.cost)
    return dict(np.load(path))
