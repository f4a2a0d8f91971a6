import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.data.schema import Schema
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import catalogue
from foldwise.metrics.inner import InnerLoss
from foldwise.prepare.sample import Sample
from foldwise.search.portfolio import USUAL
from foldwise.selection.screening import screened
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.portion import Portion, drawn
from foldwise.trials.problem import Problem
from foldwise.trials.row_file import row_file
from foldwise.trials.train import refit, retrain, train


def problem_of(table, target, cv="holdout"):
    task = fw.Task(table, target)
    rows, loss = structure_of(task), InnerLoss("log" if task.target.classes else "squared")
    return replace(Problem.of(task, rows, draw_folds(task, rows, cv, 0), loss, 0), memory=np.inf)


def test_the_features_expected_are_near_those_made(customers):
    rng = np.random.default_rng(0)
    table = customers(3000).assign(
        shop=rng.choice([f"s{k}" for k in range(90)], 3000), code=rng.integers(50, size=3000)
    )
    problem = problem_of(table, "churn")
    sample = Sample(problem.schema, problem.X, problem.y, problem.weights, 2, problem.structure, 0)
    for _, name, changes, _ in USUAL:
        learner = catalogue()[name]
        encoding = learner.encoding(learner.defaults | changes)
        made = encoding.fit(sample).X.shape[1]
        assert made <= encoding.expected_features(problem.schema, 2, problem.look) <= 2.5 * made


def test_a_candidate_stays_within_the_memory_that_it_is_allowed():
    X = np.random.default_rng(0).normal(size=(200_000, 20))
    problem = problem_of(pd.DataFrame(X).assign(y=X[:, 0] + X[:, 1] ** 2), "y", "holdout:0.02")
    candidate, peaks = Candidate("line", catalogue()["linear"].fixing(penalty=1.0)), []
    for memory in 45e6, np.inf:
        tracemalloc.start()
        trial, _ = train(replace(problem, memory=memory), candidate)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert trial.status == "done" and peaks[0] < 45e6 < peaks[1] < Portion.of(problem, candidate).memory


def test_the_rows_are_recorded_so_that_a_replay_and_a_refit_take_as_many(numbers):
    problem, seen = problem_of(numbers(2000), "y"), []
    line = catalogue()["linear"]

    def spy(lesson, settings):
        seen.append(lesson.rows)
        return line.train(lesson, settings)

    candidate = Candidate("spy", replace(line, train=spy))
    trial, _ = train(replace(problem, memory=0), candidate)
    again, _ = retrain(problem, candidate, trial)
    refit(problem, candidate, trial)
    assert trial.status == "on 200 rows" and all(150 < len(rows) < 250 for rows in seen)
    assert not np.isin(seen[0], problem.folds.scored).any()
    np.testing.assert_array_equal(trial.scores, again.scores)


def test_the_clock_thins_only_a_long_table(numbers):
    candidate = Candidate("boost", catalogue()["lightgbm"])
    short, long = (problem_of(numbers(rows), "y") for rows in (5000, 500_000))
    assert Portion.of(short, candidate, seconds=1e-3).rows == 4000
    assert [Portion.of(long, candidate, seconds).rows for seconds in (1e-3, 1e3)] == [100_000, 400_000]
    # A learning curve or a benchmark states its rows, so it sets no memory and is never thinned.
    assert Portion.of(replace(long, memory=None), candidate, seconds=1e-3).rows == 400_000


def test_a_rare_class_is_kept_whole_and_keeps_its_odds():
    y = np.arange(100_000) % 1000 == 0
    problem = problem_of({"x": np.random.default_rng(0).random(100_000), "y": y}, "y")
    rows, weights = drawn(problem, np.arange(100_000), 5000, seed=0)
    assert y[rows].sum() == 100 and len(rows) == pytest.approx(5000, rel=0.05)
    assert np.average(y[rows], weights=weights) == pytest.approx(0.001, rel=0.05)


def test_a_problem_travels_as_a_file_and_one_made_from_it_does_not(numbers, tmp_path):
    problem, rows = problem_of(numbers(10_000), "y"), np.random.default_rng(0).integers(10_000, size=9000)
    whole = len(pickle.dumps(problem))
    with row_file(problem.X, tmp_path) as file:
        problem.travel_as(file)
        sent = pickle.dumps(problem)
        assert len(sent) < whole - 0.99 * problem.X.nbytes
        np.testing.assert_array_equal(pickle.loads(sent).X[rows], problem.X[rows])
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(replace(problem, X=-problem.X))).X, -problem.X
        )
    assert not list(tmp_path.iterdir())


def test_a_hurried_candidate_screens_a_wide_table_inside_each_fold():
    """Screening on all rows would make pure noise look learnable."""
    rng = np.random.default_rng(0)
    problem = problem_of(pd.DataFrame(rng.normal(size=(200, 1500))).assign(y=rng.normal(size=200)), "y", 4)
    candidate = Candidate("line", catalogue()["linear"].fixing(penalty=1.0))
    trial, models = train(problem, candidate, deadline=1.0)
    assert trial.status == "cut short, on 150 columns" and models[0].form.inputs == 150
    assert np.corrcoef(trial.scores[:, 0], problem.scored_y)[0, 1] < 0.2
    np.testing.assert_array_equal(retrain(problem, candidate, trial)[0].scores, trial.scores)
    leaked = replace(problem, schema=Schema(problem.schema.columns[:150]))
    sample = Sample(problem.schema, problem.X, problem.y, problem.weights, 0, problem.structure, 0)
    leaked = replace(leaked, X=np.ascontiguousarray(problem.X[:, screened(sample)[:150]]))
    assert np.corrcoef(train(leaked, candidate)[0].scores[:, 0], problem.scored_y)[0, 1] > 0.4
    assert train(problem, candidate)[0].status == "done"
