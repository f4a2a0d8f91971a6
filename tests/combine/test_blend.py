import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.combine.blend import MOST_MEMBERS, greedy_blend


def squares(field):
    return np.square(field).mean(axis=(1, 2))


def test_errors_that_cancel_are_weighted_to_cancel():
    errors = np.array([1.0, -3.0, 50.0]).reshape(3, 1, 1)
    np.testing.assert_allclose(greedy_blend(errors, squares), [0.75, 0.25, 0])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 30), st.integers(0, 999))
def test_a_blend_is_small_and_no_worse_than_its_best_member(count, seed):
    errors = np.random.default_rng(seed).normal(size=(count, 40, 1))
    weights = greedy_blend(errors, squares)
    assert np.isclose(weights.sum(), 1) and np.count_nonzero(weights) <= MOST_MEMBERS
    assert squares(np.tensordot(weights, errors, 1)[None]) <= squares(errors).min() + 1e-12


def test_a_slow_member_must_earn_its_place():
    errors = np.random.default_rng(0).normal(size=(2, 5000, 1))

    def weights(second, work):
        scores = np.stack([errors[0], second])
        return greedy_blend(scores, lambda tried: (tried**2).mean(axis=(1, 2)), np.array([1e4, work]))

    slightly_better = 0.998 * errors[0]
    assert weights(slightly_better, 1e4)[1] == 1
    assert weights(slightly_better, 1e7)[1] == 0
    assert weights(errors[1], 1e7)[1] == pytest.approx(0.5, abs=0.06)
