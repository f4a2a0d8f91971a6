import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise.model.personal import Panel, later_rows


def panel(classes, sizes, columns):
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(people), columns))
    signal = X[:, 0] + rng.normal(size=len(X)) * 2
    y = np.digitize(signal, np.linspace(-1, 1, classes - 1)) if classes else signal
    shared = np.zeros((len(X), classes if classes > 2 else 1)) if classes else rng.normal(size=(len(X), 1))
    return Panel(
        np.column_stack([np.ones(len(X)), X]), y, rng.uniform(0.5, 2, len(X)), shared, people, classes
    )


def test_each_person_gets_scikit_learns_ridge_whatever_their_number_of_rows():
    rows = panel(0, [1, 3, 4, 6, 7, 8, 30, 31], 6)
    found = rows.ridge(np.arange(len(rows.y)), (1e-9, 2.0))
    for person, own in enumerate(rows.people == np.arange(8)[:, None]):
        peer = Ridge(2.0).fit(rows.design[own, 1:], (rows.y - rows.shared[:, 0])[own], rows.weights[own])
        assert found[person, :, 0] == pytest.approx([peer.intercept_, *peer.coef_], abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_each_person_gets_scikit_learns_logistic_regression(classes):
    rows = panel(classes, [60, 64], 3)
    found = rows.ridge(np.arange(len(rows.y)), (1e-9, 2.0))
    for person, own in enumerate(rows.people == np.arange(2)[:, None]):
        peer = LogisticRegression(solver="lbfgs", tol=1e-9)
        peer.fit(rows.design[own, 1:], rows.y[own], rows.weights[own] / 2)  # as twice the penalty
        assert found[person, 1:] == pytest.approx(peer.coef_.T, abs=5e-3)


def test_later_rows_are_each_persons_last_quarter_in_the_file():
    earlier, later = later_rows(np.array([0, 1, 0, 0, 2, 1, 0, -1, -1]), None)
    assert later.tolist() == [5, 6] and earlier.tolist() == [0, 1, 2, 3, 4, 7]


@pytest.mark.parametrize("seed", range(5))
def test_one_moment_parts_everyone(seed):
    rng = np.random.default_rng(seed)
    people, times = rng.integers(-1, 30, 100), rng.integers(20, size=100).astype(float)
    earlier, later = later_rows(people, times)
    assert times[earlier].max() < times[later].min() and set(people[later]) <= set(people[earlier]) - {-1}
