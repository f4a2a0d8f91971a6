import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error

import foldwise as fw
from foldwise.evaluation import contenders
from foldwise.evaluation.contenders import near_best
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import find_measure
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem

OWN = fw.custom_measure(mean_absolute_error, higher_is_better=False)


def setting(rows, metric, cv=5):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=rows)
    y = signal + rng.logistic(size=rows)
    task = fw.Task({"x": signal, "y": y > 0 if metric in ("auc", "log_loss", "accuracy") else y}, "y")
    measure, structure = find_measure(metric, task.target.task, len(task.target.classes)), structure_of(task)
    problem = Problem.of(task, structure, draw_folds(task, structure, cv, 0), measure.inner, 0)

    def candidate(noise):
        guess = (signal + noise * rng.normal(size=rows))[problem.folds.scored]
        chance = 1 / (1 + np.exp(-guess))
        return Predictions(problem.scored_y, np.c_[1 - chance, chance] if problem.classes else guess)

    def marks(field):
        losses = [measure.loss(each) for each in field]
        test = near_best(problem, measure, field[np.argmin(losses)], len(field) - 1)
        return [test(each, loss - min(losses)) for each, loss in zip(field, losses, strict=True)]

    return candidate, marks


@pytest.mark.parametrize(
    ("metric", "cv"),
    [("auc", 5), ("log_loss", 5), ("accuracy", 5), ("rmse", 5), ("r2", 5), (OWN, 10), (OWN, "holdout:0.9")],
)
def test_equals_are_kept_and_a_poor_candidate_is_not(metric, cv):
    candidate, marks = setting(2000, metric, cv)
    assert marks([*(candidate(0.3) for _ in range(4)), candidate(3)]) == [True] * 4 + [False]


def test_the_best_by_luck_seldom_rules_out_an_equal():
    candidate, marks = setting(300, "rmse")
    assert np.mean([not marks([candidate(0.5) for _ in range(10)])[0] for _ in range(200)]) <= 0.05


def test_a_sample_of_a_long_table_marks_as_the_whole_does(monkeypatch):
    candidate, marks = setting(30_000, "auc")
    field = [candidate(noise) for noise in (0.3, 0.3, 0.31, 0.45, 0.6)]
    whole = marks(field)
    monkeypatch.setattr(contenders, "_MOST_SORTED", 10_000)
    assert marks(field) == whole == [True, True, True, False, False]


def test_the_leaderboard_carries_the_marks(numbers, tmp_path, command):
    numbers().to_csv(tmp_path / "t.csv", index=False)
    shown = command("fit", "t.csv", "--target", "y", "--trials", 2, "--jobs", 1, "--out", "run").stdout
    model = fw.load(tmp_path / "run")
    board = model.leaderboard.set_index("candidate").near_best
    assert board.iloc[0] and not board["baseline"]
    assert [row["near_best"] for row in model.to_dict()["leaderboard"]] == board.tolist()
    starred = [line.split()[0] for line in shown.splitlines() if " * " in line]
    assert starred == board.index[board].tolist() and "cannot be told apart" in shown
