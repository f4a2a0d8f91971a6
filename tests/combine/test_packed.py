"""A few rows go through a packed blend, and must get what they would in a batch."""

import pickle
from dataclasses import replace
from itertools import pairwise

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

import foldwise as fw
from foldwise.combine.ensemble import Ensemble, Member
from foldwise.forms.committee import committee
from foldwise.forms.kernel import KernelSum
from foldwise.forms.linear import Linear
from foldwise.forms.network import Network
from foldwise.forms.panels import Panelled, Panels
from foldwise.prepare.preparation import FEATURE, Preparation, Read, Shape
from foldwise.trials.fitted import Fitted

QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_per_group": 1}


def rows(rng, count, width=4, levels=30):
    X = np.column_stack([rng.integers(levels, size=count), rng.normal(size=(count, width - 1))])
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


def booster(rng, X, rounds, classes=1, **options):
    options |= {"objective": "multiclass", "num_class": classes} if classes > 1 else {}
    data = lightgbm.Dataset(X, rng.integers(3, size=len(X)), categorical_feature=[0])
    return lightgbm.train(QUIET | options, data, rounds)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 999), st.integers(2, 40), st.integers(2, 150), st.sampled_from([1, 3]))
def test_panels_give_lightgbms_own_scores(seed, leaves, levels, classes):
    rng = np.random.default_rng(seed)
    X = rows(rng, 400, 7, levels)
    parts = [np.ascontiguousarray(X[:, :3]), np.ascontiguousarray(X[:, [0, 4, 5, 6]])]
    boosters = [
        booster(rng, part, n, classes, num_leaves=leaves) for part, n in zip(parts, (70, 3), strict=True)
    ]
    panels = Panels([Panelled.of(fw.convert(each).form) for each in boosters], np.array([0, 3]))
    parts[0][:4, 0], parts[1][:4, 1] = [-1, levels, 1e9, np.inf], [np.inf, -np.inf, 0, 1e300]
    expected = [each.predict(part, raw_score=True) for each, part in zip(boosters, parts, strict=True)]
    np.testing.assert_allclose(
        panels.predict(np.hstack(parts)), np.column_stack(expected), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize(
    ("width", "options", "fits"),
    [
        (110, {"num_leaves": 31}, True),  # more bytes than one look-up reaches
        (300, {"num_leaves": 63}, False),
        (8, {"num_leaves": 256, "max_bin": 63}, True),
        (8, {"num_leaves": 257, "max_bin": 63}, False),
        (2, {"num_leaves": 150, "max_bin": 255}, True),
        (2, {"num_leaves": 150, "max_bin": 600}, False),
    ],
)
def test_panels_take_only_what_bytes_can_describe(width, options, fits):
    rng = np.random.default_rng(0)
    X = rows(rng, 1500, width, levels=3)
    forest = fw.convert(booster(rng, X, 25, **options)).form
    panelled = Panelled.of(forest)
    assert bool(panelled) == fits
    if fits:
        assert width < 100 or len(panelled.picks) > 128
        np.testing.assert_array_equal(Panels([panelled], np.array([0])).predict(X), forest.walked(X))


def preparation(rng, width, shape):
    """Its first feature comes from a table of its own."""
    features = np.zeros(width, FEATURE)
    features["slot"], features["shape"], features["scale"] = np.arange(width) % 4, shape, rng.random(width)
    features["read"][0], features["size"][0] = Read.LOOKUP, 31
    return Preparation(4, features, rng.permutation(31).astype(np.float32))


def blend(rng, outputs):
    def network(width, hidden, activation="silu", real="f4"):
        sizes = [width, *hidden, outputs]
        weights = [rng.normal(size=shape).astype(real) for shape in pairwise(sizes)]
        return Network.of(weights, [rng.normal(size=size).astype(real) for size in sizes[1:]], activation)

    def deep():
        shares = rng.random((400, outputs)).squeeze()
        return fw.convert(ExtraTreesRegressor(3, random_state=0).fit(rows(rng, 400), shares)).form

    def boosted():
        return fw.convert(booster(rng, rows(rng, 200), 5, outputs, num_leaves=6)).form

    def line(width, order="C"):
        return Linear(np.asarray(rng.normal(size=(width, outputs)), order=order), rng.normal(size=outputs))

    trees = [(boosted(), False), (deep(), True), (boosted(), False), (deep(), True), (deep(), False)]
    trees += [(committee([boosted()], "exp", rng.random((1, outputs, outputs)), -1.0), False) for _ in "ab"]
    smooth = [
        network(9, [13, 6]),
        line(37),
        network(4, [40]),
        line(0),
        line(37),
        line(37, "F"),
        line(37, "F"),
    ]
    smooth += [network(5, [7], "relu", "f8"), network(6, [])]
    fitted = [
        Fitted(preparation(rng, 4, Shape.RAW), form, shares, rng.random(outputs), 2.0)
        for form, shares in trees
    ]
    for form in smooth:
        prepared = preparation(rng, max(form.inputs, 1), Shape.CLIP)
        prepared = replace(prepared, features=prepared.features[: form.inputs])
        fitted.append(Fitted(prepared, form, False, rng.random(outputs), 0.5))
    fitted.append(replace(fitted[0], form=boosted()))
    return Ensemble(tuple(Member("", 0, rng.random(), each) for each in fitted))


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_packed_blend_agrees_with_a_batch_to_the_last_bit(outputs):
    rng = np.random.default_rng(outputs)
    ensemble, X = blend(rng, outputs), rows(rng, 300)
    ends = np.cumsum(np.resize([1, 1, 1, 1, 2, 16, 5], 70))
    few = np.concatenate([ensemble.scores(part) for part in np.split(X, ends)])
    assert "_packed" in vars(ensemble)
    np.testing.assert_array_equal(few, ensemble.scores(X))
    np.testing.assert_allclose(few, sum(m.weight * m.fitted.scores(X) for m in ensemble.members), atol=1e-11)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ensemble)).scores(X), few)


def test_other_forms_take_part_and_a_wrong_width_is_refused():
    rng = np.random.default_rng(0)
    radial = KernelSum(rng.normal(size=(9, 6)), rng.normal(size=(9, 1)), np.ones(1), 0.1)
    other = Member("", 0, 1.0, Fitted(preparation(rng, 6, Shape.CLIP), radial, False, np.zeros(1), 1.0))
    ensemble, X = Ensemble((*blend(rng, 1).members, other)), rows(rng, 20)
    np.testing.assert_allclose([ensemble.scores(row[None])[0] for row in X], ensemble.scores(X), atol=1e-12)
    with pytest.raises(ValueError, match="width"):
        ensemble.scores(np.zeros((1, 3)))


def test_the_first_prediction_lays_nothing_out():
    rng = np.random.default_rng(0)
    ensemble = blend(rng, 1)
    ensemble.scores(rows(rng, 1))
    assert not any("layout" in vars(member.fitted.form) for member in ensemble.members)
