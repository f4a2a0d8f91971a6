from dataclasses import replace
from itertools import pairwise, permutations

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

import foldwise as fw
from foldwise.forms import vary_forest
from foldwise.forms.linear import Linear
from foldwise.forms.network import ACTIVATIONS, Network
from foldwise.forms.variation import Variation, vary_plainly

SEEDED = settings(derandomize=True, deadline=None, max_examples=30)


def rows(rng, count, missing=True):
    X = np.column_stack([rng.integers(45, size=count), rng.normal(size=(count, 3)).round(1)])
    return np.where(missing & (rng.random(X.shape) < 0.1), np.nan, X)


def boosted(rng, leaves, classes=1):
    X, options = rows(rng, 600), {"objective": "multiclass", "num_class": classes} if classes > 1 else {}
    options |= {"verbose": -1, "num_threads": 1, "num_leaves": leaves, "min_data_in_leaf": 2}
    data = lightgbm.Dataset(X, rng.integers(3, size=600), categorical_feature=[0])
    return fw.convert(lightgbm.train(options | {"min_data_per_group": 1}, data, 4)).form


def assert_varies_as_it_predicts(form, rng, missing=True, tolerance=1e-12):
    X, groups, points = rows(rng, 30, missing), rng.integers(-1, 3, size=4), rng.integers(1, 6, size=3)
    for each in (1, len(X)):
        donors = rows(rng, 5 * each, missing).reshape(5, each, 4)
        expected = [
            form.predict(np.where(groups == group, donors[point], X))
            for group in range(3)
            for point in range(points[group])
        ]
        variation = Variation(groups, points, donors)
        np.testing.assert_allclose(form.vary(X, variation), expected, atol=tolerance)
        np.testing.assert_allclose(
            vary_plainly(form.predict, X, variation, form.outputs), expected, atol=1e-12
        )


@SEEDED
@given(
    st.integers(0, 999),
    st.integers(2, 200),
    st.sampled_from([1, 3]),
    st.sampled_from(["bits", "detours", "slices"]),
)
def test_a_boosted_forest_with_categories_and_missing_values(seed, leaves, classes, way):
    rng = np.random.default_rng(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vary_forest, "_quickest", lambda *_: way)
        assert_varies_as_it_predicts(boosted(rng, leaves, classes), rng)


@pytest.mark.parametrize("way", ["bits", "detours", "slices", "plain"])
def test_deep_trees_with_several_outputs_every_way(way, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(vary_forest, "_quickest", lambda *_: way)
    trees = ExtraTreesRegressor(3, random_state=0).fit(rows(rng, 300), rng.normal(size=(300, 2)))
    assert_varies_as_it_predicts(fw.convert(trees).form, rng)


def test_slices_take_many_rows_and_ranks_of_every_size(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(vary_forest, "_quickest", lambda *_: "slices")
    X = np.where(rng.random((3000, 2)) < 0.02, np.nan, rng.normal(size=(3000, 2)))
    form = fw.convert(ExtraTreesRegressor(4, random_state=0).fit(X, rng.normal(size=3000))).form
    variation = Variation(np.arange(2), np.array([3, 2]), X[rng.integers(3000, size=(3, 600))])
    assert form.layout.steps["level"].max() > 16**3
    np.testing.assert_array_equal(
        form.vary(X[:600], variation), vary_plainly(form.predict, X[:600], variation, 1)
    )


def test_slices_count_the_leaves_behind_a_set_that_no_level_is_in(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(vary_forest, "_quickest", lambda *_: "slices")
    form = boosted(rng, 40)
    sets, start = form.sets.copy(), 1 + int(form.sets[0])
    sets[1:start] = 0
    assert_varies_as_it_predicts(replace(form, sets=sets), rng)


def test_a_linear_form():
    rng = np.random.default_rng(0)
    assert_varies_as_it_predicts(Linear(rng.normal(size=(4, 2)), rng.normal(size=2)), rng, missing=False)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("real", "sizes"), [("f4", [4, 9, 6, 2]), ("f8", [4, 7, 1]), ("f8", [4, 3])])
def test_a_network(activation, real, sizes):
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=shape).astype(real) / 4 for shape in pairwise(sizes)]
    network = Network.of(weights, [rng.normal(size=size).astype(real) for size in sizes[1:]], activation)
    assert_varies_as_it_predicts(
        network, rng, False, 1e-10 if real == "f8" and activation != "silu" else 2e-5
    )


@SEEDED
@given(st.integers(0, 999), st.integers(2, 100), st.sampled_from([1, 3]))
def test_a_forests_shapley_values_are_the_mean_gain_over_all_orders(seed, leaves, classes):
    rng = np.random.default_rng(seed)
    form, X, background = boosted(rng, leaves, classes), rows(rng, 4), rows(rng, 7)
    players = np.array([0, 1, 2, 1])

    def worth(row, coalition):
        return form.predict(np.where(np.isin(players, coalition), row, background)).mean(axis=0)

    expected = np.zeros((len(X), 3, classes))
    for at, row in enumerate(X):
        for order in permutations(range(3)):
            for step, player in enumerate(order):
                expected[at, player] += (worth(row, order[: step + 1]) - worth(row, order[:step])) / 6
    np.testing.assert_allclose(form.shapley(X, background, players, 3), expected, atol=1e-12)


def test_slices_tell_a_set_of_sixteen_levels_from_a_rank(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(vary_forest, "_quickest", lambda *_: "slices")
    form = boosted(rng, 8)
    sets = form.sets.copy()
    sets[1] |= 0xFFFF
    assert_varies_as_it_predicts(replace(form, sets=sets), rng)
