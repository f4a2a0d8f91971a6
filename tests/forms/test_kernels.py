from dataclasses import replace
from itertools import pairwise

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from foldwise.forms.from_lightgbm import from_lightgbm
from foldwise.forms.network import Network


def forest(seed, leaves=9, levels=40):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(levels, size=700), rng.normal(size=(700, 2))])
    X[rng.random(X.shape) < 0.1] = np.nan
    parameters = {
        "verbose": -1,
        "num_threads": 1,
        "num_leaves": leaves,
        "min_data_per_group": 1,
        "min_data_in_leaf": 2,
    }
    data = lightgbm.Dataset(X, rng.normal(size=700), categorical_feature=[0])
    return from_lightgbm(lightgbm.train(parameters, data, 6)), X


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 999), st.integers(2, 120), st.integers(2, 150))
def test_the_walk_and_the_sweep_agree_to_the_last_bit(seed, leaves, levels):
    form, X = forest(seed, leaves, levels)
    X[::50, 1], X[::70, 0] = np.inf, -np.inf
    assert form._sweep is not None
    np.testing.assert_array_equal(form.predict(X), form.walked(X))


@pytest.mark.parametrize(
    ("field", "value"),
    [("feature", 3), ("feature", -1), ("children", 10**6), ("children", -(10**6)), ("children", 0)],
)
def test_indices_that_would_leave_the_arrays_or_loop_are_refused(field, value):
    form, _ = forest(0)
    nodes = form.nodes.copy()
    nodes[field][1] = value
    with pytest.raises(ValueError, match="inconsistent"):
        replace(form, nodes=nodes)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.integers(0, 80))
def test_a_silu_network_equals_the_formula_in_any_batch(sizes, rows):
    rng = np.random.default_rng(rows)
    weights = [rng.normal(size=shape).astype(np.float32) / 2 for shape in pairwise(sizes)]
    biases = [rng.normal(size=size).astype(np.float32) for size in sizes[1:]]
    X = expected = rng.normal(size=(rows, sizes[0])) * 3
    for layer, bias in zip(weights[:-1], biases, strict=False):
        expected = expected @ layer + bias
        expected = expected * expit(expected)
    network = Network.of(weights, biases, "silu")
    np.testing.assert_allclose(network.predict(X), expected @ weights[-1] + biases[-1], atol=1e-4, rtol=1e-4)
    np.testing.assert_array_equal(network.predict(X)[-1:], network.predict(X[-1:]))
