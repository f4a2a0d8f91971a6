import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import huber
from sklearn import metrics as peer

from foldwise.errors import FoldwiseError
from foldwise.metrics.costs import Costs
from foldwise.metrics.custom import custom_measure
from foldwise.metrics.estimate import advantage, estimate
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES, find_measure
from foldwise.stats.units import Units


def sample(classes, weighted=False, rows=200, seed=0, positive=None):
    """Noisy predictions with many ties, and some weights of zero."""
    random = np.random.default_rng(seed)
    weights = random.integers(0, 4, rows) * 0.7 if weighted else None
    if not classes:
        y = random.normal(size=rows) * 3
        return Predictions(y, y + random.standard_t(3, rows), weights=weights)
    y = random.integers(classes, size=rows)
    values = random.integers(1, 7, (rows, classes)) + 2.0 * np.eye(classes)[y]
    return Predictions(y, values / values.sum(axis=1, keepdims=True), None, weights, positive)


def measure_for(name, classes):
    task = "classification" if classes else "regression"
    return find_measure(name, task, classes, Costs(1, 5) if name == "cost" else None)


AVERAGED = {
    "precision": peer.precision_score,
    "recall": peer.recall_score,
    "f1": peer.f1_score,
    "f2": partial(peer.fbeta_score, beta=2),
    "f0.5": partial(peer.fbeta_score, beta=0.5),
}
OF_DECISIONS = {
    "accuracy": peer.accuracy_score,
    "balanced_accuracy": peer.balanced_accuracy_score,
    "mcc": peer.matthews_corrcoef,
}
OF_PROBABILITIES = {
    "log_loss": peer.log_loss,
    "brier": peer.brier_score_loss,
    "auc": partial(peer.roc_auc_score, multi_class="ovr"),
    "average_precision": peer.average_precision_score,
}
OF_VALUES = {
    "rmse": peer.root_mean_squared_error,
    "mae": peer.mean_absolute_error,
    "r2": peer.r2_score,
    "pinball": peer.mean_pinball_loss,
    "pinball:0.9": partial(peer.mean_pinball_loss, alpha=0.9),
    "huber:1.5": lambda y, guess, sample_weight: np.average(huber(1.5, y - guess), weights=sample_weight),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classes", "positive"), [(2, 1), (2, 0), (4, None)])
def test_classification_agrees_with_scikit_learn(classes, positive, weighted):
    ours = sample(classes, weighted, positive=positive)
    y, called, chances = ours.y, ours.decided, ours.values
    if classes == 2:
        y, called, chances = y == positive, called == positive, chances[:, positive]
    average = "binary" if classes == 2 else "macro"
    cases = [(name, partial(score, average=average), called) for name, score in AVERAGED.items()]
    cases += [(name, score, called) for name, score in OF_DECISIONS.items()]
    cases += [(name, score, chances) for name, score in OF_PROBABILITIES.items()]
    for name, score, guess in cases:
        expected = score(y, guess, sample_weight=ours.weights)
        assert measure_for(name, classes).score(ours) == pytest.approx(expected, abs=1e-12), name


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", OF_VALUES)
def test_regression_agrees_with_scikit_learn(name, weighted):
    ours = sample(0, weighted)
    expected = OF_VALUES[name](ours.y, ours.values, sample_weight=ours.weights)
    assert measure_for(name, 0).score(ours) == pytest.approx(expected, abs=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=8))
def test_absent_classes_are_treated_as_scikit_learn_treats_them(pairs):
    y, called = np.array(pairs).T
    ours = Predictions(y, np.eye(4)[called])
    macro = {name: partial(score, average="macro") for name, score in AVERAGED.items()}
    for name, score in (OF_DECISIONS | macro).items():
        assert measure_for(name, 4).score(ours) == pytest.approx(score(y, called), abs=1e-12), name


def test_cost_is_the_mean_cost_of_a_row():
    # One false positive at 1 and two false negatives at 5, over five rows.
    ours = Predictions([0, 0, 1, 1, 1], np.eye(2)[[1, 0, 0, 0, 1]])
    measure = find_measure(None, "classification", 2, Costs.parse("FN = 5, fp=1"))
    assert (measure.name, measure.score(ours), measure.loss(ours)) == ("cost", 2.2, 2.2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MEASURES)
@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(1, 12), st.integers(2, 3), st.booleans(), st.integers(1, 12), st.integers(0, 99))
def test_every_measure_gives_ordered_intervals_on_tiny_samples(name, rows, classes, weighted, groups, seed):
    classes = 0 if MEASURES[name].task == "regression" else 2 if name == "cost" else classes
    measure, ours = measure_for(name, classes), sample(classes, weighted, rows, seed)
    theirs = Predictions(ours.y, ours.values[::-1], weights=ours.weights)
    units = Units.of(rows, groups=np.arange(rows) % groups)
    found, gain = estimate(measure, ours, units), advantage(measure, ours, theirs, units)
    if not np.isnan(found.value):
        assert measure.bounds[0] <= found.low <= found.value <= found.high <= measure.bounds[1]
        assert gain.low <= gain.value <= gain.high


@pytest.mark.parametrize("name", MEASURES)
def test_every_measure_prefers_the_truth_and_counts_a_weight_as_copies(name):
    classes = 0 if MEASURES[name].task == "regression" else 2
    measure, ours = measure_for(name, classes), sample(classes)
    assert measure.loss(Predictions(ours.y, np.eye(2)[ours.y] if classes else ours.y)) < measure.loss(ours)
    copies = np.arange(len(ours)) % 3
    weighted = Predictions(ours.y, ours.values, weights=copies)
    assert measure.score(weighted) == pytest.approx(
        measure.score(ours.take(np.repeat(np.arange(200), copies)))
    )


@pytest.mark.parametrize(
    ("metric", "task", "classes", "costs", "says"),
    [
        ("acuracy", "classification", 2, None, "Did you mean 'accuracy'"),
        ("rmse", "classification", 2, None, "measure for regression"),
        ("auc", "regression", 0, None, "Choose from rmse"),
        ("cost", "classification", 2, None, "--costs fp=1,fn=5"),
        (None, "classification", 3, Costs(1, 2), "two classes"),
        ("pinball:90", "regression", 0, None, "between 0 and 1"),
        ("huber:wide", "regression", 0, None, "delta above zero"),
        ("f0", "classification", 2, None, "beta above zero"),
        (peer.r2_score, "regression", 0, None, "which way is better"),
    ],
)
def test_a_wrong_metric_is_explained(metric, task, classes, costs, says):
    with pytest.raises(FoldwiseError, match=says):
        find_measure(metric, task, classes, costs)


@pytest.mark.parametrize("given", ["fp=1", "1,5", "fp=1,fn=x", "fp=1,fn=0", "fp=1,fn=2,fn=3", {"fp": 1}, 5])
def test_unreadable_costs_are_explained(given):
    with pytest.raises(FoldwiseError, match="fp=1,fn=5"):
        Costs.parse(given)


@pytest.mark.parametrize(
    ("name", "classes"), [("F2.0", 2), ("ROC-AUC", 2), ("huber:1.50", 0), ("pinball:.9", 0)]
)
def test_a_measures_name_finds_it_again(name, classes):
    measure, ours = measure_for(name, classes), sample(classes)
    assert measure_for(measure.name, classes).score(ours) == measure.score(ours)


def test_a_users_function_sees_the_positive_class_as_one():
    ours = sample(2, weighted=True, positive=0)
    for name, function, needs in [
        ("f1", peer.f1_score, "values"),
        ("auc", peer.roc_auc_score, "probabilities"),
    ]:
        measure = measure_for(custom_measure(function, higher_is_better=True, needs=needs), 2)
        assert measure.custom
        assert measure.loss(ours) == pytest.approx(-MEASURES[name].score(ours))


def test_weights_are_never_dropped_in_silence():
    measure = custom_measure(lambda y, guess: abs(y - guess).mean(), higher_is_better=False)
    with pytest.raises(FoldwiseError, match="sample_weight"):
        measure.score(sample(0, weighted=True))


def test_measures_and_decisions_import_only_numpy():
    code = (
        "import sys, foldwise.combine.threshold, foldwise.metrics.calibration;"
        "assert not {'scipy', 'pandas', 'sklearn', 'altair', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
