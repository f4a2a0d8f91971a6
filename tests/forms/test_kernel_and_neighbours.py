import numpy as np
import pytest
from scipy.signal import correlate
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

import foldwise as fw
from foldwise.forms.convolution import Filters
from foldwise.forms.neighbours import Neighbours


def data(classes, columns=6):
    X, y = make_classification(700, columns, n_informative=4, n_classes=max(classes, 2), random_state=0)
    return X[:400] + 3, y[:400] if classes else X[:400, 0] * X[:400, 1], X[400:] + 3


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_support_vector_machines_convert(kernel, classes):
    X, y, new = data(classes)
    machine = (SVC if classes else SVR)(kernel=kernel, coef0=0.5, C=0.2).fit(X, y)
    np.testing.assert_allclose(fw.convert(machine).predict(new), machine.predict(new), atol=1e-8)
    if classes == 2:
        np.testing.assert_allclose(
            fw.convert(machine).scores(new)[:, 0], machine.decision_function(new), atol=1e-8
        )


@pytest.mark.parametrize("columns", [6, 23])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_neighbours_convert(columns, weights, classes):
    X, y, new = data(classes, columns)
    new[:5] = X[:5]
    theirs = (KNeighborsClassifier if classes else KNeighborsRegressor)(6, weights=weights).fit(X, y)
    ours = fw.convert(theirs)
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-6)
    if classes:
        np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("columns", [3, 12])
def test_ties_between_neighbours_do_not_depend_on_the_batch(columns):
    rng = np.random.default_rng(0)
    rows, new = rng.integers(2, size=(2, 300, columns)) / 3
    form = Neighbours(rows, rng.normal(size=(300, 1)), np.ones(300), 4, False)
    np.testing.assert_array_equal(form.predict(new), np.vstack([form.predict(row[None]) for row in new]))


@pytest.mark.parametrize(("rows", "depth", "made"), [(1, 2, 1), (100, 3, 6), (2, 17, 37)])
def test_filters_correlate_then_pool_then_rectify_alike_in_any_batch(rows, depth, made):
    rng = np.random.default_rng(0)
    images, weights = rng.normal(size=(rows, 5, 6, depth)), rng.normal(size=(3, 3, depth, made))
    full = sum(correlate(images[-1, :, :, at], weights[:, :, at, -1], "same") for at in range(depth)) + 0.5
    expected = full[:4].reshape(2, 2, 3, 2).max(axis=(1, 3)).clip(0)
    filters = Filters(weights, np.full(made, 0.5), (2, 2))
    np.testing.assert_allclose(filters.apply(images)[-1, :, :, -1], expected, atol=1e-5)
    np.testing.assert_array_equal(filters.apply(images)[-1], filters.apply(images[-1:])[0])
