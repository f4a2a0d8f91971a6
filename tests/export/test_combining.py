import numpy as np
import pytest

from foldwise.combine.threshold import Rule
from foldwise.export.combining import calibrated, decided
from foldwise.metrics.calibration import METHODS, fit_calibration


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", METHODS)
def test_every_calibration(method, classes, through):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(800, 1 if classes == 2 else classes))
    noisy = scores**3 + rng.logistic(size=scores.shape)
    calibration = fit_calibration(
        method, scores, noisy.argmax(axis=1) if classes > 2 else (noisy[:, 0] > 0) * 1
    )
    new = np.vstack([scores, 500 * scores[:20]])
    found = through(lambda raw: calibrated(calibration, raw, classes), new)
    np.testing.assert_allclose(found, calibration.apply(new), atol=1e-12)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (Rule(), [0, 0, 0, 1]),
        (Rule(0.25, 1), [0, 0, 1, 1]),
        (Rule(0.75, 0), [0, 1, 1, 1]),
        (Rule(weights=np.array([1.0, 2.0]), offsets=np.array([0.0, 0.3])), [0, 1, 1, 1]),
    ],
)
def test_rules_by_hand_with_ties(rule, expected, through):
    second = np.array([0.125, 0.25, 0.5, 0.75])
    assert through(lambda p: decided(rule, p), np.column_stack([1 - second, second])).tolist() == expected
