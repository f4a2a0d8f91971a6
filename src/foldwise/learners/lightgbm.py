"""Gradient boosting by LightGBM."""

import ctypes
import importlib.util
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.committee import committee
from foldwise.forms.form import Form
from foldwise.forms.from_lightgbm import from_lightgbm
from foldwise.learners.boosting import boost
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Outline, Settings
from foldwise.prepare.encoding import Encoding, Prepared
from foldwise.prepare.sample import Sample
from foldwise.spaces.dimensions import Choice, Integer, Real

_OBJECTIVES = {"squared": "l2", "absolute": "l1", "huber": "huber", "pinball": "quantile"}
_QUIET: Settings = {
    "metric": "None",
    "num_threads": 1,
    "deterministic": True,
    "feature_pre_filter": False,
    "verbosity": -1,
    # Megabytes. With thousands of columns, a histogram for every leaf would take gigabytes.
    "histogram_pool_size": 128,
}
# Between Poisson's 1 and the gamma's 2.
_VARIANCE_POWER = 1.3
_SCOUT_ROWS, _SCOUT_ROUNDS, _SCOUT_CLASSES = 30_000, 40, 3
_SECONDS_TO_CONVERT_A_LEAF = 3e-6


def _parameters(lesson: Lesson, settings: Settings) -> Settings:
    if lesson.classes > 2:
        objective: Settings = {"objective": "multiclass", "num_class": lesson.classes}
    elif lesson.classes:
        objective = {"objective": "binary"}
    elif settings["log_link"]:
        objective = {"objective": "tweedie", "tweedie_variance_power": _VARIANCE_POWER}
    else:
        objective = {"objective": _OBJECTIVES[lesson.loss.name], "alpha": lesson.loss.parameter or 0.5}
    rows, features = lesson.X.shape
    return (
        _QUIET
        | objective
        | {
            "learning_rate": settings["rate"],
            "num_leaves": settings["leaves"],
            "min_data_in_leaf": max(1, min(settings["leaf_rows"], rows // 20)),
            "feature_fraction_bynode" if features < 100 else "feature_fraction": settings["feature_share"],
            "bagging_fraction": settings["row_share"] if rows >= 50 else 1.0,
            "bagging_freq": 1,
            "lambda_l2": settings["l2"],
            "extra_trees": settings["random_cuts"],
            # Nearly pure leaves have tiny Hessians, and an unbounded Newton step would blow up.
            "max_delta_step": 4.0 if lesson.classes else 0.0,
            "max_bin": int(np.clip(rows // 8, 31, settings["bins"])),
            "min_data_in_bin": 3 if rows >= 100 else 1,
            "min_data_per_group": int(np.clip(rows // 100, 5, 100)),
            "max_cat_to_onehot": 8,
            "force_col_wise": rows < 1500 or features > 200,
            "force_row_wise": not (rows < 1500 or features > 200),
            "seed": lesson.seed,
        }
    )


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    import lightgbm

    started, parameters = time.perf_counter(), _parameters(lesson, settings)
    weights = lesson.weights if np.ptp(lesson.weights) else None
    # Under a log link the target is in units of its mean, which lies this far above zero.
    mean = lesson.centre / lesson.spread if settings["log_link"] else None
    y = lesson.y if mean is None else np.maximum(lesson.y / mean + 1, 0)
    data = lightgbm.Dataset(
        lesson.X, y, weight=weights, categorical_feature=lesson.categorical, params=parameters
    )
    booster = lightgbm.Booster(parameters, data)
    checked = len(lesson.X_check)
    if checked:
        booster.add_valid(data.create_valid(lesson.X_check, np.zeros(checked), params=parameters), "check")

    leaves = lesson.outputs * min(
        settings["leaves"], max(2, len(lesson.X) // parameters["min_data_in_leaf"] // 2)
    )
    each = leaves * _SECONDS_TO_CONVERT_A_LEAF

    def set_rate(rate: float) -> None:
        booster.reset_parameter({"learning_rate": rate})

    def form(done: int) -> Form:
        forest = from_lightgbm(booster, done)
        return forest if mean is None else committee([forest], "exp", np.full((1, 1, 1), mean), -mean)

    for done in boost(lesson, settings["rate"], leaves, each, started, lambda _: booster.update(), set_rate):
        scores = _held_out_scores(booster, lesson) if checked else np.empty((0, lesson.outputs))
        yield Checkpoint(
            done, scores if mean is None else (scores - 1) * mean, partial(form, done), done * each
        )


def _scout(prepared: Prepared, sample: Sample) -> tuple[Floats, Floats]:
    """A few small trees for the target, or for each of the commonest classes."""
    import lightgbm

    some = slice(None, None, -(-len(prepared.X) // _SCOUT_ROWS))
    parameters = _QUIET | {
        "objective": "cross_entropy" if sample.classes else "l2",
        "learning_rate": 0.15,
        "num_leaves": 12,
        "min_data_in_leaf": max(1, min(15, len(prepared.X) // 20)),
        "feature_fraction_bynode": 0.5,
        "max_bin": 63,
        "force_col_wise": True,
        "seed": sample.seed,
    }
    importance, residuals = np.zeros(prepared.X.shape[1]), sample.targets[:, :_SCOUT_CLASSES].copy()
    for target in residuals.T:
        data = lightgbm.Dataset(
            prepared.X[some], target[some].copy(), categorical_feature=prepared.categorical, params=parameters
        )
        booster = lightgbm.train(parameters, data, _SCOUT_ROUNDS)
        importance += booster.feature_importance("gain")
        target -= booster.predict(prepared.X, num_threads=1)
    return importance, residuals / (np.sqrt(residuals.var(axis=0).sum()) or 1.0)


def _refuses(outline: Outline, settings: Settings) -> str | None:
    if settings["log_link"] and (outline.classes or outline.y.min() < 0):
        return "needs numbers of zero or more for log_link"
    return None


def _held_out_scores(booster: Any, lesson: Lesson) -> Floats:
    """LightGBM keeps these up to date as it trains, and shows them only to a custom metric."""
    seen = []

    def watch(predictions: Floats, data: Any) -> tuple[str, float, bool]:
        seen.append(predictions.reshape(len(lesson.X_check), -1).copy())
        return "watch", 0.0, False

    booster.eval_valid(watch)
    if not lesson.classes:
        return seen[0]
    chance = seen[0].clip(1e-15, 1 - 1e-15)
    return np.log(chance if lesson.classes > 2 else chance / (1 - chance))


@cache
def _lacks() -> str | None:
    """Load LightGBM's library alone, since importing the package would take a second of the budget."""
    package = importlib.util.find_spec("lightgbm")
    if package is None:
        return "LightGBM is not installed. Install it with: pip install lightgbm"
    try:
        for library in Path(str(package.origin)).parent.glob("*/lib_lightgbm.*"):
            if library.suffix in (".so", ".dylib", ".dll"):
                ctypes.CDLL(str(library))
    except OSError:
        return openmp_advice()
    return None


def openmp_advice() -> str:
    command = {"darwin": "brew install libomp", "win32": "winget install Microsoft.VCRedist.2015+.x64"}.get(
        sys.platform, "apt-get install libgomp1 (on Fedora: dnf install libgomp)"
    )
    return f"LightGBM needs an OpenMP runtime that this system lacks. Install it with: {command}"


LIGHTGBM = Learner(
    name="lightgbm",
    about="Gradient boosting by LightGBM",
    train=_train,
    encoding=lambda settings: Encoding(
        native=settings["categories"] == "native",
        coded_numbers=settings["categories"] == "means",
        pairs=settings["pairs"],
        scout=_scout,
    ),
    defaults={
        "rate": 0.04,
        "leaves": 24,
        "leaf_rows": 15,
        "feature_share": 0.5,
        "row_share": 0.8,
        "l2": 1.0,
        "random_cuts": False,
        "bins": 255,
        "categories": "native",
        "pairs": 0,
        "log_link": False,
    },
    space={
        "rate": Real(0.015, 0.1, log=True),
        "leaves": Integer(3, 255, log=True),
        "leaf_rows": Integer(2, 100, log=True),
        "feature_share": Real(0.1, 1.0),
        "row_share": Real(0.5, 1.0),
        "l2": Real(0.01, 30, log=True),
        "random_cuts": Choice(False, True),
        "categories": Choice("native", "means"),
        "pairs": Choice(0, 4, 10),
    },
    patience=4,
    choices={"categories": ("native", "means")},
    form="forest",
    capacity=("leaves", (2, 4, 8, 24, 96)),
    fidelity="iterations",
    lacks=_lacks,
    refuses=_refuses,
    automatic=True,
    cell_bytes=9,
)
