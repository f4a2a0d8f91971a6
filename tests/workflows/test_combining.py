import numpy as np
import pandas as pd
import pytest

import foldwise as fw


def verdict(model):
    return next(finding for finding in model.findings if finding.code == "stacking").evidence["kept"]


def test_a_vote_weighs_the_best_of_each_learner_equally(numbers):
    model = fw.fit(numbers(), "y", learners="linear,knn,tree", combine="vote", trials=4, cv=3, jobs=1)
    weights = model.leaderboard.groupby("learner").weight.max()
    assert weights.to_dict() == pytest.approx({"baseline": 0, "knn": 1 / 3, "linear": 1 / 3, "tree": 1 / 3})


def test_a_stack_is_kept_where_it_helps_on_untouched_rows(tmp_path):
    """The target is a curve of a weighted sum, which only a second model on top of the line can draw."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 6))).add_prefix("x")
    table = X.assign(y=np.tanh(3 * X.sum(axis=1)) + rng.normal(size=3000) / 10)
    fw.fit(
        table[:1000], "y", learners="linear", combine="stack:lightgbm", trials=1, cv=3, jobs=1, out=tmp_path
    )
    model, new = fw.load(tmp_path), table[1000:]
    assert verdict(model) and len(model.out_of_fold) == 200
    assert model.estimate.low < np.std(model.predict(new) - new.y) < min(model.estimate.high, 0.4)
    curves = fw.Explainer(model, new[:5]).ice("x0", grid=[0, 1]).values
    np.testing.assert_allclose(curves[:, 1], model.predict(new[:5].assign(x0=1)))


def test_a_stack_is_dropped_where_it_does_not(customers):
    model = fw.fit(
        customers(), "churn", learners="linear,knn", combine="stack:knn(k=1)", trials=2, cv=3, jobs=1
    )
    assert not verdict(model) and "test set of 20%" in model.summary.resampling
