import json
import tracemalloc

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import foldwise as fw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def correlated(rows=1000, rho=0.9):
    a, b, c = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"a": a, "b": rho * a + np.sqrt(1 - rho**2) * b, "c": c})


def brute(model, X, columns, grids, kind="both"):
    given = dict(zip(columns, grids, strict=True))
    return partial_dependence(model, X, columns, custom_values=given, method="brute", kind=kind)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_ice_and_pdp_equal_scikit_learns_brute(mixed, boost, classes):
    X, y, labels = mixed
    model = boost(X, {0: y, 2: labels == "top", 3: labels}[classes])
    why = fw.Explainer(model, X)
    assert "on the forms" in repr(why)
    for column in ("a", "b"):
        ice = why.ice(column, 7)
        expected = brute(model, X, [column], [ice.grid])
        np.testing.assert_allclose(ice.by_output, expected["individual"].transpose(1, 2, 0), atol=1e-12)
        np.testing.assert_allclose(why.pdp(column, 7).by_output, expected["average"].T, atol=1e-12)
    pair = why.pdp(("a", "b"), 4)
    expected = brute(model, X, ["a", "b"], pair.grid, "average")["average"]
    np.testing.assert_allclose(pair.by_output, expected.transpose(1, 2, 0), atol=1e-12)
    assert why.ice("a", 7).values.shape == ((400, 7, 3) if classes == 3 else (400, 7))


def test_levels_and_missing_values_on_the_forms(mixed, boost):
    X, y, _ = mixed
    model = boost(X, y)
    curves = fw.Explainer(model, X).effects("ice", grid={"b": [None, 0.5]})
    assert curves["kind"].grid.tolist() == ["p", "q", "r", None]
    for at, level in enumerate(curves["kind"].grid):
        rows = X.assign(kind=pd.Categorical([level] * len(X), X.kind.cat.categories))
        np.testing.assert_allclose(curves["kind"].values[:, at], model.predict(rows), atol=1e-12)
    np.testing.assert_allclose(curves["b"].values[:, 0], model.predict(X.assign(b=np.nan)), atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), MLPRegressor(hidden_layer_sizes=(8, 5), max_iter=5), RandomForestClassifier(5)],
)
def test_scikit_learns_models_on_the_forms(model):
    X = correlated(100)
    why = fw.Explainer(model.fit(X, X.a > X.c), X)
    ice = why.ice("b")
    assert "on the forms" in repr(why)
    np.testing.assert_allclose(ice.values, brute(model, X, ["b"], [ice.grid])["individual"][0], atol=1e-10)


def test_a_whole_blend_equals_its_own_predict(blend):
    model, table = blend
    assert len({member.candidate for member in model.ensemble.members}) == 4
    for name, curve in fw.Explainer(model, table).effects("ice", grid=4).items():
        expected = [model.predict_proba(table.assign(**{name: value}))[:, 1] for value in curve.grid]
        np.testing.assert_allclose(curve.values.T, expected, atol=1e-5)
    other = fw.Explainer(model, table, label="No").pdp("plan")
    np.testing.assert_allclose(other.values, 1 - fw.Explainer(model, table).pdp("plan").values)


@pytest.mark.parametrize("library", [lambda frame: frame, pl.from_pandas])
def test_a_pipeline_gets_its_own_kind_of_table(library):
    X = pd.DataFrame({"size": np.arange(60), "colour": ["red", "green", "blue"] * 20})
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(
        library(X), 2 * X["size"] + 5 * (X.colour == "red")
    )
    curves = fw.Explainer(model, library(X)).effects("ice", grid={"size": [0, 0.5]}, centred=True)
    np.testing.assert_allclose(curves["size"].values, [[0, 1]] * 60, atol=1e-6)
    assert dict(zip(curves["colour"].grid, curves["colour"].values[0].round(5), strict=True))["red"] == 5


def test_an_estimator_gets_its_own_columns_by_name():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a b", "c"])
    y = (3 * X["a b"]).rename("price")
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1).fit(X, y)
    expected = model.predict(X.assign(**{"a b": 1.0}))
    for each in model, model.booster_:
        why = fw.Explainer(each, X.assign(price=y).iloc[:, ::-1], y)
        assert why.columns == ["a b", "c"]
        np.testing.assert_allclose(why.ice("a b", grid=[1]).values[:, 0], expected)
    assert why.pdp("c").scale == "predicted price"
    with pytest.raises(fw.FoldwiseError, match="LGBMRegressor cannot predict on the table"):
        fw.Explainer(model, X[["c"]])


@pytest.mark.parametrize("method", ["importance", "anova", "interactions", "surrogate"])
def test_missing_answers_are_refused_where_they_would_spoil_a_sum(method):
    X = np.random.default_rng(0).normal(size=(100, 2))
    why = fw.Explainer(lambda X: np.where(X[:, 0] > 1, np.nan, X[:, 1]), X, X[:, 1])
    assert np.isnan(why.pdp(0, grid=[0, 2]).values).tolist() == [False, True]
    with pytest.raises(fw.FoldwiseError, match="missing or infinite answers"):
        getattr(why, method)()


def test_a_function_sees_the_types_that_it_was_given():
    days = pd.date_range("2024-03-01", periods=9, freq="37h", tz="Europe/Paris", unit="us")
    X = pd.DataFrame(
        {"day": days, "count": range(9), "flag": [True, False, True] * 3, "word": list("abc") * 3}
    )

    def function(rows):
        assert rows.dtypes.equals(X.dtypes)
        return rows.day.dt.hour + rows["count"] * rows.flag + (rows.word == "b")

    curves = fw.Explainer(function, X).effects("ice")
    for name in ("day", "count"):
        np.testing.assert_array_equal(curves[name].values.diagonal(), function(X))
    assert curves["day"].grid[0] == np.datetime64("2024-02-29T23:00")


def test_a_function_that_writes_to_its_rows_spoils_nothing():
    def doubling(rows):
        rows *= 2
        return rows.sum(axis=1)

    X = np.arange(12.0).reshape(6, 2)
    curves = fw.Explainer(doubling, X).effects("ice", grid=[0, 1])
    np.testing.assert_array_equal(curves["x1"].values, 2 * (X[:, :1] + [0, 1]))
    assert X[5, 1] == 11


def test_results_carry_the_density_and_mark_points_off_the_data():
    why = fw.Explainer(lambda rows: rows.a, correlated())
    line = why.pdp("a", [-50, -0.5, 0.5, 50])
    assert line.outside.tolist() == [True, False, False, True]
    np.testing.assert_allclose(line.density, [0, (correlated().a < 0).mean(), (correlated().a > 0).mean(), 0])
    tied, free = why.pdp(("a", "b")).outside, why.pdp(("a", "c")).outside
    assert tied[0, -1] and tied[-1, 0] and not tied.diagonal().any()
    assert not free.any()


def test_partial_dependence_holds_no_array_of_rows_by_grid():
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    why = fw.Explainer(LinearRegression().fit(X, X[:, 0]), X)
    tracemalloc.start()
    why.pdp("x0", 500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 500 * 8 / 3


def test_the_ale_of_a_linear_term_is_its_centred_line():
    X = correlated()
    found = fw.Explainer(lambda rows: 3 * rows.a + rows.b, X).ale("a")
    np.testing.assert_allclose(found.values, 3 * (found.grid - X.a.mean()), atol=1e-12)


def test_second_order_ale_is_zero_for_a_sum_and_is_the_product_for_a_product(mixed):
    why = fw.Explainer(lambda rows: np.sin(rows.a) + rows.b.fillna(0) ** 2 + (rows.kind == "q"), mixed[0])
    for pair in (("a", "b"), ("kind", "a")):
        assert np.abs(why.ale(pair).values).max() < 1e-12
    X = pd.DataFrame(np.random.default_rng(0).uniform(-2, 2, (4000, 2)), columns=["a", "c"])
    found = fw.Explainer(lambda rows: rows.a * rows.c, X).ale(("a", "c"), 9)
    np.testing.assert_allclose(found.values, np.outer(*found.grid), atol=0.15)


def test_ale_agrees_with_pyale_up_to_the_centring(boost):
    pyale = pytest.importorskip("PyALE")
    X = correlated(603, 0.6).assign(step=lambda rows: np.digitize(rows.a + rows.c, [-1, 0, 1]).astype(float))
    model = boost(X, np.sin(X.a) * X.b + X.step**2)
    why = fw.Explainer(model, X, categorical=["step"])

    def assert_parallel(ours, theirs):
        assert np.ptp(ours) > 0.1 and np.ptp(ours - np.asarray(theirs)) < 1e-9

    theirs = pyale.ale(X, model, ["a"], grid_size=20, include_CI=False, plot=False)
    assert_parallel(why.ale("a", theirs.index).values, theirs["eff"])
    theirs = pyale.ale(X, model, ["step"], feature_type="discrete", include_CI=False, plot=False)
    np.testing.assert_allclose(why.ale("step").values, theirs["eff"], atol=1e-9)
    theirs = pyale.ale(X, model, ["a", "b"], grid_size=8, plot=False)
    assert_parallel(why.ale(("a", "b"), (theirs.index, theirs.columns)).values, theirs)


def test_levels_are_ordered_by_the_likeness_of_their_rows():
    X = correlated().assign(
        size=lambda rows: pd.qcut(rows.a, 4, ["tiny", "small", "big", "huge"]).astype(str)
    )
    found = fw.Explainer(lambda rows: rows.a + 4 * (rows["size"] == "big"), X).ale("size")
    assert found.grid.tolist() in (["tiny", "small", "big", "huge"], ["huge", "big", "small", "tiny"])
    np.testing.assert_allclose(found.values, np.where(found.grid == "big", 3, -1))


def test_ale_is_the_default_for_correlated_columns_only():
    found = fw.Explainer(lambda rows: rows.sum(axis=1), correlated()).effects()
    assert [each.method for each in found.values()] == ["ale", "ale", "pdp"]
    assert "'b'" in found["a"].note


def test_every_result_is_a_table_json_and_a_chart(mixed, boost):
    X, _, labels = mixed
    why = fw.Explainer(boost(X, labels, n_estimators=3), X, labels)
    results = [why.ice("b", 3), why.pdp("kind"), why.ale(("kind", "a"), 3), why.importance(2), why.anova([])]
    results += [
        why.interactions(rows=20),
        why.lime(0),
        why.lime(0, surrogate="tree"),
        why.shap(3),
        why.surrogate(),
    ]
    for result in results:
        assert len(result.table) and len(repr(result)) < 200
        json.dumps(result.to_dict(), allow_nan=False)
        assert result.plot().to_dict(validate=False)["layer"]


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda why: why.pdp("nois"), "Did you mean 'noise'"),
        (lambda why: why.pdp("kind", ["z"]), "no level 'z'"),
        (lambda why: why.pdp("a", ["z"]), "holds numbers"),
        (lambda why: why.ale(("a", "a")), "different columns"),
        (lambda why: why.effects("icy"), "Did you mean 'ice'"),
        (lambda why: why.importance(), "outcomes"),
        (lambda why: why.lime(400), "no row at position 400"),
    ],
)
def test_mistakes_are_named(mixed, ask, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        ask(fw.Explainer(lambda rows: rows.a, mixed[0]))
