import numpy as np
import pytest
from scipy.special import expit, log_softmax

from foldwise.learners.learner import Lesson
from foldwise.learners.mlp import MLP, Net, orthogonalised
from foldwise.metrics.inner import InnerLoss


def test_the_gradient_equals_finite_differences_and_the_form_equals_the_net():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 4)).astype(np.float32), np.arange(12) % 3
    lesson = Lesson(X, y, np.ones(12), 3, InnerLoss("log"), [], X, 0, np.inf, {}, None, None, None)
    net = Net(lesson, MLP.defaults | {"width": 5, "dropout": 0.0}, rng)
    net.flat[:] = net.average[:] = rng.normal(size=len(net.flat)) / 2

    def scores():
        hidden = X.astype(float) * net.gain
        for weights, bias in zip(net.weights[:-1], net.biases, strict=False):
            hidden = hidden @ weights + bias
            hidden *= expit(hidden)
        return hidden @ net.weights[-1] + net.biases[-1]

    np.testing.assert_allclose(net.form().predict(X.astype(float)), scores(), atol=1e-5)
    net.learn(X, y, np.full((12, 1), 1 / 12, np.float32))
    for place, value in enumerate(net.flat.copy()):
        losses = []
        for step in (1e-3, -1e-3, 0):
            net.flat[place] = value + step
            losses.append(-log_softmax(scores(), axis=1)[np.arange(12), y].mean())
        assert net.slope[place] == pytest.approx((losses[0] - losses[1]) / 2e-3, abs=1e-4)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values():
    rng = np.random.default_rng(0)
    left, right = np.linalg.qr(rng.normal(size=(2, 8, 8)))[0]
    matrix = left * np.geomspace(1, 0.02, 8) @ right
    values = left.T @ orthogonalised(matrix[None].astype(np.float32))[0] @ right.T
    np.testing.assert_allclose(values, np.eye(8), atol=0.35)
    np.testing.assert_allclose(values, np.diag(values.diagonal()), atol=1e-4)
