"""Extremely randomised trees by scikit-learn."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from foldwise.forms.from_trees import from_sklearn_trees
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer, Real

# Leaves grow with the rows, so this bounds a fold's model.
_MOST_BYTES = 6e6


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

    X, rng = np.asfortranarray(lesson.X, np.float32), np.random.default_rng(lesson.seed)
    most_leaves = int(_MOST_BYTES / settings["trees"] / (24 + 8 * lesson.outputs))
    outputs = slice(1, None) if lesson.classes == 2 else slice(None)
    trees: list = []
    while len(trees) < settings["trees"]:
        started = time.perf_counter()
        for _ in range(min(lesson.pace["stride"] if trees else 1, settings["trees"] - len(trees))):
            tree = (ExtraTreeClassifier if lesson.classes else ExtraTreeRegressor)(
                max_features=settings["feature_share"],
                min_samples_leaf=settings["leaf_rows"],
                max_leaf_nodes=most_leaves if len(X) > most_leaves else None,
                random_state=int(rng.integers(2**31)),
            )
            with config_context(skip_parameter_validation=True):
                trees.append(tree.fit(X, lesson.y, lesson.weights))
        each = time.perf_counter() - started
        lesson.pace.setdefault("stride", int(np.clip(lesson.seconds / each / 10, 1, 20)))
        upkeep = len(trees) * (trees[0].tree_.node_count * 2e-7 + len(lesson.X_check) * 5e-8)
        yield Checkpoint(len(trees), None, partial(from_sklearn_trees, trees[:], outputs), upkeep)


LEARNER = Learner(
    name="extra-trees",
    train=_train,
    encoding=lambda settings: Encoding(),
    defaults={"trees": 80, "feature_share": 0.6, "leaf_rows": 2},
    space={"feature_share": Real(0.1, 1.0), "leaf_rows": Integer(1, 20, log=True)},
    shares=True,
    capacity=("leaf_rows", (100, 30, 10, 5, 2, 1)),
)
