import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from foldwise import archive
from foldwise.metrics.calibration import METHODS, Calibration, choose_calibration, fit_calibration
from foldwise.metrics.inner import probabilities


def honest(rows, width=1, seed=0, centre=0.0):
    """Scores that are the true log-odds of the labels drawn from them."""
    random = np.random.default_rng(seed)
    scores = random.normal(centre, 1.5, (rows, width))
    return scores, (probabilities(scores).cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)


def choose(scores, y):
    fold = np.arange(len(y)) % 5
    splits = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(5)]
    return choose_calibration(scores, y, None, splits)


def test_platt_agrees_with_logistic_regression_on_plenty_of_rows():
    scores, y = honest(20_000)
    scores, weights = 2 * scores + 1, np.random.default_rng(1).uniform(0.5, 2, 20_000)
    peer = LogisticRegression(tol=1e-9).fit(scores, y, 1e9 * weights)  # so that the penalty is nothing
    fitted = fit_calibration("platt", scores, y, weights * 1e-6)
    assert fitted.apply(scores) == pytest.approx(peer.predict_proba(scores), abs=1e-3)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(
    ("method", "distort"),
    [
        ("none", lambda scores: scores),
        ("temperature", lambda scores: 3 * scores),
        ("platt", lambda scores: scores + np.arange(1, scores.shape[1] + 1)),
    ],
)
def test_the_simplest_method_that_undoes_the_distortion_is_chosen(method, distort, width):
    scores, y = honest(4000, width)
    chosen = choose(distort(scores).astype(np.float32), y)
    assert chosen.method == method
    assert np.abs(chosen.apply(distort(scores)) - probabilities(scores)).mean() < 0.015


def test_isotonic_undoes_a_bend_that_no_line_can():
    scores, y = honest(8000)
    bent = np.where(scores > 0, 4 * scores, scores / 3)
    chosen = choose(bent, y)
    assert chosen.method == "isotonic"
    assert np.abs(chosen.apply(bent) - probabilities(scores)).mean() < 0.03


def test_calibrated_scores_are_nearly_always_left_alone():
    assert sum(choose(*honest(200, seed=seed)).method != "none" for seed in range(60)) <= 6


def test_thinning_a_large_table_keeps_the_rate_of_a_rare_class():
    scores, y = honest(150_000, centre=-6)
    assert choose(scores + 1, y).apply(scores + 1)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_separable_rows_do_not_breed_certainty(method):
    scores = np.array([[-1.0], [1.0]] * 5)
    assert fit_calibration(method, scores, np.arange(10) % 2, None).apply(scores).max() < 0.95


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.sampled_from(list(METHODS)),
    st.sampled_from([1, 3]),
    st.lists(st.tuples(st.floats(-200, 200, width=32), st.integers(0, 1)), min_size=1, max_size=30),
)
def test_any_fit_is_monotone_and_never_certain(method, width, pairs):
    first, y = np.array(pairs).T
    along = np.eye(width)[-1]
    fitted = fit_calibration(method, first[:, None] * along, y.astype(int), None)
    chances = fitted.apply(np.linspace(-300, 300, 601)[:, None] * along)
    assert ((chances > 0) & (chances < 1)).all()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (np.diff(chances[:, -1]) >= -1e-12).all()


def test_no_splits_means_no_calibration():
    assert choose_calibration(*honest(20), None, []).method == Calibration().method == "none"


def test_a_calibration_survives_saving(tmp_path):
    scores, y = honest(500)
    fitted = fit_calibration("isotonic", scores, y, None)
    with (tmp_path / "saved").open("wb") as file:
        archive.dump(fitted, file)
    assert np.array_equal(archive.load(tmp_path / "saved").apply(scores), fitted.apply(scores))


def test_a_blend_is_stretched_about_its_mean_unless_the_rows_show_otherwise():
    rng = np.random.default_rng(0)
    scores, splits = rng.normal(size=(2000, 1)) - 1, [(slice(1000), slice(1000, None))]
    draws = rng.logistic(size=2000)
    found = choose_calibration(scores, (scores[:, 0] + draws > 0) * 1, None, splits, blend=True)
    np.testing.assert_allclose(found.rescale(scores), scores + 0.05 * (scores - scores.mean()))
    assert (
        choose_calibration(scores, (scores[:, 0] / 3 + draws > 0) * 1, None, splits, blend=True).slope < 0.5
    )
