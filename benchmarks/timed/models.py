"""Whatever takes a fitted model: `Model`, `ManyTargets`, `Explainer`, and the functions around them."""

from functools import cache, partial

import explaining
import numpy as np
from scipy import stats
from sklearn import inspection, linear_model, model_selection, tree

import foldwise as fw
from timed import peers
from timed.inputs import FOLDS, fresh
from timed.measuring import Entry

_PERMUTATIONS, _EXPLAINED = 10, 200
_FACTS = [name for name in dir(fw.Model) if isinstance(getattr(fw.Model, name), property) and name[0] != "_"]


def _predicting(method, kind, covers=()):
    """An interval or a set is held against the bare prediction, which any conformal library must make."""
    return Entry(
        f"Model.{method}",
        lambda given: partial(getattr(getattr(given, kind).model, method), given.X),
        {"LightGBM's `predict`": lambda given: partial(getattr(given, kind).rival.booster_.predict, given.X)},
        rows=10_000,
        covers=covers,
    )


def _of_model(name, call, covers=()):
    return Entry(name, lambda given: partial(call, given.classifiers.model), rows=None, covers=covers)


@cache
def _two_targets(training):
    table = training.numbers.assign(z=training.y[::-1] + 10 * training.X.x0)
    return fw.fit(table, ["y", "z"], learners="linear", trials=1, cv=FOLDS, explain=False)


def _two_lines(given):
    from sklearn import impute, pipeline, preprocessing

    def fitted():
        steps = impute.SimpleImputer(), preprocessing.StandardScaler(), linear_model.Ridge()
        return pipeline.make_pipeline(*steps).fit(given.training.X, np.c_[given.training.y, given.training.y])

    folds = [fitted() for _ in range(FOLDS)]
    return lambda: sum(each.predict(given.X) for each in folds) / FOLDS


def _treelite(given):
    import treelite

    return partial(treelite.frontend.from_lightgbm, given.regressors.rival.booster_)


def _on_case(call, explained=_EXPLAINED):
    """Both sides explain the same LightGBM model, and foldwise's time includes converting it."""

    def side(given):
        rival = given.regressors.rival
        return partial(call, explaining.Case(rival, rival, given.X, given.y, explained).afresh())

    return side


def _explaining(method, ours, rivals=None, explained=_EXPLAINED, covers=()):
    sides = {name: _on_case(call, explained) for name, call in (rivals or {}).items()}
    return Entry(f"Explainer.{method}", _on_case(ours, explained), sides, covers=covers)


def _dependence(kind, case):
    grid = {"x0": case.grids["x0"]}
    return inspection.partial_dependence(case.estimator, case.X, ["x0"], custom_values=grid, kind=kind)


def _one_ale(case):
    from PyALE import ale

    return ale(case.X, case.estimator, ["x0"], "continuous", explaining.BINS, include_CI=False, plot=False)


def _tree_explainer(case):
    """A few rows at a time, since one call cannot be stopped."""
    import shap

    background = case.X[-explaining.BACKGROUND :]
    explainer = shap.TreeExplainer(case.model, background, feature_perturbation="interventional")
    for first in range(0, case.explained, 20):
        explainer.shap_values(case.X[first : first + 20], check_additivity=False)


def _small_tree(case):
    small, answers = tree.DecisionTreeRegressor(max_leaf_nodes=8), case.estimator.predict(case.X)
    return model_selection.cross_val_predict(small, case.X, answers, cv=5), small.fit(case.X, answers)


def _boundary(given):
    rival = given.classifiers.rival
    return lambda: fw.Explainer(rival, given.X, given.label).boundary("x0", "x1")


def _grid_of_decisions(given):
    def call():
        rows = np.tile(given.X.median(), (80 * 80, 1))
        rows[:, :2] = np.mgrid[0:1:80j, 0:1:80j].reshape(2, -1).T
        return rival.predict(rows)

    rival = given.classifiers.rival
    return call


def _pimp(given):
    fitted = linear_model.Ridge().fit(given.X, given.y)
    return lambda: fw.Explainer(fitted, given.X, given.y).pimp(_PERMUTATIONS, null="normal")


def _refitting(given):
    def call():
        for turn in range(_PERMUTATIONS + 1):
            y = np.random.default_rng(turn).permutation(given.y)
            for train, test in model_selection.KFold(2).split(X):
                fitted = linear_model.Ridge().fit(X[train], y[train])
                inspection.permutation_importance(fitted, X[test], y[test], n_repeats=4)

    X = given.X.to_numpy()
    return call


ENTRIES = [
    _predicting("predict", "regressors", ("Model", "Model.values")),
    _predicting("predict_proba", "classifiers"),
    _predicting("predict_interval", "regressors", ("Model.bounds",)),
    _predicting("predict_set", "classifiers"),
    Entry(
        "Model.drift",
        lambda given: partial(given.regressors.model.drift, given.X),
        {"SciPy's `ks_2samp`": lambda g: partial(stats.ks_2samp, g.training.X, g.X, method="asymp")},
        rows=10_000,
    ),
    _of_model("Model.report", lambda model: model.report(fresh(".html")), ("Model.page",)),
    _of_model("Model.describe", fw.Model.describe),
    _of_model("Model.to_dict", fw.Model.to_dict),
    _of_model(
        "Model, every property",
        lambda model: [getattr(model, name) for name in _FACTS],
        ("Model.columns", *(f"Model.{name}" for name in _FACTS)),
    ),
    Entry(
        "ManyTargets, predict",
        lambda given: partial(_two_targets(given.training).predict, given.X),
        {"A `Ridge` pipeline for each fold": _two_lines},
        rows=10_000,
    ),
    Entry(
        "load",
        lambda given: partial(fw.load, given.regressors.run),
        {"LightGBM's `Booster`": lambda given: partial(peers.booster, given.regressors.rival_file)},
        rows=None,
    ),
    Entry(
        "convert",
        lambda given: partial(fw.convert, given.regressors.rival),
        {"Treelite": _treelite},
        rows=None,
    ),
    Entry(
        "export_onnx",
        lambda given: partial(fw.export_onnx, given.regressors.model, fresh(".onnx")),
        {"onnxmltools": lambda given: partial(peers.export, given.regressors.rival.booster_, fresh())},
        rows=None,
    ),
    Entry(
        "evaluate",
        lambda given: partial(fw.evaluate, given.classifiers.model, given.classes),
        {
            "LightGBM, six measures on 20 resamples": lambda given: partial(
                peers.evaluate, given.classifiers.rival.booster_, given.classes
            )
        },
        rows=10_000,
        covers=("Model.held_out",),
    ),
    _explaining(
        "ice",
        lambda case: case.why.ice("x0", case.grids["x0"]).values,
        {"`partial_dependence`": partial(_dependence, "individual")},
        covers=("Explainer", "Explainer.columns"),
    ),
    _explaining(
        "pdp",
        lambda case: case.why.pdp("x0", case.grids["x0"]),
        {"`partial_dependence`": partial(_dependence, "average")},
    ),
    _explaining("ale", lambda case: case.why.ale("x0", explaining.BINS + 1), {"PyALE": _one_ale}),
    _explaining("effects", explaining.our_ice, {"`partial_dependence`": explaining.sklearn_ice}),
    _explaining(
        "importance",
        explaining.JOBS["importance"][0],
        {"`permutation_importance`": explaining.sklearn_importance},
    ),
    Entry(
        "Explainer.shap",
        lambda given: _on_case(explaining.our_shap, given.rows // 5)(given),
        {
            "shap's `TreeExplainer`": lambda given: _on_case(_tree_explainer, given.rows // 5)(given),
            "Woodelf": lambda given: _on_case(explaining.woodelf, given.rows // 5)(given),
        },
    ),
    _explaining("lime", explaining.our_lime, {"lime": explaining.lime_package}, explained=1),
    _explaining("anova", lambda case: case.why.anova()),
    _explaining("interactions", lambda case: case.why.interactions()),
    _explaining("surrogate", lambda case: case.why.surrogate(), {"A cross-validated tree": _small_tree}),
    Entry(
        "Explainer.boundary",
        _boundary,
        {"LightGBM's `predict` on the grid": _grid_of_decisions},
    ),
    Entry("Explainer.pimp", _pimp, {"`permutation_importance` of each refit": _refitting}),
]
