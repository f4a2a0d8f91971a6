"""A library's own fitted model, on foldwise's kernels."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.forms.committee import both_sides, committee, pairs_book
from foldwise.forms.converted import Converted, Inputs
from foldwise.forms.form import Form
from foldwise.forms.from_catboost import from_catboost
from foldwise.forms.from_lightgbm import from_lightgbm
from foldwise.forms.from_treelite import from_treelite
from foldwise.forms.from_trees import from_sklearn_trees
from foldwise.forms.kernel import from_sklearn_svm
from foldwise.forms.linear import Linear
from foldwise.forms.neighbours import Neighbours
from foldwise.forms.network import Network

_LIGHTGBM_LINKS = {
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank"], "identity"
    ),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "exp"),
    **dict.fromkeys(["binary", "cross_entropy", "multiclassova"], "logistic"),
    "multiclass": "softmax",
}


def convert(estimator: Any) -> Converted:
    """The same predictions as `estimator` gives, to rounding error, and faster.

    It takes LightGBM, XGBoost and CatBoost models, and scikit-learn's trees, forests, gradient boosting,
    linear models, support vector machines, nearest neighbours and multilayer perceptrons, alone or as the
    last step of a pipeline.

    >>> from sklearn.linear_model import LinearRegression
    >>> convert(LinearRegression().fit([[0], [1]], [1, 3])).predict([[2]]).round(6)
    array([5.])
    """
    from sklearn.exceptions import NotFittedError
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import check_is_fitted

    if isinstance(estimator, Pipeline):
        last = convert(estimator[-1])
        return replace(last, before=estimator[:-1].transform) if len(estimator) > 1 else last
    if hasattr(estimator, "__sklearn_tags__"):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise FoldwiseError(f"this {type(estimator).__name__} is not fitted yet. Fit it first.") from None
    library = type(estimator).__module__.partition(".")[0]
    if library not in _LIBRARIES:
        raise _no_form(estimator)
    converted = _LIBRARIES[library](estimator)
    classes = getattr(estimator, "classes_", None)
    if classes is not None and not len(classes):  # a CatBoost regressor
        classes = None
    if classes is not None and (
        isinstance(classes, list) or converted.form.outputs not in (len(classes), len(classes) == 2)
    ):
        raise FoldwiseError("a classifier with several targets cannot be converted.")
    return replace(converted, classes_=classes)


def _lightgbm(estimator: Any) -> Converted:
    booster = getattr(estimator, "booster_", estimator)
    about = booster.dump_model(num_iteration=1)
    objective, *details = about.get("objective", "custom").split()
    if objective not in _LIGHTGBM_LINKS or "sqrt" in details:
        raise FoldwiseError(f"LightGBM's objective {about.get('objective', 'custom')!r} cannot be converted.")
    forest = from_lightgbm(booster)
    steepness = float(dict(detail.split(":") for detail in details).get("sigmoid", 1))
    names = booster.feature_name()
    inputs = Inputs(
        None if names[0] == "Column_0" else names, booster.pandas_categorical or None, spaces=False
    )
    forest = replace(forest, leaves=forest.leaves * steepness) if steepness != 1 else forest
    return Converted(forest, _LIGHTGBM_LINKS[objective], inputs)


def _xgboost(estimator: Any) -> Converted:
    import treelite

    booster = estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    if not np.isnan(getattr(estimator, "missing", np.nan)) or "c" in (booster.feature_types or ()):
        raise FoldwiseError(
            "XGBoost models with categorical columns, or their own missing value, cannot be converted."
        )
    if booster is not estimator and booster.attr("best_iteration") is not None:
        booster = booster[: estimator.best_iteration + 1]
    return Converted(
        *from_treelite(treelite.frontend.from_xgboost, booster, True), Inputs(booster.feature_names)
    )


def _catboost(estimator: Any) -> Converted:
    if not estimator.is_fitted():
        raise FoldwiseError(f"this {type(estimator).__name__} is not fitted yet. Fit it first.")
    names = estimator.feature_names_
    return Converted(*from_catboost(estimator), Inputs(None if names[0] == "0" else names))


def _sklearn(estimator: Any) -> Converted:
    names = getattr(estimator, "feature_names_in_", None)
    form, link = _sklearn_form(estimator)
    return Converted(form, link, Inputs(None if names is None else list(names)))


def _sklearn_form(estimator: Any) -> tuple[Form, str]:
    import treelite
    from sklearn.base import is_classifier

    name, family = type(estimator).__name__, type(estimator).__module__.split(".")[1]
    if family == "tree" or name.startswith(("RandomForest", "ExtraTrees")):
        return from_sklearn_trees(getattr(estimator, "estimators_", [estimator])), "shares"
    if "GradientBoosting" in name:
        if getattr(estimator, "is_categorical_", None) is not None:
            raise FoldwiseError(f"a {name} with categorical columns cannot be converted.")
        form, link = from_treelite(treelite.sklearn.import_model, estimator, not name.startswith("Hist"))
        if estimator.loss == "exponential":
            return replace(form, leaves=2 * form.leaves, base=2 * form.base), link
        return form, "exp" if estimator.loss in ("poisson", "gamma") else link
    if name in ("SVC", "NuSVC", "SVR", "NuSVR") and estimator.kernel in ("rbf", "poly", "linear"):
        planes, classes = from_sklearn_svm(estimator), len(getattr(estimator, "classes_", ()))
        if classes > 2 and estimator.break_ties:
            raise FoldwiseError(f"a {name} that breaks ties cannot be converted.")
        votes = committee([planes], "sign", both_sides(pairs_book(classes))[None]) if classes > 2 else planes
        return votes, "margin" if classes else "identity"
    if name.startswith("KNeighbors") and estimator.effective_metric_ == "euclidean":
        return _neighbours(estimator), "shares"
    if name.startswith("MLP"):
        return Network.of(
            estimator.coefs_, estimator.intercepts_, estimator.activation
        ), estimator.out_activation_
    if (family == "linear_model" or name.startswith("LinearSV")) and hasattr(estimator, "coef_"):
        weights = np.array(np.atleast_2d(estimator.coef_).T, np.float64, order="C")
        form = Linear(weights, np.zeros(weights.shape[1]) + estimator.intercept_)  # type: ignore[assignment]
        if name.startswith("LogisticRegression"):
            return form, "softmax" if form.outputs > 1 else "logistic"
        if is_classifier(estimator):
            return form, "margin"
        logged = name in ("PoissonRegressor", "GammaRegressor") or (
            name == "TweedieRegressor"
            and (estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0))
        )
        return form, "exp" if logged else "identity"
    raise _no_form(estimator)


def _neighbours(estimator: Any) -> Neighbours:
    if callable(estimator.weights) or hasattr(estimator._fit_X, "toarray") or estimator._y.ndim > 1:
        raise _no_form(estimator)
    y, classes = estimator._y, len(getattr(estimator, "classes_", ()))
    values = np.eye(classes)[y] if classes else y[:, None].astype(np.float64)
    rows, by_distance = np.array(estimator._fit_X, np.float64, order="C"), estimator.weights == "distance"
    return Neighbours(rows, values, np.ones(len(y)), estimator.n_neighbors, by_distance)


def _no_form(estimator: Any) -> FoldwiseError:
    return FoldwiseError(f"foldwise has no form for a {type(estimator).__name__}. Use its own predict.")


_LIBRARIES = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost, "sklearn": _sklearn}
