"""Bagging and random subspaces of any learner."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from foldwise.arrays import Ints
from foldwise.forms.committee import committee
from foldwise.forms.form import Form
from foldwise.learners.bags import draw_bag, out_of_bag
from foldwise.learners.ensembles import built_on
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.learners.tree import TREE
from foldwise.spaces.dimensions import Real

# Every member holds its own sample while they train side by side.
_MOST_CELLS = 20_000_000


def _train(base: Learner, lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    """The members advance in step, so that a base learner which stops early does so for all at once."""
    rng, wanted = np.random.default_rng(lesson.seed), max(settings["bags"], 1)
    members: list[Iterator[Checkpoint]] = []
    unseen: list[Ints] = []
    seen: list[Ints] = []
    while len(members) < lesson.pace.get("bags", 1):
        started = time.perf_counter()
        counts = (
            draw_bag(lesson, rng, settings["bag_rows"]) if settings["bootstrap"] else np.ones(len(lesson.y))
        )
        rows, features = np.flatnonzero(counts), _subspace(lesson, settings["bag_columns"], rng)
        bag = lesson.take(rows, lesson.weights[rows] * counts[rows])
        part = bag.take(
            np.arange(len(bag.y)),
            X=np.ascontiguousarray(bag.X[:, features]),
            X_check=np.ascontiguousarray(lesson.X_check[:, features]),
            features=lesson.features[features],
            categorical=np.flatnonzero(np.isin(features, lesson.categorical)).tolist(),
            seed=int(rng.integers(2**31)),
            seconds=lesson.seconds / wanted,
        )
        checkpoints = base.train(part, settings)
        members.append(chain([next(checkpoints)], checkpoints))
        unseen.append(np.flatnonzero(~np.isin(lesson.rows, bag.rows)))
        seen.append(features)
        affordable = min(lesson.seconds / 1.5 / (time.perf_counter() - started), _MOST_CELLS / part.X.size)
        lesson.pace.setdefault("bags", int(min(max(affordable, 5), wanted)))

    def form(reached: tuple[Checkpoint, ...]) -> Form:
        mixing = np.tile(np.eye(lesson.outputs) / len(reached), (len(reached), 1, 1))
        return committee([each.form() for each in reached], "identity", mixing, 0.0, seen, lesson.X.shape[1])

    def details(reached: tuple[Checkpoint, ...]) -> Settings:
        answers = (
            (rows, each.form().predict(np.ascontiguousarray(lesson.X[np.ix_(rows, features)])))
            for each, rows, features in zip(reached, unseen, seen, strict=True)
        )
        return {"bags": len(reached)} | out_of_bag(lesson, answers, base.gives == "shares")

    for reached in zip(*members, strict=False):
        scores = (
            None
            if reached[0].scores is None
            else np.mean([np.asarray(each.scores) for each in reached], axis=0)
        )
        upkeep = 2 * sum(each.upkeep for each in reached)
        yield Checkpoint(
            reached[0].iterations, scores, partial(form, reached), upkeep, partial(details, reached)
        )


def _subspace(lesson: Lesson, share: float, rng: np.random.Generator) -> Ints:
    """The features of a random share of the user's columns."""
    columns = np.unique(lesson.features["column"])
    chosen = rng.permutation(columns)[: max(1, round(share * len(columns)))]
    return np.flatnonzero(np.isin(lesson.features["column"], chosen))


def _bagging(base: Learner) -> Learner:
    return built_on(
        base,
        _train,
        _bagging,
        defaults={"bags": 30, "bootstrap": True, "bag_rows": 1.0, "bag_columns": 1.0},
        space={"bag_rows": Real(0.3, 1.0), "bag_columns": Real(0.4, 1.0)},
        name="bagging",
        about="Any learner, a deep tree by default, averaged over samples of rows and columns",
    )


BAGGING = _bagging(TREE.fixing(pruning=0.0, leaf_rows=2, smoothing=0.0))
