import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.svm import LinearSVC

import foldwise as fw
from foldwise.explain.pimp import p_values


def linear(rows, seed=0, columns=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, line(X) + rng.normal(size=rows)


def line(X):
    return 2 * X[:, 0] + X[:, 1]


def by_column(result, name="importance"):
    return result.table.set_index("column")[name]


def test_a_linear_model_has_the_closed_form():
    # Shuffling a term b x adds 2 b^2 var(x) to a squared error of 1.
    why = fw.Explainer(line, *linear(20_000))
    np.testing.assert_allclose(why.importance(3).values, [3 - 1, np.sqrt(3) - 1, 0], atol=0.04)
    np.testing.assert_allclose(why.importance(3, kind="ratio").values, [3, np.sqrt(3), 1], atol=0.05)
    np.testing.assert_allclose(why.importance(3, metric="r2", kind="ratio").values, [9, 3, 1], rtol=0.04)
    groups = why.importance(3, columns={"both": ["x0", "x1"], "first": "x0"})
    np.testing.assert_allclose(groups.values, [np.sqrt(11) - 1, 2], atol=0.05)


def test_the_interval_covers_the_true_importance():
    found = [
        fw.Explainer(line, *linear(150, seed), seed=seed).importance(5, columns=["x0"]) for seed in range(200)
    ]
    assert 0.92 <= np.mean([each.low[0] <= 2 <= each.high[0] for each in found]) <= 0.995


def test_it_agrees_with_scikit_learn_and_the_forms_with_plain_predict(mixed, boost):
    X, _, labels = mixed
    model = boost(X, labels, n_estimators=10)
    ours = by_column(fw.Explainer(model, X, labels).importance(20))[list(X)]
    theirs = permutation_importance(model, X, labels, scoring="neg_log_loss", n_repeats=10, random_state=0)
    np.testing.assert_allclose(ours, theirs.importances_mean, atol=0.03)
    plain = fw.Explainer(lambda rows: model.predict_proba(rows), X, labels).importance(20)
    np.testing.assert_allclose(ours, by_column(plain)[list(X)], atol=1e-12)


def test_a_blend_on_the_forms_equals_its_plain_predict(blend, customers):
    model, rows = blend[0], customers(150, seed=1)
    quick = fw.Explainer(model, rows).importance(2)
    plain = fw.Explainer(lambda some: model.predict_proba(some), rows, "churn").importance(2)
    assert quick.names == plain.names
    np.testing.assert_allclose([quick.values, quick.low], [plain.values, plain.low], atol=1e-5)


def test_a_conditional_shuffle_credits_only_what_a_column_alone_knows():
    X, _ = linear(3000)
    X[:, 2] = X[:, 0] + X[:, 2] / 10
    why = fw.Explainer(line, X, line(X) + np.random.default_rng(1).normal(size=3000))
    plain, conditional = by_column(why.importance(3)), by_column(why.importance(3, conditional=True))
    assert conditional["x0"] < plain["x0"] / 20
    assert conditional["x1"] == pytest.approx(plain["x1"], rel=0.1)


def test_weights_groups_and_missing_outcomes_count():
    X, y = linear(400)
    half = np.arange(400) < 200
    expected = fw.Explainer(line, X[half], y[half]).importance(2)
    for why in (fw.Explainer(line, X, y, weights=half), fw.Explainer(line, X, np.where(half, y, np.nan))):
        np.testing.assert_allclose(why.importance(2).values, expected.values)
    copies = np.repeat(X[:40], 10, axis=0), np.repeat(y[:40], 10)
    alone, tied = (fw.Explainer(line, *copies, groups=g).importance() for g in (None, np.arange(400) // 10))
    assert tied.high[0] - tied.low[0] > 2 * (alone.high[0] - alone.low[0])


def test_a_classifier_without_probabilities_is_scored_by_accuracy():
    X, y = linear(300)
    found = fw.Explainer(LinearSVC().fit(X, y > 0), X, y > 0).importance(3)
    assert (found.metric, found.names[0]) == ("accuracy", "x0")
    assert found.score == LinearSVC().fit(X, y > 0).score(X, y > 0)


@pytest.fixture(scope="module")
def memorable():
    X, y = linear(300, columns=4)
    return pd.DataFrame(X, columns=["a", "b", "noise", "static"]).assign(y=y)


def test_training_rows_meet_only_models_that_never_saw_them(memorable):
    model = fw.fit(memorable, "y", trials=1, learners="extra-trees", jobs=1)
    leaky = fw.Explainer(lambda rows: model.predict(rows), memorable, "y").importance()
    assert by_column(leaky, "low")["noise"] > 0.05
    for honest in (fw.Explainer(model, memorable).importance(), model.explanation.importance):
        assert by_column(honest)["noise"] < 0.04
        assert honest.score == pytest.approx(model.estimate.value, rel=0.05)


def test_a_refitted_model_keeps_what_its_fold_models_showed(memorable):
    model = fw.fit(memorable, "y", trials=1, learners="extra-trees", jobs=1, refit=True)
    assert model.explanation.importance.score == pytest.approx(model.estimate.value, rel=0.05)
    with pytest.raises(fw.FoldwiseError, match="would flatter"):
        fw.Explainer(model, memorable).importance()
    fresh = pd.DataFrame(linear(50, 1, 4)[0], columns=model.features).assign(y=linear(50, 1, 4)[1])
    assert fw.Explainer(model, pd.concat([memorable, fresh])).importance().rows == 50


@pytest.fixture
def in_place(monkeypatch):
    monkeypatch.setattr("foldwise.trials.processes._is_worker", True)
    monkeypatch.setattr("foldwise.trials.workers.threadpool_limits", lambda _: pytest.MonkeyPatch.context())


def least_squares(X, y):
    weights = np.linalg.lstsq(X, y)[0]
    return lambda rows: rows @ weights


def timid(X, y):
    """Like a learner that stops early: it fits everything if there is any signal, and otherwise nothing."""
    return least_squares(X, y * (abs(np.corrcoef(X[:, 0], y)[0, 1]) > 0.5))


@pytest.mark.parametrize(("refit", "signal"), [(least_squares, 0), (least_squares, 1), (timid, 1)])
def test_pimp_keeps_its_level_on_noise_and_finds_the_signal(in_place, refit, signal):
    p = []
    for seed in range(12):
        X, y = linear(120, seed, 12)
        y -= (1 - signal) * line(X)
        found = fw.Explainer(refit(X, y), X, y, seed=seed).pimp(19, refit=refit)
        p.append(by_column(found, "p")[[f"x{at}" for at in range(12)]])
    rejected = np.array(p) <= 0.05
    assert rejected[:, 2:].sum() <= stats.binom.ppf(0.95, 120, 0.05)
    assert not signal or rejected[:, :2].all()


def test_pimp_on_the_workers_says_when_permutations_are_too_few():
    X, y = linear(200)
    why = fw.Explainer(Lasso(0.05).fit(X, y), X, y)
    few, enough = why.pimp(20, jobs=1), why.pimp(59, jobs=1)
    assert "too few permutations" in few.note and not few.significant.any()
    assert "too few" not in enough.note and enough.significant.tolist() == [True, True, False]
    assert enough.p[0] == 1 / 60
    fitted = fw.Explainer(LinearRegression().fit(X, y), X, y).pimp(20, null="gamma", adjust="bh", jobs=1)
    assert fitted.significant.tolist() == [True, True, False]


def test_pimp_refits_a_blends_leading_member(memorable):
    model = fw.fit(memorable, "y", trials=1, learners="linear", jobs=1, explain=False)
    found = fw.Explainer(model, memorable).pimp(12, null="normal", jobs=1)
    assert set(found.table.query("significant").column) == {"a", "b"}


@pytest.mark.parametrize(
    ("family", "truth"),
    [("normal", stats.norm(1, 2)), ("gamma", stats.gamma(5, -3)), ("lognormal", stats.lognorm(0.4, -1))],
)
def test_a_fitted_null_recovers_its_own_familys_tail(family, truth):
    null = truth.rvs(size=(100_000, 1), random_state=0)
    for tail in (0.2, 0.002):
        assert p_values(truth.isf([tail]), null, family)[0] == pytest.approx(tail, rel=0.08)
