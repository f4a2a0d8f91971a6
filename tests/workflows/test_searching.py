import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import catalogue
from foldwise.metrics.inner import InnerLoss
from foldwise.search.driver import Paused
from foldwise.search.named import train_to
from foldwise.search.pipelines import Pipelines
from foldwise.search.registry import strategy_names
from foldwise.search.strategy import Proposal
from foldwise.spaces.cube import Cube
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.ledger import Ledger
from foldwise.trials.problem import Problem
from foldwise.trials.train import Training, retrain, train

QUICK = {"cv": 2, "jobs": 1, "explain": False}
PAIR = QUICK | {"learners": "lightgbm,tree"}


def problem_of(table):
    task = fw.Task(table, "y")
    rows = structure_of(task)
    return Problem.of(task, rows, draw_folds(task, rows, 2, 0), InnerLoss("squared"), 0)


def wide(rows=150):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 14))).add_prefix("x")
    return table.assign(y=3 * table.x0 + table.pop("x13"))


@pytest.mark.parametrize("search", strategy_names())
def test_every_strategy_fits(search, numbers):
    model = fw.fit(numbers(120), "y", search=search, trials=5, **PAIR)
    table, board = model.search.table, model.leaderboard
    assert model.estimate.high < model.baseline.value and (table.status == "done").all()
    assert 4 < table.cost.sum() <= 5 + 1e-9 and len(table) >= 5
    assert {*board.candidate} == {"baseline", *table.candidate[table.fidelity == 1]}
    assert math.sqrt(model.search.value) == pytest.approx(board.score.min())


@pytest.mark.parametrize(("search", "trials"), [("bohb", 9), ("bayes-gp", 12)])
def test_a_killed_run_resumes_to_the_model_that_more_workers_give(search, trials, numbers, tmp_path):
    options = PAIR | {"search": search, "trials": trials}
    whole = fw.fit(numbers(120), "y", **options | {"jobs": 2}, out=tmp_path)
    for path in tmp_path.glob("ledger/*.zip"):
        if (number := int(path.name[:4])) == 10 or number > 11:
            path.unlink()
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("ledger/*.zip")}
    resumed = fw.fit(numbers(120), "y", **options, out=tmp_path)
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert resumed.search.table.drop(columns=["seconds", "clock"]).equals(
        whole.search.table.drop(columns=["seconds", "clock"])
    )
    np.testing.assert_array_equal(resumed.predict(numbers(50, 1)), whole.predict(numbers(50, 1)))
    with pytest.raises(fw.FoldwiseError, match="differs in search"):
        fw.fit(numbers(120), "y", **options | {"search": "tpe"}, out=tmp_path)


def test_a_promoted_candidate_is_not_started_again_and_ends_as_if_never_paused(numbers):
    problem, starts, lightgbm = problem_of(numbers()), [], catalogue()["lightgbm"]
    counted = replace(lightgbm, train=lambda *given: starts.append(1) or lightgbm.train(*given))
    paused, proposal, reached = Paused(problem), None, []
    for number, fidelity in enumerate((1 / 9, 1 / 3, 1), start=1):
        proposal = Proposal(number, {}, fidelity, proposal)
        reached.append(train_to(paused, proposal, Candidate("c", counted), False, math.inf, math.inf)[0])
    assert len(starts) == len(problem.folds) and [len(each.curve) for each in reached[:2]] == [3, 9]
    assert reached[0].scores is None and reached[0].loss > reached[1].loss
    np.testing.assert_array_equal(reached[2].scores, train(problem, Candidate("c", lightgbm))[0].scores)
    given_up, _ = train_to(
        paused, Proposal(4, {}, bar=-99), Candidate("c", lightgbm), False, math.inf, math.inf
    )
    assert given_up.status == "hopeless" and len(given_up.curve) < len(reached[2].curve)


def test_fewer_rows_are_learnt_from_but_all_are_scored(numbers):
    problem, seen, tree = problem_of(numbers(1800)), [], catalogue()["tree"]
    spy = replace(tree, train=lambda lesson, settings: seen.append(lesson) or tree.train(lesson, settings))
    for share in (1 / 9, 1 / 3):
        train_to(Paused(problem), Proposal(1, {}, share), Candidate("c", spy), True, math.inf, math.inf)
    assert [(len(each.y), len(each.X_check)) for each in seen] == [(100, 900)] * 2 + [(300, 900)] * 2
    assert {*seen[0].rows} < {*seen[2].rows} < {*problem.folds.folds[0].train}


def test_the_space_covers_selection_and_leaves_fixed_settings_alone():
    problem, learners = (
        problem_of(wide()),
        [fw.learner("svm"), fw.learner("svm", kernel="rbf"), fw.learner("linear")],
    )
    pipelines = Pipelines(problem, learners)
    cube = Cube(pipelines.space)
    assert [name for name in cube.names if "rbf" in name] == ["svm(kernel=rbf).width"]
    for settings in map(cube.settings, cube.draw(np.random.default_rng(0), 40)):
        candidate = pipelines.candidate("c", settings, 0.1)
        assert pipelines.settings(settings["learner"], candidate.settings_for(problem.outline)) == settings
    narrow = pipelines.candidate("c", {"learner": "linear", "select": "mutual-information", "keep": 4}, 0.1)
    columns = {*train(problem, narrow)[1][0].preparation.features["column"]}
    assert len(columns) == 4 and 0 in columns


def test_the_report_shows_which_settings_mattered(numbers, tmp_path):
    model = fw.fit(numbers(120), "y", search="random", trials=20, learners="linear,tree", **QUICK)
    model.report(tmp_path / "report.html")
    assert "Settings that mattered" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_strategy_goes_with_select():
    model = fw.fit(wide(), "y", search="tpe", select="pearson", trials=11, learners="linear", **QUICK)
    assert model.features == ["x0"] and model.search.table.keep.between(1, 13).all()


@pytest.mark.parametrize("name", ["lightgbm", "mlp", "extra-trees", "bagging"])
def test_what_the_clock_cut_short_is_trained_again_exactly(name, numbers):
    problem, candidate = problem_of(numbers()), Candidate(name, catalogue()[name])
    hurried = Training(problem, candidate, seconds=1e-6)
    hurried.advance(deadline=0)
    trial = hurried.finish()[0]
    np.testing.assert_array_equal(retrain(problem, candidate, trial)[0].scores, trial.scores)
    assert (train(problem, candidate)[0].scores != trial.scores).any()


def test_replay_rebuilds_a_timed_run_with_its_options(customers, tmp_path):
    fw.fit(customers(), "churn", trials=1, **QUICK)  # so that the budget is not spent on starting a worker
    options = {"search": "hyperband", "metric": "auc", "seed": 3, "learners": "lightgbm,mlp"}
    timed = fw.fit(customers(), "churn", budget=2, out=tmp_path / "run", **options, **QUICK)
    again = fw.fit(customers(), "churn", replay=tmp_path / "run", jobs=2, explain=False)
    np.testing.assert_array_equal(
        again.predict_proba(customers(99, 1)), timed.predict_proba(customers(99, 1))
    )
    assert again.estimate == timed.estimate and again.metric == "auc"
    with pytest.raises(fw.FoldwiseError, match="differs in data"):
        fw.fit(customers(seed=1), "churn", replay=tmp_path / "run", jobs=1)


def test_a_replay_that_comes_out_differently_says_so(numbers, tmp_path):
    fw.fit(numbers(), "y", trials=1, out=tmp_path, **PAIR)
    ledger = Ledger(tmp_path / "ledger")
    ledger.append(replace(ledger.trials[1], pace={"rate": 0.2}), None)
    with pytest.raises(fw.FoldwiseError, match="came out differently"):
        fw.fit(numbers(), "y", replay=tmp_path, jobs=1)


@pytest.mark.parametrize("search", ["auto", "tpe"])
def test_a_warm_start_begins_with_last_months_best(search, numbers, tmp_path):
    last = fw.fit(numbers(), "y", search="random", trials=4, learners="tree", out=tmp_path, **QUICK)
    new = fw.fit(numbers(seed=1), "y", warm_start=tmp_path, search=search, trials=1, **QUICK)
    assert new.leaderboard.candidate[0] == "warm-1-tree" and new.leaderboard.weight[0] == 1
    assert new.leaderboard.settings[0] == last.leaderboard.settings[last.leaderboard.weight.argmax()]
    with pytest.raises(fw.FoldwiseError, match="Add one of tree"):
        fw.fit(numbers(), "y", warm_start=tmp_path, learners="linear", **QUICK)


def test_a_tuned_learner_in_a_benchmark_never_sees_its_outer_fold():
    """Half the targets are held out. Changing those must leave their own predictions alone."""
    table = wide(160)[["x0", "x1", "y"]].assign(part=np.arange(160) % 2)
    learners, predicted = "tuned=tree(split=gini, search=halving:rows, trials=4),tree", []
    for y in (table.y, table.y.where(table.part == 1, -table.y)):
        found = fw.benchmark(table.assign(y=y), learners, target="y", folds="part", jobs=1)
        rows = found.predictions.query("learner == 'tuned'")
        assert not found.failures
        predicted.append(rows.set_index("row").sort_index().prediction)
    same = predicted[0].to_numpy() == predicted[1].to_numpy()
    assert same[table.part == 0].all() and not same[table.part == 1].any()


def test_the_command_line_and_the_estimators_take_a_search(command, numbers, tmp_path):
    numbers(100).to_csv(tmp_path / "t.csv", index=False)
    line = "fit t.csv --target y --search grid --trials 3 --learners tree --jobs 1 --json"
    assert json.loads(command(*line.split()).stdout)["search"]["search"] == "grid"
    fitted = fw.AutoRegressor(search="random", trials=2, learners="tree", jobs=1)
    assert fitted.fit(numbers()[["a"]], numbers().y).model_.search.search == "random"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"search": "hyperbnd"}, "Did you mean 'hyperband'"),
        ({"search": "tpe:rows"}, "as in hyperband:rows"),
        ({"replay": "nowhere"}, "no ledger to replay"),
        ({"warm_start": "nowhere"}, "not a run folder"),
    ],
)
def test_mistakes_get_one_sentence(numbers, options, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.fit(numbers(), "y", **options)
