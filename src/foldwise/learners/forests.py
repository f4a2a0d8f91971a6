"""Random forests and extremely randomised trees, from scikit-learn's trees."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Ints
from foldwise.forms.from_trees import from_sklearn_trees
from foldwise.learners.bags import draw_bag, out_of_bag
from foldwise.learners.growing import library_tree
from foldwise.learners.learner import Checkpoint, Computed, Learner, Lesson, Outline, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer, Real

# Leaves grow with the rows, so this bounds a fold's model.
_MOST_BYTES = 6e6


def _train(lesson: Lesson, settings: Settings, bagged: bool = False) -> Iterator[Checkpoint]:
    from sklearn import config_context

    X, rng = np.asfortranarray(lesson.X, np.float32), np.random.default_rng(lesson.seed)
    most_leaves = int(_MOST_BYTES * (3 if bagged else 1) / settings["trees"] / (24 + 8 * lesson.outputs))
    outputs = slice(-lesson.outputs, None)
    options = {
        "max_features": float(settings["feature_share"]),
        "min_samples_leaf": settings["leaf_rows"],
        "max_leaf_nodes": max(most_leaves, 2) if len(X) > most_leaves else None,
    }
    trees: list[Any] = []
    unseen: list[Ints] = []

    def details(count: int) -> Settings:
        answers = (
            (rows, tree.tree_.predict(np.ascontiguousarray(X[rows])).reshape(len(rows), -1)[:, outputs])
            for tree, rows in zip(trees[:count], unseen, strict=False)
            if len(rows)
        )
        return out_of_bag(lesson, answers, shares=True)

    while len(trees) < settings["trees"]:
        started = time.perf_counter()
        for _ in range(min(lesson.pace["stride"] if trees else 1, settings["trees"] - len(trees))):
            tree = library_tree(
                lesson, random_cuts=not bagged, random_state=int(rng.integers(2**31)), **options
            )
            counts = draw_bag(lesson, rng) if bagged else 1
            if bagged:
                unseen.append(np.flatnonzero(counts == 0).astype(np.int32))
            with config_context(skip_parameter_validation=True):
                trees.append(tree.fit(X, lesson.y, lesson.weights * counts))
        each = time.perf_counter() - started
        lesson.pace.setdefault("stride", int(np.clip(lesson.seconds / each / 10, 1, 20)))
        upkeep = len(trees) * (
            trees[0].tree_.node_count * 2e-7 + (len(lesson.X_check) + bagged * len(X)) * 5e-8
        )
        form = partial(from_sklearn_trees, trees[:], outputs)
        yield Checkpoint(len(trees), None, form, upkeep, partial(details, len(trees)))


def _feature_share(outline: Outline) -> float:
    return round(outline.columns**-0.5 if outline.classes else 1 / 3, 4)


def _refuses(outline: Outline, settings: Settings) -> str | None:
    if min(settings["trees"], settings["leaf_rows"]) < 1 or not 0 < settings["feature_share"] <= 1:
        return "needs trees and leaf_rows from 1 up, and a feature_share above 0 and up to 1"
    return None


EXTRA_TREES = Learner(
    name="extra-trees",
    about="Extremely randomised trees",
    train=_train,
    encoding=lambda settings: Encoding(),
    defaults={"trees": 80, "feature_share": 0.6, "leaf_rows": 2},
    space={"feature_share": Real(0.1, 1.0), "leaf_rows": Integer(1, 20, log=True)},
    form="forest",
    capacity=("leaf_rows", (100, 30, 10, 5, 2, 1)),
    fidelity="trees",
    gives="shares",
    refuses=_refuses,
    automatic=True,
    cell_bytes=14,
    cell_seconds=5e-6,
)
RANDOM_FOREST = replace(
    EXTRA_TREES,
    name="random-forest",
    about="Breiman's random forest, with its out-of-bag error",
    train=partial(_train, bagged=True),
    defaults={
        "trees": 100,
        "feature_share": Computed("√p of p columns for classes, and p/3 for numbers", _feature_share),
        "leaf_rows": Computed(
            "1 for classes, and 3 for numbers", lambda outline: 1 if outline.classes else 3
        ),
    },
    automatic=False,
)
