"""Learners with training of their own, against scikit-learn's and against hand calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import Lasso
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import foldwise as fw
from foldwise.learners import svm
from foldwise.learners.code_books import climbed_book, random_book, row_distances
from foldwise.learners.registry import find_learners
from foldwise.splits.structure import Structure

ALONE = {"trials": 1, "jobs": 1, "cv": 2, "combine": "best"}


def blobs(classes, rows=300):
    X, y = make_classification(2 * rows, 6, n_informative=4, n_classes=classes, flip_y=0.05, random_state=0)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def raw_chances(model, rows):
    """Before any calibration."""
    return type(model.calibration)().apply(model.ensemble.scores(model.schema.encode(rows)))


@pytest.mark.parametrize("split", ["gini", "information"])
@pytest.mark.parametrize("branches", ["two", "each"])
def test_pruning_is_scikit_learns_cost_complexity(split, branches, trained):
    X, y, new, _ = blobs(3)
    criterion = {"information": "entropy"}.get(split, split)
    theirs = DecisionTreeClassifier(criterion=criterion, min_samples_leaf=5, random_state=0)
    theirs.set_params(ccp_alpha=0.02 * theirs.fit(X, y).tree_.impurity[0]).fit(X, y)
    ours = trained(fw.learner("tree", split=split, branches=branches, pruning=0.02, smoothing=0), X, y, new)
    assert 3 < theirs.get_n_leaves() == len(ours.form().leaves)
    np.testing.assert_allclose(ours.scores, theirs.predict_proba(new))


@pytest.mark.parametrize("classes", [2, 3])
def test_adaboost_is_samme(classes, trained):
    X, y, new, _ = blobs(classes)
    stump = fw.learner("tree", depth=1, leaf_rows=1, pruning=0, smoothing=0)
    ours = trained(fw.learner("adaboost", stump, rounds=20, shrinkage=1.0), X, y, new)
    theirs = AdaBoostClassifier(n_estimators=20).fit(X, y).predict(new)
    np.testing.assert_allclose(ours.form().predict(new), ours.scores, atol=1e-9)
    np.testing.assert_array_equal(
        ours.scores.argmax(axis=1) if classes > 2 else ours.scores[:, 0] > 0, theirs
    )


def test_one_against_the_rest_is_scikit_learns(trained):
    X, y, new, _ = blobs(3)
    ours = trained(fw.learner("one-vs-rest", "svm(cost=2, gamma=0.1)"), X, y, new).scores
    theirs = OneVsRestClassifier(SVC(C=2, gamma=0.1)).fit(X, y).decision_function(new)
    np.testing.assert_allclose(ours - ours[:, :1], theirs - theirs[:, :1], atol=1e-6)


def test_the_lasso_is_scikit_learns(trained):
    X, y, _, _ = blobs(2)
    ours = trained(fw.learner("lasso", penalty=0.1), X, y * 1.0).form()
    theirs = Lasso(0.1).fit(X, y)
    np.testing.assert_allclose(ours.weights[:, 0], theirs.coef_, atol=1e-3)
    assert (theirs.coef_ == 0).any()


def test_naive_bayes_is_the_product_of_the_two_kinds_and_skips_blanks():
    X, y, new, _ = blobs(3)
    codes, new_codes = (np.digitize(each[:, :1], [-1, 1]) for each in (X, new))

    def table(numbers, levels):
        return pd.DataFrame(
            {"a": numbers[:, 1], "b": numbers[:, 2], "kind": np.array(list("pqr"))[levels[:, 0]]}
        )

    model = fw.fit(table(X, codes).assign(y=y), "y", learners="naive-bayes(smoothing=1e-9)", **ALONE)
    counted = CategoricalNB(alpha=1e-9).fit(codes, y).predict_proba(new_codes) / np.bincount(y)
    for blank, used in (({}, [1, 2]), ({"b": np.nan}, [1])):
        product = counted * GaussianNB().fit(X[:, used], y).predict_proba(new[:, used])
        ours = raw_chances(model, table(new, new_codes).assign(**blank))
        np.testing.assert_allclose(ours, product / product.sum(axis=1, keepdims=True), atol=1e-6)


def test_a_hard_margin_rests_on_the_nearest_rows():
    x = np.r_[np.nan, -np.arange(1.0, 21), np.arange(3.0, 23)]
    table = pd.DataFrame({"x": x, "y": np.where(x > 0, "yes", "no")}).assign(
        y=lambda t: t.y.where(t.x.notna())
    )
    (part,) = fw.fit(table, "y", learners="svm(kernel=linear, margin=hard)", numeric="x", **ALONE).parts
    assert sorted(x[part.details["support_rows"]]) == [-1, 3]
    # Distances are in standard deviations, and the hyperplane lies at 1.
    spread = np.nanstd(x)
    assert part.details["margins"][0] * spread == pytest.approx(2, rel=0.01)
    np.testing.assert_allclose(part.distances({"x": [-4, 1, 9]})[:, 0] * spread, [-5, 0, 8], atol=0.02)

    table.loc[[5, 6, 7], "y"] = "yes"
    board = fw.fit(table, "y", learners="svm(kernel=linear, margin=hard)", numeric="x", **ALONE).leaderboard
    assert "no hard margin" in board.status[1]


def test_a_hard_margin_fails_when_libsvm_runs_out_of_steps(trained):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 8)), rng.integers(2, size=150)
    with pytest.raises(ArithmeticError, match="no hard margin"):
        trained(fw.learner("svm", kernel="linear", margin="hard"), X, y)


@pytest.mark.parametrize(
    "name",
    ["svm(cost=0)", "svm(degree=0)", "random-forest(trees=0)", "extra-trees(feature_share=3)", "knn(k=2.5)"],
)
def test_a_setting_out_of_range_is_refused_by_name(name, numbers):
    with pytest.raises(fw.FoldwiseError, match=f"needs .*{name.split('(')[1].split('=')[0]}"):
        fw.fit(numbers(), "y", learners=name, **ALONE)


def test_sigest_is_a_quantile_of_the_squared_distances():
    X = blobs(2)[0]
    expected = 1 / np.quantile(pdist(X, "sqeuclidean"), 0.1)
    assert svm.sigest(X, np.random.default_rng(0), 0.1) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    "name", ["svm(cost=5)", "svm(kernel=poly, degree=2, cost=5)", "svm-primal(degree=2)"]
)
def test_nystrom_and_explicit_products_find_a_circle(name, trained, monkeypatch):
    monkeypatch.setattr(svm, "MOST_EXACT_ROWS", 100)
    X = np.random.default_rng(0).normal(size=(1400, 2))
    y = (np.square(X).sum(axis=1) > 1.4).astype(int)
    (learner,) = find_learners(name)
    last = trained(learner, X[:700], y[:700], X[700:])
    assert np.mean((last.scores[:, 0] > 0) == y[700:]) > 0.95 and "support_rows" not in last.details()


def test_the_string_kernel_sees_the_order_of_words():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    filler = [" ".join(f"w{k}x" for k in rng.choice(50, 5, replace=False)) for _ in y]
    table = {
        "note": [f"{f} {'dog bites man' if k else 'man bites dog'}" for f, k in zip(filler, y, strict=True)],
        "y": y,
    }
    words, pairs = (
        fw.fit(table, "y", learners=f"svm-string(length={n})", metric="accuracy", **ALONE) for n in (1, 2)
    )
    assert words.estimate.value < 0.65 and pairs.estimate.value == 1


def test_a_gram_matrix_gives_what_libsvm_does():
    X, y, new, _ = blobs(2, 80)

    def kernel(a, b):
        return np.exp(-np.abs(a - b).sum() / 6)

    old, fresh = fw.gram(X, kernel), fw.gram(new, kernel, against=X)
    (part,) = fw.fit(old.assign(y=y), "y", learners="svm-gram(cost=3)", **ALONE).parts
    theirs = SVC(C=3, kernel="precomputed").fit(old.to_numpy(), y)
    ours = part.distances(fresh)[:, 0] / part.details["margins"]
    np.testing.assert_allclose(ours, theirs.decision_function(fresh.to_numpy()), atol=1e-6)


@pytest.mark.parametrize(
    "name", ["random-forest(feature_share=0.5, leaf_rows=1)", "bagging(bag_columns=0.7)"]
)
def test_the_out_of_bag_error_is_near_the_true_one_and_keeps_copies_together(name, trained):
    X, y, new, truth = blobs(2, 500)
    (learner,) = find_learners(name)
    twice = np.repeat(np.arange(500), 2)
    whole, leaky = (trained(learner, X[twice], y[twice], new, each) for each in (Structure(twice), None))
    error = np.mean((whole.form().predict(new)[:, 0] > 0.5) != truth)
    assert whole.details()["out_of_bag_error_rate"] == pytest.approx(error, abs=0.04)
    assert leaky.details()["out_of_bag_error_rate"] < error / 2
    assert (
        "out_of_bag_error_rate"
        not in trained(learner, X, y, new, Structure(np.arange(500), X[:, 0])).details()
    )


@pytest.mark.parametrize(("classes", "length"), [(4, 7), (6, 10), (10, 15), (26, 24)])
def test_climbed_code_books_are_sound_and_beat_random_ones(classes, length):
    climbed, drawn = (
        [make(classes, length, np.random.default_rng(seed)) for seed in range(4)]
        for make in (climbed_book, random_book)
    )
    for book in climbed:
        agreements = np.abs(book.T @ book)[np.triu_indices(length, 1)]
        assert book.shape == (classes, length) and agreements.max() < classes > np.abs(book.sum(axis=0)).max()
    ours, theirs = (np.mean([row_distances(book).min() for book in books]) for books in (climbed, drawn))
    # Seven columns are all that four classes have, and their words differ in four places.
    assert ours == theirs == 4 if classes == 4 else ours > theirs + 1


def test_huber_regression_shrugs_off_wild_targets(numbers):
    table = numbers().assign(y=lambda t: np.where(t.a > 1.8, -500, t.y))
    low, high = fw.fit(table, "y", learners="huber", metric="mae", **ALONE).predict(
        {"a": [0, 1], "b": [0.5, 0.5]}
    )
    assert high - low == pytest.approx(3, abs=0.5)


@pytest.mark.skipif(bool(fw.learner("cnn").lacks()), reason="needs the extra `deep`")
def test_a_convolution_finds_a_pattern_wherever_it_lies():
    rng = np.random.default_rng(0)
    y, X = rng.integers(2, size=400), rng.normal(size=(400, 8, 8)) / 4
    for image, upright, (top, left) in zip(X, y, rng.integers(6, size=(400, 2)), strict=True):
        (image if upright else image.T)[top, left : left + 3] += 2
    table = pd.DataFrame(X.reshape(400, 64)).add_prefix("p").assign(p0=0.0, y=y)
    model = fw.fit(table, "y", learners="cnn,linear", shape="8x8", metric="accuracy", trials=2, cv=2, jobs=1)
    scores = model.leaderboard.set_index("candidate").score
    assert scores["cnn"] > 0.9 > 0.7 > scores["linear"]
