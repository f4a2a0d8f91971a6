import numpy as np
import pandas as pd
import pytest

import foldwise as fw


def ishigami(X):
    return np.sin(X[:, 0]) + 7 * np.sin(X[:, 1]) ** 2 + 0.1 * X[:, 2] ** 4 * np.sin(X[:, 0])


def normal(rows, names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(names))), columns=list(names))


def test_the_ishigami_function_has_its_known_shares():
    # Sobol's indices in closed form, for a = 7 and b = 0.1. Six idle columns make the pairs have to be
    # chosen.
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (20_000, 9))
    found = fw.Explainer(ishigami, X).anova()
    expected = {"x0": 0.3139, "x1": 0.4424, ("x0", "x2"): 0.2437}
    assert found.shares == pytest.approx(dict.fromkeys(found.shares, 0) | expected, abs=0.012)
    assert found.intercept == pytest.approx(3.5, abs=0.05)
    assert found.first_order == pytest.approx(0.7563, abs=0.015) and found.second_order > 0.995
    main = found.effects["x1"]
    assert np.interp(X[:, 1], main.grid, main.values).mean() == pytest.approx(0, abs=1e-9)


def test_anova_says_what_holds_for_dependent_columns(mixed):
    X = mixed[0].assign(twin=lambda rows: rows.a + rows.noise / 10)
    found = fw.Explainer(lambda rows: rows.a - rows.twin + rows.b.isna() + (rows.kind == "q"), X).anova()
    assert "goes closely with" in found.note
    assert found.first_order == pytest.approx(1)
    assert sum(found.shares.values()) == pytest.approx(1, abs=0.02)


def test_h_is_zero_for_a_sum_and_has_its_closed_form_for_a_product():
    X = normal(600, "abc")
    additive = fw.Explainer(lambda rows: np.exp(rows.a) + rows.b**2, X.assign(b=X.a + X.b)).interactions()
    assert not additive.table.h.any()
    # a + b + ab has a third of its variance in the interaction.
    found = fw.Explainer(lambda rows: rows.a + rows.b + rows.a * rows.b + rows.c, X).interactions(rows=600)
    assert found.pairs == pytest.approx({("a", "b"): 3**-0.5, ("a", "c"): 0, ("b", "c"): 0}, abs=0.05)
    assert found.overall == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.05)


def test_h_counts_each_level_as_often_as_it_occurs():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.choice([0, 1, 5, np.nan], 80, p=[0.6, 0.2, 0.1, 0.1]), rng.integers(3, size=80)])
    a, b = np.nan_to_num(X, nan=2).T
    twist = a * b - a * b.mean() - a.mean() * b
    found = fw.Explainer(lambda X: np.nan_to_num(X, nan=2).prod(axis=1), X).interactions(("x0", "x1"))
    expected = twist.std() / (a * b).std()
    np.testing.assert_allclose([found.pairs["x0", "x1"], *found.overall.values()], expected)


def test_lime_recovers_a_linear_model_exactly():
    X = (10 * normal(500, "abcd")).assign(kind=list("pq") * 250)
    found = fw.Explainer(lambda rows: 3 * rows.a - rows.c + 7 * (rows.kind == "q"), X).lime(X.iloc[1])
    assert found.slopes == pytest.approx({"a": 3, "c": -1}) and found.weights["kind"] == pytest.approx(7)
    assert (found.fidelity, found.stability, found.width) == pytest.approx((1, 1, 0.5))


def test_lime_is_local_and_owns_up_to_a_poor_fit():
    why, row = fw.Explainer(lambda rows: rows.a**2, normal(2000, "abcdefgh")), dict.fromkeys("abcdefgh", 0.0)
    near = why.lime(row | {"a": -1.5}, width=0.05, terms=1)
    assert near.slopes["a"] == pytest.approx(-3, abs=0.01) and near.fidelity > 0.99
    flat = why.lime(row, terms=2)
    assert flat.fidelity < 0.05 and flat.stability < 0.6


def steps(rows):
    return 10 * ((rows.a > 0.5) & (rows.kind == "q")) + 1.0


def test_a_tree_surrogate_gives_the_rows_own_rule(mixed):
    found = fw.Explainer(steps, mixed[0]).lime({"a": 0.7, "b": 0, "noise": 0, "kind": "q"}, surrogate="tree")
    assert found.rule.columns == {"a", "kind"} and found.rule.values == (11,)
    assert found.fidelity > 0.99 and found.stability == 1


def test_a_global_surrogate_finds_true_rules_and_scores_itself_on_other_rows(mixed):
    X = mixed[0].assign(a=mixed[0].a.round())
    found = fw.Explainer(steps, X).surrogate()
    assert set(found.rules[0].conditions) == {"a > 0.5", "kind is q"} and found.fidelity == 1
    assert found.rules[0].share == (steps(X) > 1).mean()
    assert fw.Explainer(lambda rows: np.sin(1e4 * rows.noise), X).surrogate(30).fidelity < 0
