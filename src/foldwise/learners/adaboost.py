"""AdaBoost over any learner: SAMME for classes, and the reweighting of AdaBoost.R2 for numbers."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.committee import LINKS, committee
from foldwise.forms.form import Form
from foldwise.learners.ensembles import built_on
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.learners.tree import TREE
from foldwise.spaces.dimensions import Integer, Real

# A base learner that would stop on held-out rows is stopped here instead, while it is still weak.
_BASE_CHECKPOINTS = 4


def _train(base: Learner, lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    rounds, rng, weights = max(settings["rounds"], 1), np.random.default_rng(lesson.seed), lesson.weights
    link, sides = _voting(base, lesson)
    forms: list[Form] = []
    says: list[float] = []
    total, due = np.zeros((len(lesson.X_check), lesson.outputs)), 1
    blind = replace(lesson, X_check=lesson.X_check[:0], seconds=lesson.seconds / rounds)
    for done in range(1, rounds + 1):
        checkpoints = base.train(replace(blind, weights=weights, seed=int(rng.integers(2**31))), settings)
        form = deque(islice(checkpoints, base.patience and _BASE_CHECKPOINTS), 1)[0].form()
        misses = _misses(lesson, LINKS[link](form.predict(lesson.X)) @ sides)
        error = float(np.clip(np.average(misses, weights=weights), 1e-6, 1 - 1e-6))
        say = settings["shrinkage"] * np.log((1 - error) / error * max(lesson.classes - 1, 1))
        # A member no better than chance gets no say, and the weights start afresh.
        if say > 0 or not forms:
            forms.append(form)
            says.append(max(say, 1e-6))
            total += says[-1] * LINKS[link](form.predict(lesson.X_check)) @ sides
        weights = weights * np.exp(say * (misses - 1)) if say > 0 else lesson.weights
        weights = np.maximum(weights / weights.mean(), 1e-12)
        if done in (due, rounds):
            due, whole = done + max(1, done // 4), _scale(lesson, says)
            mixing = np.multiply.outer(np.array(says) / whole, sides)
            yield Checkpoint(done, total / whole, partial(committee, forms[:], link, mixing))


def _voting(base: Learner, lesson: Lesson) -> tuple[str, Floats]:
    """The link that turns a member's answers into a vote, and the score that each vote is worth."""
    if lesson.classes == 2:
        return "majority" if base.gives == "shares" else "sign", np.array([[1.0], [-1.0]])
    return "largest" if lesson.classes else "identity", np.eye(lesson.outputs)


def _misses(lesson: Lesson, votes: Floats) -> Floats:
    """From 0 for a row that is right, to 1 for the most wrong."""
    if lesson.classes:
        return ((votes.argmax(axis=1) if lesson.classes > 2 else votes[:, 0] > 0) != lesson.y).astype(float)
    errors = np.abs(votes[:, 0] - lesson.y)
    return errors / (errors.max() or 1.0)


def _scale(lesson: Lesson, says: list[float]) -> float:
    """Votes add up to log-odds, and numbers are averaged."""
    return 1.0 if lesson.classes else sum(says)


def _adaboost(base: Learner) -> Learner:
    return built_on(
        base,
        _train,
        _adaboost,
        defaults={"rounds": 150, "shrinkage": 0.5},
        space={"shrinkage": Real(0.1, 1.0, log=True)},
        name="adaboost",
        about="Any learner, a short tree by default, trained again and again on what it got wrong",
        patience=7,
        fidelity="rounds",
        gives="margins",
    )


ADABOOST = _adaboost(
    replace(TREE.fixing(depth=3, pruning=0.0, smoothing=0.0), space={"depth": Integer(1, 6)})
)
