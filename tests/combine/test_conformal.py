import numpy as np
import pytest

import foldwise as fw
from foldwise.combine.conformal import Conformal
from foldwise.metrics.predictions import Predictions
from foldwise.stats.units import Units


def of_errors(errors, weights=None):
    return Conformal.of(Predictions(errors, np.zeros(len(errors)), weights=weights), Units.of(len(errors)))


def test_order_statistics_by_hand():
    # 39 errors make 40 gaps. Ninety percent is 36 of them, from the 2nd error to the 38th.
    conformal = of_errors(np.arange(-9.0, 30))
    np.testing.assert_allclose(conformal.intervals(np.array([100.0]), np.array([2.0]), 0.9), [[84, 156]])
    with pytest.raises(fw.FoldwiseError, match=r"0\.97 or less"):
        conformal.intervals(np.zeros(1), np.ones(1), 0.99)
    with pytest.raises(fw.FoldwiseError, match="between 0 and 1"):
        conformal.intervals(np.zeros(1), np.ones(1), 90)


def test_heavy_rows_set_the_width():
    errors = np.concatenate([np.linspace(-1, 1, 500), np.linspace(-10, 10, 500)])
    bounds = of_errors(errors, np.repeat([1e4, 1], 500)).intervals(np.zeros(1), np.ones(1), 0.9)
    np.testing.assert_allclose(bounds, [[-0.9, 0.9]], atol=0.02)


def test_intervals_cover_and_widen_with_the_noise(numbers):
    model, test = fw.fit(numbers(1500), "y", trials=2, jobs=1), numbers(5000, 1)
    low, high = model.predict_interval(test, 0.9).T
    assert np.mean((low <= test.y) & (test.y <= high)) == pytest.approx(0.9, abs=0.03)
    assert (high - low)[test.b > 0.8].mean() > 2 * (high - low)[test.b < 0.2].mean()


def test_sets_cover_and_are_never_empty(customers):
    model, test = fw.fit(customers(800), "churn", trials=2, jobs=1), customers(3000, 1)
    inside = model.predict_set(test, 0.9)
    assert inside[np.arange(3000), (test.churn == "Yes") * 1].mean() == pytest.approx(0.9, abs=0.035)
    assert model.predict_set(test, 0.05).any(axis=1).all()
