"""Gradient boosting by CatBoost, on encoded categories so that its trees convert."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from foldwise.extras import needs_extra
from foldwise.forms.forest import Forest
from foldwise.forms.from_catboost import from_catboost
from foldwise.learners.boosting import TIMED_ITERATIONS, paced_rate
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer, Real

_CHECKPOINTS = 20
_LOSSES = {
    "log": "Logloss",
    "squared": "RMSE",
    "absolute": "MAE",
    "huber": "Huber:delta={}",
    "pinball": "Quantile:alpha={}",
}


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    """CatBoost cannot pause, so a short trial run sizes one long run, whose stages are the checkpoints."""
    import catboost

    data, pace = catboost.Pool(lesson.X, lesson.y, weight=lesson.weights), lesson.pace
    parameters = {
        "loss_function": "MultiClass"
        if lesson.classes > 2
        else _LOSSES[lesson.loss.name].format(lesson.loss.parameter),
        "depth": settings["depth"],
        "l2_leaf_reg": settings["l2"],
        "border_count": int(np.clip(len(lesson.y) // 8, 31, 128)),
        "random_seed": lesson.seed,
        "thread_count": 1,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }
    if "iterations" not in pace:
        started = time.perf_counter()
        catboost.CatBoost(parameters | {"iterations": 2 * TIMED_ITERATIONS}).fit(data)
        each = (time.perf_counter() - started) / (2 * TIMED_ITERATIONS)
        pace["iterations"] = int(min(max(0.7 * lesson.seconds / each, _CHECKPOINTS), settings["iterations"]))
    total = pace["iterations"]
    schedule = {"iterations": total, "learning_rate": paced_rate(settings["rate"], total)}
    model, stride = catboost.CatBoost(parameters | schedule).fit(data), -(-total // _CHECKPOINTS)
    # It refuses an empty table, so a refit's stages are those of one training row.
    rows = lesson.X_check if len(lesson.X_check) else lesson.X[:1]
    stages = list(model.staged_predict(rows, "RawFormulaVal", eval_period=stride, thread_count=1))
    for stage, scores in enumerate(stages, start=1):
        done = min(stage * stride, total)
        scores = scores.reshape(-1, lesson.outputs)[: len(lesson.X_check)]
        yield Checkpoint(done, scores, partial(_form, model, done))


def _form(model: Any, done: int) -> Forest:
    shorter = model.copy()
    shorter.shrink(done)
    return from_catboost(shorter)[0]


CATBOOST = Learner(
    name="catboost",
    about="Gradient boosting by CatBoost",
    train=_train,
    encoding=lambda settings: Encoding(),
    defaults={"rate": 0.06, "depth": 5, "l2": 3.0, "iterations": 500},
    space={"rate": Real(0.03, 0.2, log=True), "depth": Integer(3, 8), "l2": Real(0.5, 30, log=True)},
    patience=_CHECKPOINTS // 3,
    form="forest",
    capacity=("depth", (1, 2, 3, 5, 8)),
    fidelity="iterations",
    lacks=partial(needs_extra, "catboost", "boosters"),
)
