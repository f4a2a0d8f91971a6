"""Gradient boosting by XGBoost."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from foldwise.extras import needs_extra
from foldwise.forms.forest import Forest
from foldwise.forms.from_treelite import from_treelite
from foldwise.learners.boosting import boost
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer, Real

_SECONDS_TO_CONVERT_A_TREE = 2e-4


def _objective(lesson: Lesson) -> Settings:
    if lesson.classes > 2:
        return {"objective": "multi:softprob", "num_class": lesson.classes}
    objectives: dict[str, Settings] = {
        "log": {"objective": "binary:logistic"},
        "squared": {"objective": "reg:squarederror"},
        "absolute": {"objective": "reg:absoluteerror"},
        "huber": {"objective": "reg:pseudohubererror", "huber_slope": lesson.loss.parameter},
        "pinball": {"objective": "reg:quantileerror", "quantile_alpha": lesson.loss.parameter},
    }
    return objectives[lesson.loss.name]


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    import xgboost

    started = time.perf_counter()
    data, check = xgboost.DMatrix(lesson.X, lesson.y, weight=lesson.weights), xgboost.DMatrix(lesson.X_check)
    parameters = _objective(lesson) | {
        "eta": settings["rate"],
        "max_depth": settings["depth"],
        "min_child_weight": settings["leaf_weight"],
        "colsample_bynode": settings["feature_share"],
        "subsample": settings["row_share"],
        "lambda": settings["l2"],
        "seed": lesson.seed,
        "nthread": 1,
        "verbosity": 0,
    }
    booster, each = xgboost.Booster(parameters, [data, check]), lesson.outputs * _SECONDS_TO_CONVERT_A_TREE
    leaves, update = lesson.outputs * 2 ** min(settings["depth"], 10), partial(booster.update, data)
    for done in boost(
        lesson, settings["rate"], leaves, each, started, update, partial(booster.set_param, "eta")
    ):
        scores = booster.predict(check, output_margin=True) if len(lesson.X_check) else np.empty(0)
        yield Checkpoint(done, scores.reshape(-1, lesson.outputs), partial(_form, booster, done), done * each)


def _form(booster: Any, done: int) -> Forest:
    import treelite

    return from_treelite(treelite.frontend.from_xgboost, booster[:done], True)[0]


XGBOOST = Learner(
    name="xgboost",
    about="Gradient boosting by XGBoost",
    train=_train,
    encoding=lambda settings: Encoding(),
    defaults={
        "rate": 0.06,
        "depth": 5,
        "leaf_weight": 1.0,
        "feature_share": 0.6,
        "row_share": 0.8,
        "l2": 1.0,
    },
    space={
        "rate": Real(0.02, 0.15, log=True),
        "depth": Integer(2, 10),
        "leaf_weight": Real(0.2, 30, log=True),
        "feature_share": Real(0.1, 1.0),
        "row_share": Real(0.5, 1.0),
        "l2": Real(0.01, 30, log=True),
    },
    patience=4,
    form="forest",
    capacity=("depth", (1, 2, 3, 5, 8)),
    fidelity="iterations",
    lacks=partial(needs_extra, "xgboost", "boosters"),
)
