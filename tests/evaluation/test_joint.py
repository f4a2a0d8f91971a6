import numpy as np
import pytest

import foldwise as fw
from foldwise.data.target import Target
from foldwise.evaluation.joint import Joint


def test_the_baseline_of_f1_is_the_best_constant():
    y = np.column_stack([np.arange(10) < 4, np.arange(10) < 1]).astype(int)
    targets = [Target(name, "classification", (0, 1), 1) for name in "ab"]
    blind = Joint(targets, y, y, np.ones(10)).blind([np.array([0.6, 0.4]), np.array([0.9, 0.1])])
    # Pooled, it is best to call only the first: 4 hits, with 5 labels there and 10 called.
    assert blind.f1(np.arange(10), pooled=True) == pytest.approx(8 / 15)
    assert blind.f1(np.arange(10), pooled=False) == pytest.approx((8 / 14 + 2 / 11) / 2)


def test_a_chain_of_trees(numbers):
    table = numbers().assign(z=lambda t: t.y + t.b)
    model = fw.fit(table, ["y", "z"], chain=True, learners="tree", trials=1, cv=3, jobs=1)
    assert model.scores["mean_r2"].low > 0.5
