import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import foldwise as fw
from foldwise.forms.from_trees import from_sklearn_trees
from foldwise.forms.linear import Linear
from foldwise.learners.learner import Checkpoint, Learner
from foldwise.prepare.encoding import Encoding


@pytest.fixture
def assess(monkeypatch):
    """`fw.assess` with no clock, in this process, so that a test's learners can watch their lessons."""
    monkeypatch.setattr("foldwise.trials.processes._is_worker", True)
    return lambda table, **options: fw.assess(table, "y", **{"trials": 1} | options)


@pytest.fixture
def least_squares():
    def train(lesson, settings):
        design = np.column_stack([np.ones(len(lesson.X)), lesson.X])
        found = np.linalg.lstsq(design, lesson.y)[0]
        yield Checkpoint(1, None, lambda: Linear(found[1:, None].copy(), found[:1]))

    return Learner("least-squares", train, lambda settings: Encoding())


@pytest.fixture
def tree():
    """Makes a learner of one tree, or of the mean of several on bootstrap samples."""

    def make(depth=30, bags=1):
        def train(lesson, settings):
            kind = DecisionTreeClassifier if lesson.classes else DecisionTreeRegressor
            rng, rows = np.random.default_rng(lesson.seed), len(lesson.y)
            draws = [rng.poisson(size=rows) if bags > 1 else 1 for _ in range(bags)]
            trees = [
                kind(max_depth=settings["depth"], random_state=0).fit(
                    lesson.X, lesson.y, lesson.weights * draw
                )
                for draw in draws
            ]
            outputs = slice(1, None) if lesson.classes == 2 else slice(None)
            yield Checkpoint(1, None, lambda: from_sklearn_trees(trees, outputs))

        ladder = ("depth", (1, 2, 4, 8, 30))
        return Learner(
            "tree", train, lambda settings: Encoding(), {"depth": depth}, gives="shares", capacity=ladder
        )

    return make


@pytest.fixture
def alone(monkeypatch):
    """Leaves out LightGBM, the slower yardstick."""
    monkeypatch.setattr("foldwise.workflows.assess._YARDSTICKS", ("linear",))
