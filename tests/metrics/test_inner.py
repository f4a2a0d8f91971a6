import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from foldwise.metrics.inner import InnerLoss, log_loss_rows, probabilities


@pytest.mark.parametrize("width", [1, 4])
def test_scores_link_to_probabilities_and_log_loss_over_leading_axes(width):
    random = np.random.default_rng(0)
    scores, y = random.normal(size=(3, 50, width)) * 4, random.integers(max(width, 2), size=50)
    full = np.concatenate([0 * scores, scores], axis=-1) if width == 1 else scores
    expected = -log_softmax(full, axis=-1)[:, np.arange(50), y]
    assert probabilities(scores) == pytest.approx(softmax(full, axis=-1))
    assert log_loss_rows(y, scores) == pytest.approx(expected)
    narrow = log_loss_rows(y, scores.astype(np.float32))
    assert narrow.dtype == np.float32
    assert narrow == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_extreme_scores_give_neither_certainty_nor_overflow():
    for scores in (np.float32([[1e4], [-1e4]]), np.float32([[1e4, 0, -1e4], [-1e4, -1e4, 0]])):
        assert ((probabilities(scores) > 0) & (probabilities(scores) < 1)).all()
        assert np.isfinite(log_loss_rows(np.array([0, 1]), scores)).all()
    assert probabilities(np.array([[-30.0]]))[0, 1] == pytest.approx(expit(-30), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "loss", [InnerLoss("squared"), InnerLoss("absolute"), InnerLoss("huber", 0.7), InnerLoss("pinball", 0.9)]
)
def test_no_constant_beats_the_best_constant(loss):
    random = np.random.default_rng(1)
    y, weights = random.lognormal(size=41), random.random(41)
    grid = np.concatenate([np.linspace(0, 8, 2000), y])[:, None]
    least = (loss.rows(y, grid) @ weights).min()
    assert loss.rows(y, loss.best_constant(y, weights)) @ weights <= least + 1e-12
