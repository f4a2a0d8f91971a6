"""Linear and logistic regression by scikit-learn, along a path of ever weaker penalties."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.linear import Linear
from foldwise.learners.learner import NUMBERS, Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice, Real

# Penalties for each row, against a loss that is a mean over rows.
_PATH = 10.0 ** np.arange(0.5, -7, -0.5)
# Shares of the penalty at which the first coefficient leaves zero.
_SPARSE_PATH = 10.0 ** np.arange(-0.1, -4, -0.2)


def penalties(settings: Settings, path: Floats = _PATH) -> Floats:
    """The user's one penalty, or the whole path."""
    return path if settings["penalty"] is None else np.array([max(settings["penalty"], 1e-12)])


@contextmanager
def unconverged() -> Iterator[None]:
    """Each fit on a path carries on from the last, so one that stops short loses little."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def penalised(logistic: Any, strength: float) -> Any:
    """A `LogisticRegression` with this penalty, which scikit-learn before 1.10 takes as its inverse."""
    return logistic.set_params(**{"alpha": strength} if hasattr(logistic, "alpha") else {"C": 1 / strength})


def linear_form(fitted: Any) -> Linear:
    slopes = np.array(np.atleast_2d(fitted.coef_).T, np.float64, order="C")
    return Linear(slopes, np.zeros(slopes.shape[1]) + fitted.intercept_)


def sparse_path(lesson: Lesson, settings: Settings) -> Iterator[Linear]:
    """Elastic nets from the sparsest on, each started from the last."""
    from sklearn.linear_model import ElasticNet, LogisticRegression

    X, y, weights, share = lesson.X, lesson.y, lesson.weights, settings["l1_share"]
    residuals = lesson.targets - np.average(lesson.targets, axis=0, weights=weights)
    first = np.abs(X.T @ (weights[:, None] * residuals)).max() / len(X) / max(share, 1e-3) or 1.0
    rounds = 30 if settings["penalty"] is None else 2000
    common = {"l1_ratio": share, "warm_start": True, "random_state": lesson.seed}
    logistic = LogisticRegression(solver="saga", max_iter=rounds, tol=0.03 / rounds, **common)
    net = ElasticNet(precompute=len(X) > X.shape[1], max_iter=10 * rounds, **common)
    for penalty in penalties(settings, first * _SPARSE_PATH):
        machine = penalised(logistic, penalty * len(X)) if lesson.classes else net.set_params(alpha=penalty)
        with unconverged():
            machine.fit(X, y, weights)
        yield linear_form(machine)


def _ridge_path(lesson: Lesson, settings: Settings) -> Iterator[Linear]:
    from sklearn.linear_model import LogisticRegression, Ridge

    rounds = 60 if settings["penalty"] is None else 1000
    logistic = LogisticRegression(solver="lbfgs", warm_start=True, max_iter=rounds)
    for penalty in penalties(settings) * len(lesson.X):
        machine = penalised(logistic, penalty) if lesson.classes else Ridge(penalty)
        with unconverged():
            machine.fit(lesson.X, lesson.y, lesson.weights)
        yield linear_form(machine)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    path = sparse_path if settings["l1_share"] else _ridge_path
    for step, line in enumerate(path(lesson, settings), start=1):
        if not lesson.classes:
            # The intercept suits the loss, which moves the line to a median or another quantile.
            residuals = lesson.y - lesson.X @ line.weights[:, 0]
            line = replace(line, bias=np.array([lesson.loss.best_constant(residuals, lesson.weights)]))
        yield Checkpoint.of(step, line, lesson)


def _train_huber(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    from sklearn.linear_model import HuberRegressor

    machine = HuberRegressor(epsilon=max(settings["bend"], 1.0), warm_start=True, max_iter=200)
    for step, penalty in enumerate(penalties(settings, _PATH[1::2]) * len(lesson.X), start=1):
        with unconverged():
            machine.set_params(alpha=penalty).fit(lesson.X, lesson.y, lesson.weights)
        yield Checkpoint.of(step, linear_form(machine), lesson)


LINEAR = Learner(
    name="linear",
    about="Linear or logistic regression with a ridge penalty",
    train=_train,
    encoding=lambda settings: Encoding("standard", ramps=settings["ramps"]),
    defaults={"penalty": None, "l1_share": 0.0, "ramps": 0},
    space={"ramps": Choice(0, 3, 6, 12)},
    patience=2,
    form="linear",
    capacity=("ramps", (0, 3, 6, 12, 24)),
    fidelity="penalties",
    automatic=True,
    readable=True,
    cell_seconds=2e-7,
)
LASSO = replace(
    LINEAR.fixing(l1_share=1.0),
    name="lasso",
    about="Linear or logistic regression that sets small coefficients to zero",
    patience=3,
    automatic=False,
)
ELASTIC_NET = replace(
    LASSO.fixing(l1_share=0.5),
    name="elastic-net",
    about="Linear or logistic regression with both penalties",
    space={"l1_share": Real(0.05, 0.95)},
)
HUBER = replace(
    LINEAR,
    name="huber",
    about="Linear regression that outlying targets cannot drag far",
    tasks=NUMBERS,
    train=_train_huber,
    defaults={"penalty": None, "bend": 1.35, "ramps": 0},
    space={"bend": Real(1.05, 4, log=True)},
    automatic=False,
)
