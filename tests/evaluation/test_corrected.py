import numpy as np
import pytest

import foldwise as fw
from foldwise.combine.combination import Combiner
from foldwise.evaluation.bootstrap_632 import mix_632_plus
from foldwise.evaluation.corrected import cross_fit
from foldwise.metrics.registry import MEASURES
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem

RMSE = MEASURES["rmse"]


def guessers(seed, **roles):
    """200 candidates that guess at random, so that picking among them can only fit the noise."""
    rng = np.random.default_rng(seed)
    task = fw.Task({"x": np.arange(60.0), "y": rng.normal(size=60)}, "y", **roles)
    rows = structure_of(task)
    problem = Problem.of(task, rows, draw_folds(task, rows, None, seed), RMSE.inner, seed)
    return Combiner(problem, rng.normal(size=(200, len(problem.folds.scored), 1)), RMSE)


def test_picking_the_best_of_many_does_not_flatter():
    naive, corrected, everything = [], [], np.arange(60)
    for combiner in map(guessers, range(15)):
        chosen = combiner.choose(everything)
        naive.append(RMSE.score(combiner.apply(chosen, everything)))
        corrected.append(RMSE.score(cross_fit(combiner, chosen).predictions))
    # A mean of about five unit guesses at unit noise has a true RMSE of sqrt(1 + 1/5) or more.
    assert np.mean(naive) < 0.9
    assert np.mean(corrected) == pytest.approx(np.sqrt(1.2), abs=0.07)


def test_in_time_order_later_targets_change_no_earlier_prediction():
    combiner, everything = guessers(0, time="x"), np.arange(36)
    before = cross_fit(combiner, combiner.choose(everything))
    combiner.problem.scored_y[18:] *= -1
    after = cross_fit(combiner, combiner.choose(everything))
    early = before.rows < 24 + 18
    assert early.any()
    np.testing.assert_array_equal(before.predictions.values[early], after.predictions.values[early])
    assert (before.predictions.values != after.predictions.values).any()


def test_632_plus_by_hand():
    assert mix_632_plus(0.5, 0.0, 0.5) == pytest.approx(0.5)  # pure memorising gets no credit
    assert mix_632_plus(0.2, 0.2, 0.5) == pytest.approx(0.2)
    assert mix_632_plus(0.3, 0.1, 0.5) == pytest.approx(0.1 + 0.2 * 0.632 / (1 - 0.368 / 2))
