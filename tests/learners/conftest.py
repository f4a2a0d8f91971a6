import numpy as np
import pytest

from foldwise.learners.learner import Lesson
from foldwise.metrics.inner import InnerLoss
from foldwise.prepare.preparation import FEATURE
from foldwise.splits.structure import Structure


@pytest.fixture
def trained():
    """Trains a learner on bare numbers, and gives its last checkpoint. Whole-number targets are classes."""

    def train(learner, X, y, X_check=None, structure=None):
        classes, rows = int(y.max()) + 1 if y.dtype.kind == "i" else 0, np.arange(len(y))
        features = np.zeros(X.shape[1], FEATURE)
        features["column"] = np.arange(X.shape[1])
        loss, X_check = InnerLoss("log" if classes else "squared"), X[:0] if X_check is None else X_check
        about = (0, np.inf, {}, features, structure or Structure(rows), rows)
        *_, last = learner.train(
            Lesson(X, y, np.ones(len(y)), classes, loss, [], X_check, *about), learner.defaults
        )
        return last

    return train
