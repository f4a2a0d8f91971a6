from functools import partial

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from foldwise.errors import FoldwiseError
from foldwise.export.forms import holds_rows, predicted
from foldwise.forms.committee import LINKS, Committee
from foldwise.forms.convolution import Convolution, Filters
from foldwise.forms.expanded import Expanded, Products, Spectrum
from foldwise.forms.forest import Forest
from foldwise.forms.kernel import from_sklearn_svm
from foldwise.forms.linear import Linear
from foldwise.forms.neighbours import Neighbours
from foldwise.forms.network import ACTIVATIONS, Network
from foldwise.forms.nodes import CATEGORICAL, NODE


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_forest(rng, width, outputs, codes):
    """Trees of every shape down to a lone leaf. Input 0 is a category, and the others are numbers."""
    nodes, sets, leaves = [], [], [0]

    def grow(depth):
        if depth == 0 or rng.random() < 0.25:
            leaves[0] += 1
            return -leaves[0]
        place, feature, flags = len(nodes), rng.integers(3), rng.integers(2)
        nodes.append(None)
        threshold = rng.integers(-9, 9) / 10
        if feature == 0:
            members = rng.random(32 * -(-codes // 32)) < rng.choice([0, 0.05, 0.5])
            members[codes:] = False
            threshold, flags = len(sets), flags | CATEGORICAL
            sets.extend([len(members) // 32, *np.packbits(members, bitorder="little").view("<u4")])
        nodes[place] = threshold, feature, flags, (grow(depth - 1), grow(depth - 1))
        return place

    roots = np.array([grow(6) for _ in range(30)], np.int32)
    columns = rng.integers(outputs - width + 1, size=len(roots)).astype(np.int32)
    values = rng.integers(4, size=(leaves[0], width)) / 3
    return Forest(
        3, np.array(nodes, NODE), np.array(sets, "u4"), roots, columns, values, rng.normal(size=outputs)
    )


@pytest.mark.parametrize("codes", [3, 40, 250])
@pytest.mark.parametrize(("width", "outputs"), [(1, 1), (1, 3), (3, 3), (2, 4)])
def test_forests_agree_on_either_side_of_each_threshold(width, outputs, codes, through, monkeypatch):
    monkeypatch.setattr("foldwise.export.forest._SETS_IN_A_GROUP", 50)
    rng = np.random.default_rng([width, outputs, codes])
    form, X = random_forest(rng, width, outputs, codes), rng.integers(-9, 9, (1500, 3)) / 10
    X = np.nextafter(X, X + rng.integers(-1, 2, X.shape))
    X[:, 0] = rng.integers(codes + 2, size=len(X))
    X[rng.random(X.shape) < 0.1] = np.nan
    np.testing.assert_allclose(through(partial(predicted, form), X), form.predict(X), atol=1e-12)
    assert not np.allclose(form.predict(X.astype(np.float32).astype(float)), form.predict(X))


def test_a_root_whose_leaf_and_branch_have_one_number_is_still_a_split(through):
    nodes = np.array([(0.0, 0, 0, (~1, 1)), (1.0, 0, 0, (~0, ~2))], NODE)
    none, leaves = np.zeros(1, np.int32), np.array([[10.0], [20.0], [30.0]])
    form = Forest(1, nodes, np.zeros(0, "u4"), none, none, leaves, np.zeros(1))
    assert through(partial(predicted, form), np.array([[-1], [0.5], [2]])).ravel().tolist() == [20, 10, 30]


def test_a_stump_whose_leaves_are_alike_gives_its_own_value(through):
    nodes = np.array([(0.0, 0, 0, (~0, ~1)), (0.0, 0, 0, (~2, ~3))], NODE)
    roots, leaves = np.arange(2, dtype=np.int32), np.array([[30.0], [30.0], [1.0], [2.0]])
    form = Forest(1, nodes, np.zeros(0, "u4"), roots, 0 * roots, leaves, np.zeros(1))
    assert through(partial(predicted, form), np.array([[-1.0], [1.0]])).ravel().tolist() == [31, 32]


def network(rng, sizes, activation, real=np.float32):
    weights = [rng.normal(size=sizes[at : at + 2]).astype(real) / 2 for at in range(len(sizes) - 1)]
    return Network.of(weights, [rng.normal(size=size).astype(real) for size in sizes[1:]], activation)


@pytest.mark.parametrize(("activation", "real"), [*((each, "f4") for each in ACTIVATIONS), ("silu", "f8")])
def test_networks(activation, real, rng, through):
    form, X = network(rng, [5, 9, 6, 3], activation, real), rng.normal(size=(50, 5))
    np.testing.assert_allclose(through(partial(predicted, form), X), form.predict(X), atol=2e-5)


@pytest.mark.parametrize("normalises", [False, True])
def test_convolutions_with_odd_and_even_filters(normalises, rng, through):
    layers = (
        Filters(rng.normal(size=(3, 2, 2, 5)) / 3, rng.normal(size=5), (2, 2)),
        Filters(rng.normal(size=(1, 3, 5, 4)) / 3, rng.normal(size=4), (1, 2)),
    )
    head = network(rng, [2 * 2 * 4, 6, 2], "relu")
    form = Convolution((2, 5, 9), normalises, rng.normal(size=2), 1 + rng.random(2), layers, head)
    X = np.vstack([rng.normal(size=(20, 90)), np.ones(90)])
    np.testing.assert_allclose(through(partial(predicted, form), X), form.predict(X), atol=2e-5)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_kernel_machines_are_scikit_learns(kernel, rng, through):
    X, new = rng.normal(size=(2, 60, 3))
    peer = SVR(kernel=kernel, coef0=1).fit(X, X[:, 0] ** 2)
    form = from_sklearn_svm(peer)
    np.testing.assert_allclose(through(partial(predicted, form), new)[:, 0], peer.predict(new), atol=1e-9)
    assert holds_rows(form) == (kernel != "linear")


@pytest.mark.parametrize("votes", ["uniform", "distance"])
def test_neighbours_are_scikit_learns(votes, rng, through):
    X, y = rng.normal(size=(80, 4)), rng.normal(size=(80, 2))
    form, new = Neighbours(X, y, np.ones(80), 5, votes == "distance"), np.vstack([X[:5], X + 0.5])
    expected = KNeighborsRegressor(5, weights=votes).fit(X, y).predict(new)
    np.testing.assert_allclose(through(partial(predicted, form), new), expected, atol=1e-9)


def test_neighbours_that_tie_are_refused(rng, through):
    X = rng.integers(3, size=(80, 2)).astype(float)
    with pytest.raises(FoldwiseError, match="equally near rows"):
        through(partial(predicted, Neighbours(X, rng.normal(size=(80, 1)), np.ones(80), 5, False)), X)


def test_products_by_hand_and_the_spectrum_refused(through):
    line = Linear(np.array([[1.0], [10.0], [100.0]]), np.array([0.5]))
    form = Expanded(2, Products(np.array([[0, -1], [0, 1], [1, 1]])), line)
    assert through(partial(predicted, form), np.array([[2.0, 3.0]])).item() == 2 + 60 + 900 + 0.5
    with pytest.raises(FoldwiseError, match="spectrum kernel"):
        through(partial(predicted, Expanded(3, Spectrum(np.full(3, -1), 2), line)), np.zeros((1, 3)))


@pytest.mark.parametrize("link", LINKS)
def test_committees_with_every_link(link, rng, through):
    members = tuple(Linear(rng.normal(size=(width, 2)), rng.normal(size=2)) for width in (4, 2))
    mixing = rng.normal(size=(2, LINKS[link](np.zeros((1, 2))).shape[1], 3))
    form = Committee(4, members, (np.arange(4), np.array([3, 1])), link, mixing, rng.normal(size=3))
    X = rng.normal(size=(60, 4)) * rng.choice([1, 1000], (60, 1))
    np.testing.assert_allclose(through(partial(predicted, form), X), form.predict(X), rtol=1e-8, atol=1e-9)
