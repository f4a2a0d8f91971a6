import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import foldwise as fw
from foldwise.explain.reasons import Reasons
from foldwise.explain.typical import typical_rows


def test_forests_equal_the_shap_package(mixed, boost):
    shap = pytest.importorskip("shap")
    X, y, labels = mixed
    X = X.drop(columns="kind").astype(np.float32).astype(float)
    forest = RandomForestClassifier(5, max_depth=6, random_state=0).fit(X.fillna(0), labels)
    for model, rows in ((boost(X, y), X), (boost(X, y > 0), X), (boost(X, labels), X), (forest, X.fillna(0))):
        ours = fw.Explainer(model, rows).shap(rows[:30], background=rows[-50:])
        theirs = shap.TreeExplainer(model, rows[-50:], feature_perturbation="interventional")
        assert ours.method.startswith("Exact, from the model's own structure")
        np.testing.assert_allclose(ours.values, theirs.shap_values(rows[:30]), atol=1e-6)
        np.testing.assert_allclose(ours.base, theirs.expected_value, atol=1e-6)


def test_the_forms_equal_enumeration_with_categories_and_a_new_level(mixed, boost):
    X, y, _ = mixed
    model, rows = boost(X, y), X[:6].assign(kind=pd.Categorical(["q", "new", None, "p", "r", "q"]))
    quick, plain = (
        fw.Explainer(each, X).shap(rows, 20) for each in (model, lambda some: model.predict(some))
    )
    assert "every coalition" in plain.method
    np.testing.assert_allclose(quick.values, plain.values, atol=1e-12)
    np.testing.assert_allclose(quick.values.sum(axis=1) + quick.base, model.predict(rows))


def test_a_linear_model_is_exact_on_either_scale():
    X = np.random.default_rng(0).normal(size=(80, 3))
    model = LogisticRegression().fit(X, np.where(X[:, 0] > X[:, 1], "yes", "no"))
    raw = fw.Explainer(model, X).shap(background=X)
    np.testing.assert_allclose(raw.values, model.coef_ * (X - X.mean(axis=0)))
    assert raw.scale == "log-odds of yes"
    np.testing.assert_allclose(fw.Explainer(model, X, label="no").shap(background=X).values, -raw.values)
    shown = fw.Explainer(model, X).shap(X[:5], scale="prediction")
    np.testing.assert_allclose(shown.values.sum(axis=1) + shown.base, model.predict_proba(X[:5])[:, 1])


def test_estimates_add_up_and_their_stated_errors_are_true(boost):
    X = np.random.default_rng(0).normal(size=(500, 10)).round(1)
    model = boost(X, X[:, :3].prod(axis=1) + X[:, 3:].max(axis=1), min_child_samples=3)
    exact = fw.Explainer(model, X).shap(X[:12], X[-40:])
    rough = fw.Explainer(lambda rows: model.predict(rows), X).shap(X[:12], X[-40:], orders=160)
    assert rough.method.startswith("Estimated from 160 random orders")
    np.testing.assert_allclose(rough.values.sum(axis=1) + rough.base, model.predict(X[:12]))
    assert 0.7 < np.linalg.norm(rough.values - exact.values) / np.linalg.norm(rough.errors) < 1.4


def test_a_calibrated_blend_adds_up_to_its_probability_and_reasons_follow_it(blend):
    model, table = blend
    found = fw.Explainer(model, table).shap(table[:20], 60)
    chances = model.predict_proba(table[:20])
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base, chances[:, 1])
    X = model.schema.encode(table[:20])
    rough = Reasons(model, 2).parts(X, chances)
    assert np.corrcoef(rough.ravel(), found.values.ravel())[0, 1] > 0.9
    np.testing.assert_allclose(Reasons(model, 2).parts(X[7:8], chances[7:8]), rough[7:8])


def test_a_regression_blend_of_forests_is_exact_through_its_encoding(customers):
    table = customers(200).dropna()
    model = fw.fit(table, "usage", trials=2, cv=2, learners="lightgbm,linear", jobs=1, explain=False)
    quick = fw.Explainer(model, table).shap(table[:3], table[-8:])
    plain = fw.Explainer(lambda rows: model.predict(rows), table[model.features]).shap(table[:3], table[-8:])
    assert "own structure" in quick.method and np.abs(quick.values).max() > 0.05
    np.testing.assert_allclose(quick.values, plain.values, atol=1e-9)


def test_typical_rows_keep_spreads_and_correlations_but_no_row():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    X[:, 1] = np.exp(X[:, 0] + X[:, 1] / 4)
    made = typical_rows(X, np.random.default_rng(0))
    np.testing.assert_allclose(np.median(made, axis=0), np.median(X, axis=0), atol=0.03)
    assert np.corrcoef(made[:, 0], np.log(made[:, 1]))[0, 1] > 0.9
    assert (made[:, None] == X).sum(axis=2).max() <= 2
