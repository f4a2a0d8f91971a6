from dataclasses import replace

import numpy as np
import pytest

import foldwise as fw
from foldwise.forms.linear import Linear
from foldwise.learners.learner import Candidate, Checkpoint
from foldwise.learners.registry import catalogue
from foldwise.metrics.inner import InnerLoss, probabilities
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem
from foldwise.trials.train import train


def problem_of(table, target):
    task = fw.Task(table, target)
    rows, loss = structure_of(task), InnerLoss("log" if task.target.classes else "squared")
    return Problem.of(task, rows, draw_folds(task, rows, 3, 0), loss, 0)


@pytest.mark.parametrize("name", ["lightgbm", "linear", "mlp", "extra-trees", "knn", "svm", "adaboost"])
def test_a_folds_own_targets_do_not_reach_its_model(name, customers):
    """With a deadline already past, every fold stops at its first checkpoint, so no count is
    chosen either.
    """
    problem = problem_of(customers(), "churn")
    candidate, first = Candidate(name, catalogue()[name]), problem.folds.scored_by == 0
    flipped = problem.y.copy()
    flipped[problem.folds.folds[0].test] ^= 1
    before, after = (
        train(each, candidate, deadline=1.0)[0] for each in (problem, replace(problem, y=flipped))
    )
    assert before.cut_short
    np.testing.assert_array_equal(before.scores[first], after.scores[first])
    assert (before.scores[~first] != after.scores[~first]).any()


def test_all_folds_stop_at_the_count_with_the_least_pooled_loss(numbers):
    problem = problem_of(numbers(), "y")
    trial, models = train(problem, Candidate("boost", catalogue()["lightgbm"]))
    best = trial.curve[trial.curve[:, 1].argmin()]
    assert {len(model.form.roots) for model in models} == {best[0]} and best[0] < trial.curve[-1, 0]
    assert problem.held_out_loss(trial.scores) == pytest.approx(best[1])


def test_scores_kept_apart_do_not_profit_from_the_choice_of_checkpoint():
    """Each checkpoint is fresh noise, so the best of them is lucky on just the rows that picked it."""

    def guesses(lesson, settings):
        for step in range(1, 60):
            weights = np.random.default_rng([lesson.seed, step]).normal(size=(30, 1))
            yield Checkpoint.of(step, Linear(weights / np.linalg.norm(weights), np.zeros(1)), lesson)

    learner, losses = replace(catalogue()["linear"], train=guesses, patience=99), []
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(size=(31, 300))
        problem = problem_of({f"x{at}": column for at, column in enumerate(noise)}, "x0")
        trial, _ = train(problem, Candidate("guesses", learner))
        losses.append(
            [problem.held_out_loss(each) / trial.curve[:, 1].mean() for each in (trial.scores, trial.apart)]
        )
    picked, apart = np.mean(losses, axis=0)
    assert picked < 0.88 and apart == pytest.approx(1, abs=0.07)


def test_weighting_a_rare_class_leaves_its_probability_right():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    problem = problem_of({"x": x, "y": x - 3 + rng.logistic(size=4000) > 0}, "y")
    trial, _ = train(problem, Candidate("balanced", catalogue()["linear"], {"balance": 1.0}))
    assert probabilities(trial.scores)[:, 1].mean() == pytest.approx(problem.y.mean(), rel=0.1)
