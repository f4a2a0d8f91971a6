"""Generated tables, and the models and files made of them. Each is made once, outside the timed calls."""

import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import foldwise as fw
from foldwise.data.writing import write_chunks

TRAINING_ROWS, FOLDS = 1000, 3


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="foldwise-timed-")


def fresh(suffix: str = "") -> Path:
    """A path that nothing has used, so that no call resumes an earlier one."""
    return Path(tempfile.mkdtemp(dir=_scratch().name), f"out{suffix}")


def written(frame: pd.DataFrame) -> Path:
    write_chunks([pa.Table.from_pandas(frame, preserve_index=False)], path := fresh(".csv"))
    return path


@dataclass(frozen=True)
class Pair:
    """A saved foldwise model, and a LightGBM model with as many trees as all its folds have, of one size."""

    run: Path
    model: Any
    rival: Any
    rival_file: Path


@dataclass(frozen=True)
class Input:
    """Friedman's first problem, with a noisy number `y` and a `label` that says whether that is high."""

    rows: int
    columns: int
    seed: int = 1

    @cached_property
    def X(self) -> pd.DataFrame:
        cells = np.random.default_rng(self.seed).random((self.rows, self.columns)).round(4)
        return pd.DataFrame(cells).add_prefix("x")

    @cached_property
    def y(self) -> np.ndarray:
        a, b, c, d, e = self.X.to_numpy().T[:5]
        noise = np.random.default_rng([self.seed, 1]).normal(0, 3, self.rows)
        return (10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + noise).round(3)

    @cached_property
    def label(self) -> np.ndarray:
        return (self.y > 15).astype(int)

    @cached_property
    def numbers(self) -> pd.DataFrame:
        return self.X.assign(y=self.y)

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self.X.assign(label=self.label)

    @cached_property
    def mixed(self) -> pd.DataFrame:
        """Of every five columns, one holds words and one has blanks."""
        towns = np.array([f"town {number}" for number in range(31)], object)
        words = {name: towns[(30 * self.X[name]).astype(int)] for name in self.X.columns[1::5]}
        gaps = {name: self.X[name].where(self.X[name] > 0.1) for name in self.X.columns[2::5]}
        return self.numbers.assign(**words, **gaps)

    @cached_property
    def recording(self) -> pd.DataFrame:
        """Five people, one after another."""
        person, moment = np.divmod(np.arange(self.rows), self.rows // 5)
        return self.X.assign(person=person, t=moment)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A data set for every 50 rows, and a learner for every two columns."""
        cells = self.X.iloc[: max(self.rows // 50, 10), : self.columns // 2]
        return cells + np.linspace(0, 1, cells.shape[1])

    @property
    def training(self) -> "Input":
        return sized(TRAINING_ROWS, self.columns, seed=0)

    @property
    def regressors(self) -> Pair:
        return _pair(self.training, "y")

    @property
    def classifiers(self) -> Pair:
        return _pair(self.training, "label")

    def file(self, table: str) -> Path:
        return _file(self, table)


sized = cache(Input)


@cache
def _file(given: Input, table: str) -> Path:
    return written(getattr(given, table))


@cache
def _pair(given: Input, target: str) -> Pair:
    import lightgbm

    table, run, file = given.numbers if target == "y" else given.classes, fresh(), fresh(".txt")
    model = fw.fit(table, target, learners="lightgbm", trials=1, cv=FOLDS, out=run, progress=False)
    leader = max(model.summary.leaderboard, key=lambda standing: standing.weight)
    rival = (lightgbm.LGBMRegressor if target == "y" else lightgbm.LGBMClassifier)(
        n_estimators=FOLDS * leader.iterations,
        num_leaves=leader.settings["leaves"],
        min_child_samples=leader.settings["leaf_rows"],
        learning_rate=leader.settings["rate"] / FOLDS,
        colsample_bynode=leader.settings["feature_share"],
        verbose=-1,
    )
    rival.fit(given.X, table[target]).booster_.save_model(file)
    return Pair(run, model, rival, file)
