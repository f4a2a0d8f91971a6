"""Ridge and logistic regression by scikit-learn, along a path of ever weaker penalties."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from foldwise.forms.linear import Linear
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice

# Penalties for each row, against a loss that is a mean over rows.
_PATH = 10.0 ** np.arange(0.5, -7, -0.5)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    X, y, weights = lesson.X, lesson.y, lesson.weights
    logistic = LogisticRegression(warm_start=True, max_iter=60)
    for step, penalty in enumerate(_PATH * len(X), start=1):
        if lesson.classes:
            with warnings.catch_warnings():
                # Each fit carries on from the last, so one that stops short loses little.
                warnings.simplefilter("ignore", ConvergenceWarning)
                logistic.set_params(C=1 / penalty).fit(X, y, weights)
            slopes, bias = logistic.coef_.T.copy(), logistic.intercept_.copy()
        else:
            slopes = Ridge(penalty).fit(X, y, weights).coef_.reshape(-1, 1)
            # The intercept suits the loss, which moves the line to a median or another quantile.
            bias = np.array([lesson.loss.best_constant(y - X @ slopes[:, 0], weights)])
        yield Checkpoint(step, lesson.X_check @ slopes + bias, partial(Linear, slopes, bias))


LEARNER = Learner(
    name="linear",
    train=_train,
    encoding=lambda settings: Encoding("standard", ramps=settings["ramps"]),
    defaults={"ramps": 0},
    space={"ramps": Choice(0, 3, 6, 12)},
    patience=2,
    capacity=("ramps", (0, 3, 6, 12, 24)),
)
