import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import foldwise as fw
from foldwise.learners.learner import HURRIED
from foldwise.learners.registry import find_learners
from foldwise.metrics.inner import InnerLoss
from foldwise.search.auto import Auto
from foldwise.search.experience import Experience, experience
from foldwise.search.meta_features import NAMES, meta_features
from foldwise.search.portfolio import USUAL, portfolio
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial


def problem_of(signal, rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    task = fw.Task(X.assign(y=signal(X) + rng.normal(size=rows) / 10), "y")
    structure = structure_of(task)
    return Problem.of(task, structure, draw_folds(task, structure, None, 0), InnerLoss("squared"), 0)


def trial_of(problem, candidate, number, **changes):
    noise = np.random.default_rng(number).normal(size=len(problem.y)) * (1 + number % 3)
    settings, scores = candidate.settings_for(problem.outline), (problem.scored_y + noise)[:, None]
    return replace(
        Trial(candidate.name, candidate.learner.name, settings, 2.0, scores, number=number), **changes
    )


def auto(problem, learners=None):
    return Auto(problem, find_learners(learners), lambda trials: np.eye(len(trials))[0])


def past(errors, features, seconds):
    """Experience of squared errors, from residuals of shape (tables, candidates, rows)."""
    blends = (((errors[:, :, None] + errors[:, None]) / 2) ** 2).mean(axis=-1)
    blends /= blends.min(axis=(1, 2), keepdims=True)
    names, count = list("abcd")[: errors.shape[1]], len(errors)
    alone = np.einsum("tcc->tc", blends)
    return Experience(
        names, "t" * count, np.array(features), blends, alone, np.array(seconds), np.ones(count)
    )


def test_the_shipped_experience_is_of_the_usual_candidates():
    assert list(experience().candidates) == [entry[0] for entry in USUAL]
    assert experience().features.shape[1] == len(NAMES)


def test_a_different_partner_beats_a_better_twin_unless_it_is_far_slower():
    first, twin, other = noise = np.random.default_rng(0).normal(size=(3, 4000))
    errors = np.array([[first, 0.93 * first + 0.1 * twin, 1.1 * other]] * 2)
    assert (errors[0, 1] ** 2).mean() < (noise[0] ** 2).mean() < (errors[0, 2] ** 2).mean()
    for seconds, expected in ([1, 1, 1], "c"), ([1, 1, 1e5], "b"):
        advice = past(errors, [[0.0], [1.0]], [seconds] * 2).advise(np.zeros(1), ["a"], {}, ["b", "c"])
        assert advice == expected


def test_advice_follows_tables_with_like_features_or_like_losses():
    noise = np.random.default_rng(0).normal(size=(2, 4, 4000))
    errors = noise * np.array([[1, 2, 0.5, 3], [2, 1, 3, 0.5]])[:, :, None]
    known = past(errors, [[0.0], [1.0]], np.ones((2, 4)))
    assert [known.advise(np.array([x]), ["a", "b"], {}, ["c", "d"]) for x in (0, 1)] == ["c", "d"]
    for losses, expected in ({"a": 7, "b": 28}, "c"), ({"a": 28, "b": 7}, "d"):
        assert known.advise(np.array([0.5]), ["a", "b"], losses, ["c", "d"]) == expected


def test_meta_features_tell_a_line_from_a_bend():
    line, bend = (problem_of(signal) for signal in (lambda X: X.a + X.b, lambda X: X.a * X.b))
    found, bent = (dict(zip(NAMES, meta_features(each), strict=True)) for each in (line, bend))
    train = line.folds.folds[0].train
    X, y = (pd.DataFrame(each[train]).rank() for each in (line.X, line.y))
    X, y = ((each - each.mean()) / each.std(ddof=0) for each in (X, y[0]))
    held = cross_val_predict(Ridge(4, fit_intercept=False), X, y, cv=LeaveOneOut())
    assert found["linear"] == pytest.approx(1 - ((y - held) ** 2).mean())
    assert (found["rows"], found["columns"], found["discrete"]) == (math.log(120), math.log(3), 0)
    assert bent["linear"] < 0.1 and bent["local"] > 0.3 > found["local"]


def test_each_of_the_portfolio_comes_once_and_a_resumed_search_asks_the_same():
    problem, trials = problem_of(lambda X: X.a), [Trial("baseline", "baseline", {}, 0.0)]
    search = auto(problem)
    for number in range(1, len(search.portfolio) + 3):
        known = trials[: search.needs(number) + 1]
        candidate = search.ask(number, known)
        assert auto(problem).ask(number, known).name == candidate.name
        trials.append(trial_of(problem, candidate, number))
    names = [trial.name for trial in trials[1:-2]]
    assert sorted(names) == sorted(each.name for each in search.portfolio)
    assert names != [each.name for each in search.portfolio]


def test_learners_that_the_user_chose_each_get_a_turn_first():
    search = auto(problem_of(lambda X: X.a), "mlp,extra-trees,knn,lightgbm")
    assert len({search.ask(number, []).learner for number in range(1, 5)}) == 4


@pytest.mark.parametrize(
    ("left", "hurried", "again"), [(5, True, True), (5, False, False), (30, True, False)]
)
def test_a_hurried_member_trains_again_late_in_the_run(left, hurried, again):
    problem = problem_of(lambda X: X.a)
    search = auto(problem)
    known = [trial_of(problem, search.ask(1, []), 1, pace={HURRIED: hurried})]
    assert (search.ask(2, known, left).name == "lightgbm+") == again
    assert search.ask(3, known, left).name != "lightgbm+"


def test_only_a_skewed_amount_gets_the_log_link():
    signals = (lambda X: 1 + np.exp(X.a), lambda X: np.exp(X.a) - 3, lambda X: 10 + X.a)
    listed = [portfolio(problem_of(signal), find_learners(None)) for signal in signals]
    assert [any(each.changes.get("log_link") for each in some) for some in listed] == [True, False, False]
