"""Poisson and gamma regression with a log link, by scikit-learn."""

from collections.abc import Iterator

import numpy as np

from foldwise.forms.committee import committee
from foldwise.learners.learner import NUMBERS, Checkpoint, Computed, Learner, Lesson, Outline, Settings
from foldwise.learners.linear import linear_form, penalties, unconverged
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice

_POWERS = {"poisson": 1, "gamma": 2}


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    from sklearn.linear_model import TweedieRegressor

    # In units of its mean, so that one path of penalties suits any target.
    mean, power = lesson.centre or 1.0, _POWERS[settings["family"]]
    y = np.maximum((lesson.centre + lesson.spread * lesson.y) / mean, 1e-12)
    machine = TweedieRegressor(power=power, link="log", warm_start=True, max_iter=200, tol=1e-6)
    mixing = np.full((1, 1, 1), mean / lesson.spread)
    for step, penalty in enumerate(penalties(settings), start=1):
        with unconverged(), np.errstate(over="ignore", invalid="ignore"):
            machine.set_params(alpha=penalty).fit(lesson.X, y, lesson.weights)
        form = committee([linear_form(machine)], "exp", mixing, -lesson.centre / lesson.spread)
        yield Checkpoint.of(step, form, lesson)


def _family(outline: Outline) -> str:
    return "gamma" if outline.y.min() > 0 and (outline.y % 1).any() else "poisson"


def _refuses(outline: Outline, settings: Settings) -> str | None:
    least, gamma = outline.y.min(), settings["family"] == "gamma"
    if least < 0 or (gamma and least == 0):
        return f"needs a target {'above zero' if gamma else 'of zero or more'}, and this reaches {least:g}"
    return None


GLM = Learner(
    name="glm",
    about="Poisson regression for counts, and gamma regression for amounts",
    tasks=NUMBERS,
    train=_train,
    encoding=lambda settings: Encoding("standard", ramps=settings["ramps"]),
    defaults={
        "family": Computed("gamma if all are above zero and some have fractions, else poisson", _family),
        "penalty": None,
        "ramps": 0,
    },
    choices={"family": tuple(_POWERS)},
    space={"ramps": Choice(0, 3, 6)},
    patience=2,
    form="committee",
    capacity=("ramps", (0, 3, 6, 12, 24)),
    fidelity="penalties",
    refuses=_refuses,
    readable=True,
)
