import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.prepare.encoding import Encoding
from foldwise.prepare.preparation import FEATURE, Preparation, Read
from foldwise.prepare.sample import Sample
from foldwise.prepare.target_means import category_means
from foldwise.splits.draw import structure_of


def sample_of(table, **options):
    task = fw.Task(table, "y", task="regression", **options)
    return Sample(task.schema, task.X, task.y, np.ones(len(task.y)), 0, structure_of(task), 0)


def test_date_parts_equal_pandas():
    stamps = pd.date_range("1895-01-01", "2105-01-01", freq="61h")
    features = np.zeros(4, FEATURE)
    features["read"] = Read.MONTH, Read.DAY, Read.WEEKDAY, Read.HOUR
    days = ((stamps - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()[:, None]
    parts = Preparation(1, features, np.empty(0, np.float32)).apply(days)
    np.testing.assert_allclose(parts.T, [stamps.month, stamps.day, stamps.day_of_week, stamps.hour])


def test_category_means_by_hand():
    sample = sample_of({"c": list("aaaabbbbbb"), "y": [4.0] * 4 + [-1.0] * 6})
    table, _ = category_means(sample, sample.X[:, 0].astype(int), 3)
    # The mean is 1, and eight imagined rows sit there.
    np.testing.assert_allclose(table[:, 0], [4 * 3 / 12, 6 * -2 / 14, 0])


def test_a_row_never_sees_its_own_target():
    rng = np.random.default_rng(0)
    sample = sample_of({"c": [f"c{k}" for k in rng.integers(400, size=1500)], "y": rng.normal(size=1500)})
    prepared = Encoding().fit(sample)
    assert abs(np.corrcoef(prepared.X[:, 1], sample.y)[0, 1]) < 0.1
    # The table for new rows did see these targets, so using it in training is the leak that this would catch.
    assert np.corrcoef(prepared.preparation.apply(sample.X)[:, 1], sample.y)[0, 1] > 0.4


@pytest.mark.parametrize("role", ["group", "time"])
def test_means_follow_groups_and_time(role):
    """The category is the group, or the moment, and fixes the target, so only a leak could reveal it."""
    key = np.repeat(np.arange(100), 8)
    y = np.random.default_rng(0).normal(size=100)[key]
    sample = sample_of({"c": [f"c{k}" for k in key], "key": key, "y": y}, **{role: "key"})
    assert not category_means(sample, sample.X[:, 0].astype(int), 102)[1].any()


@pytest.mark.parametrize("encoding", [Encoding("standard"), Encoding("robust", waves=2, ramps=4)])
def test_scaled_features_stay_small_whatever_comes(encoding):
    x = np.random.default_rng(0).normal(size=300)
    sample = sample_of({"x": np.append(x, [1e300, np.nan]), "c": list("ab") * 151, "y": np.arange(302.0)})
    prepared = encoding.fit(sample)
    assert prepared.X[:300, 0].std() > 0.5
    assert (
        np.abs(prepared.preparation.apply(np.array([[-1e308, 2], [np.nan, np.nan], [1e300, 0]]))).max() <= 10
    )
