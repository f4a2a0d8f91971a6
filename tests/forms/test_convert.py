import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble, linear_model, neighbors, neural_network, pipeline, preprocessing, svm, tree
from sklearn.base import is_classifier

import foldwise as fw
from foldwise.forms.forest import Forest

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SMALL = {"n_estimators": 15, "random_state": 0}
LGBM = SMALL | {"verbose": -1, "n_jobs": 1, "min_child_samples": 5}


def sample(missing, classes=0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5)).round(2)
    X[:, 0] = rng.integers(70, size=600)
    X[rng.random(600) < 0.3, 4] = 0
    y = X[:, 0] % 3 + X[:, 1] * X[:, 2] + np.sign(X[:, 4]) + rng.normal(size=600) / 3
    if missing:
        X[:, :3][rng.random((600, 3)) < 0.1] = np.nan
    labels = np.array(["a", "b", "c"])[np.argsort(np.argsort(y)) * max(classes, 1) // 600]
    return X, labels if classes else np.exp(y / 3)


def awkward_rows(X, form, missing):
    """Rows whose cells sit on the model's thresholds, or one step to either side."""
    rng, X = np.random.default_rng(1), np.repeat(X, 2, axis=0)
    if isinstance(form, Forest):
        nodes = form.nodes[(form.nodes["flags"] < 2) & (np.abs(form.nodes["threshold"]) < 1e9)]
        for row in X[::2]:
            for node in rng.choice(nodes, 4):
                row[node["feature"]] = np.nextafter(
                    node["threshold"], node["threshold"] + rng.integers(-1, 2)
                )
    if missing:
        X[rng.random(X.shape) < 0.03] = np.nan
    X[:4, 0] = [-1, -0.5, 99, 2.5]
    return X


def assert_same(estimator, X, tolerance=1e-6):
    converted = fw.convert(estimator)
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    for rows in (X, X[:7]):
        expected, found = getattr(estimator, method)(rows), getattr(converted, method)(rows)
        if is_classifier(estimator):
            assert (converted.predict(rows) == estimator.predict(rows)).all()
        if expected.dtype.kind == "f":
            assert found.shape == expected.shape
            assert np.abs(found - expected).max() <= tolerance * np.ptp(expected)


@pytest.mark.parametrize(
    ("estimator", "classes", "missing"),
    [
        (lightgbm.LGBMRegressor(**LGBM), 0, True),
        (lightgbm.LGBMRegressor(objective="poisson", **LGBM), 0, True),
        (lightgbm.LGBMRegressor(boosting_type="rf", subsample=0.7, subsample_freq=1, **LGBM), 0, True),
        (lightgbm.LGBMClassifier(sigmoid=1.5, **LGBM), 2, True),
        (lightgbm.LGBMClassifier(**LGBM), 3, True),
        (tree.DecisionTreeRegressor(random_state=0), 0, True),
        (ensemble.ExtraTreesRegressor(**SMALL), 0, True),
        (ensemble.ExtraTreesClassifier(**SMALL), 3, True),
        (ensemble.RandomForestClassifier(**SMALL), 2, True),
        (ensemble.GradientBoostingRegressor(**SMALL), 0, False),
        (ensemble.GradientBoostingClassifier(**SMALL), 3, False),
        (ensemble.GradientBoostingClassifier(loss="exponential", **SMALL), 2, False),
        (ensemble.HistGradientBoostingClassifier(max_iter=10), 2, True),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=10), 0, True),
        (linear_model.Ridge(), 0, False),
        (linear_model.PoissonRegressor(), 0, False),
        (linear_model.LogisticRegression(), 2, False),
        (linear_model.LogisticRegression(), 3, False),
        (svm.LinearSVC(), 3, False),
        (neural_network.MLPRegressor(hidden_layer_sizes=(13, 6), max_iter=5, random_state=0), 0, False),
        (neural_network.MLPClassifier((9,), activation="tanh", max_iter=5, random_state=0), 3, False),
        (neural_network.MLPClassifier((9,), activation="logistic", max_iter=5, random_state=0), 2, False),
        (pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Lasso(0.01)), 0, False),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else None,
)
def test_predictions_equal_the_librarys(estimator, classes, missing):
    X, y = sample(missing, classes)
    estimator.fit(X, y)
    assert_same(estimator, awkward_rows(X, fw.convert(estimator).form, missing))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_xgboost(classes):
    xgboost = pytest.importorskip("xgboost")
    X, y = sample(True, classes)
    estimator = (xgboost.XGBClassifier if classes else xgboost.XGBRegressor)(n_jobs=1, **SMALL)
    estimator.fit(X, np.unique(y, return_inverse=True)[1] if classes else y)
    assert_same(estimator, awkward_rows(X, fw.convert(estimator).form, True))


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (0, {}),
        (2, {"nan_mode": "Max"}),
        (3, {}),
        (0, {"grow_policy": "Lossguide", "loss_function": "Poisson"}),
    ],
)
def test_catboost(classes, options):
    catboost = pytest.importorskip("catboost")
    X, y = sample(True, classes)
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    estimator = kind(iterations=10, depth=4, thread_count=1, verbose=0, allow_writing_files=False, **options)
    converted = fw.convert(estimator.fit(X, y))
    rows, method = awkward_rows(X, converted.form, True), "predict_proba" if classes else "predict"
    np.testing.assert_allclose(getattr(converted, method)(rows), getattr(estimator, method)(rows), atol=1e-9)


def test_categorical_splits_with_unseen_negative_and_missing_codes():
    X, y = sample(True)
    estimator = lightgbm.LGBMRegressor(min_data_per_group=2, cat_smooth=1, **LGBM).fit(
        X, y, categorical_feature=[0]
    )
    form = fw.convert(estimator).form
    assert (form.nodes["flags"] >= 2).sum() > 20
    assert_same(estimator, awkward_rows(X, form, True))


def test_pandas_categories_go_by_label_not_by_code():
    X, y = sample(False)
    frame = pd.DataFrame({"my kind": pd.Categorical([f"k{code % 6:.0f}" for code in X[:, 0]]), "b": X[:, 1]})
    estimator = lightgbm.LGBMRegressor(min_data_per_group=2, **LGBM).fit(frame, y)
    rows = frame.assign(**{"my kind": frame["my kind"].cat.set_categories(["k5", "k1", "k0", "new"])})
    converted, expected = fw.convert(estimator), estimator.predict(rows)
    np.testing.assert_allclose(converted.predict(rows[["b", "my kind"]]), expected)
    np.testing.assert_allclose(converted.predict(pl.from_pandas(rows)), expected)
    np.testing.assert_allclose(converted.predict(rows.iloc[0].to_dict()), expected[:1])


def test_a_booster_with_no_split():
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(np.arange(5.0)[:, None], [1, 2, 3, 4, 5.0]), 3)
    np.testing.assert_allclose(fw.convert(booster).predict(np.zeros((200, 1))), 3)


@pytest.mark.parametrize(
    "estimator",
    [
        lightgbm.LGBMRegressor(zero_as_missing=True, **LGBM),
        lightgbm.LGBMRegressor(linear_tree=True, **LGBM),
        lightgbm.LGBMRegressor(reg_sqrt=True, **LGBM),
        ensemble.HistGradientBoostingRegressor(max_iter=2, categorical_features=[0]),
        neighbors.KNeighborsRegressor(metric="manhattan"),
        neighbors.RadiusNeighborsRegressor(),
    ],
)
def test_what_would_be_wrong_is_refused(estimator):
    with pytest.raises(fw.FoldwiseError):
        fw.convert(estimator.fit(*sample(False)))


def test_bad_input_is_named():
    with pytest.raises(fw.FoldwiseError, match="not fitted"):
        fw.convert(linear_model.Ridge())
    with pytest.raises(fw.FoldwiseError, match="5 columns"):
        fw.convert(linear_model.Ridge().fit(*sample(False))).predict(np.zeros((2, 4)))
