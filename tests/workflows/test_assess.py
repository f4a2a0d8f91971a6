import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli import app
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.individual import ADJUSTED, ALONE, KNOWN, UNSEEN
from foldwise.workflows import nested

QUICK = {"trials": 1, "learners": "linear"}


@pytest.fixture(autouse=True, scope="module")
def in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foldwise.trials.processes._is_worker", True)
        yield


def in_process(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout


def visits(own=1.0, people=40, each=24, seed=0, first=0):
    """y = 2x plus unit noise. Each person adds an intercept and a slope, of standard deviation `own`."""
    effects = own * np.random.default_rng(99).normal(size=(1000, 2))
    rng, who = np.random.default_rng(seed), np.tile(np.arange(first, first + people), each)
    x = rng.normal(size=len(who))
    y = 2 * x + effects[who, 0] + effects[who, 1] * x + rng.normal(size=len(who))
    return pd.DataFrame({"who": [f"p{one}" for one in who], "x": x, "z": rng.normal(size=len(x)), "y": y})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("assess") / "run"
    return fw.assess(visits(), "y", group="who", out=out, **QUICK), out


def test_people_with_effects_of_their_own_favour_individual_models(saved):
    """Their true errors are about 1 with the effects and the root of 3 without."""
    found = saved[0].individual
    assert list(saved[0].answers) == ["individual"] and found.verdict == "individual"
    assert (found.people, found.rows) == (40, 240)
    assert all(0.95 < found.scores[kind].value < 1.25 for kind in (ALONE, ADJUSTED))
    assert all(found.scores[kind].low < 3**0.5 < found.scores[kind].high for kind in (KNOWN, UNSEEN))


def test_people_without_them_favour_the_population(tmp_path):
    found = fw.assess(visits(own=0), "y", group="who", out=tmp_path / "run", **QUICK)
    assert found.individual.verdict == "population"
    assert "individual_no_better" in [finding.code for finding in found.model.findings]


def test_people_with_many_rows_get_curves_of_their_own():
    table = visits(own=0, people=6, each=200)
    table["y"] += 3 * table["x"].abs() * np.where(table["who"].isin(["p0", "p2", "p4"]), 1, -1)
    assert fw.assess(table, "y", group="who", ask="individual", **QUICK).individual.estimate.value < 1.3


def test_later_outcomes_change_no_prediction_for_them(monkeypatch):
    table = visits(people=12)
    changed = table.assign(y=table["y"] + 5.0 * (table.index >= 0.75 * len(table)))

    # The choice between the kinds does use other people's later rows, so only one kind is offered.
    monkeypatch.setattr("foldwise.evaluation.assessment.individual.ALONE", ADJUSTED)

    def moved():
        a, b = (
            fw.assess(t, "y", group="who", ask="individual", **QUICK).individual for t in (table, changed)
        )
        return np.abs(a.held.values - b.held.values).max()

    assert moved() == 0
    later = np.arange(len(table) * 3 // 4, len(table))
    monkeypatch.setattr("foldwise.workflows.individual.later_rows", lambda *_: (np.arange(len(table)), later))
    assert moved() > 0.5


def test_the_saved_model_knows_its_people_and_falls_back_for_newcomers(saved):
    model, known, new = fw.load(saved[1]), visits(seed=1), visits(seed=2, first=100, people=400, each=2)
    assert np.array_equal(model.predict(known), saved[0].model.predict(known))
    assert model.knows(known).all() and not model.knows(new).any()
    assert np.array_equal(model.predict(new), model.population.predict(new))
    assert model.estimate.low < fw.evaluate(model, known).estimate.value < model.estimate.high
    assert model.population.estimate.low < 3**0.5 < model.population.estimate.high
    assert [each.columns for each in model.drift(new)] == [("who",)] and not model.drift(
        known.assign(who="p1")
    )
    one = {"x": 1.0, "z": 0.0}
    assert model.predict(one | {"who": "p3"}) == model.predict(pd.DataFrame([one | {"who": "p3"}]))
    for stranger in None, "P3":
        assert model.predict(one | {"who": stranger}) == model.population.predict(one)
    with pytest.raises(FoldwiseError, match="who"):
        model.predict(one)


def test_intervals_cover_both_and_are_narrower_for_known_people(saved):
    widths = []
    for rows in visits(seed=1), visits(seed=2, first=100, people=400, each=2):
        low, high = saved[0].model.predict_interval(rows, 0.9).T
        assert 0.85 < np.mean((low <= rows["y"]) & (rows["y"] <= high)) < 0.96
        widths.append(np.mean(high - low))
    assert widths[0] < 0.8 * widths[1]


def test_evaluate_scores_training_rows_only_as_they_were_held_out(saved):
    card = fw.evaluate(saved[1], visits())
    assert card.estimate.value == pytest.approx(saved[0].individual.estimate.value)
    assert {"training_rows", "never_held_out"} <= {finding.code for finding in card.findings}


@pytest.mark.parametrize("edges", [[0], [-1.5, 1.5]])
def test_individual_models_of_classes(tmp_path, edges):
    train, test = (
        table.assign(y=np.array(list("abc"))[np.digitize(table["y"], edges)])
        for table in (visits(2, people=16, each=36), visits(2, people=16, each=60, seed=1))
    )
    fw.assess(train, "y", group="who", out=tmp_path / "run", **QUICK)
    model = fw.load(tmp_path / "run")
    assert fw.evaluate(model, test).estimate.value < 0.8 * fw.evaluate(model.population, test).estimate.value
    inside = model.predict_set(test, 0.9)[np.arange(len(test)), np.searchsorted(model.classes_, test["y"])]
    assert inside.mean() > 0.85


def test_loading_imports_no_training_library(saved):
    code = (
        "import sys, foldwise; foldwise.load(sys.argv[1]).predict({'who': 'p1', 'x': 1.0, 'z': 0.0});"
        "print({'sklearn', 'lightgbm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, saved[1]], text=True).strip() == "set()"


def test_nested_finds_the_true_error_and_agrees_with_fit(numbers):
    """The noise has variance 0.04 + 0.4 + 4/3."""
    found = fw.assess(numbers(400), "y", ask="nested", **QUICK).nested
    assert found.estimate.low < (0.44 + 4 / 3) ** 0.5 < found.estimate.high < found.baseline.low
    assert found.verdict == "agrees" and len(found.table) == 5


def test_nested_runs_the_search_that_was_asked_for(numbers, tmp_path, monkeypatch):
    models, fit_task = [], nested.fit_task
    monkeypatch.setattr(nested, "fit_task", lambda *given: models.append(fit_task(*given)) or models[-1])
    numbers(100).to_csv(tmp_path / "t.csv", index=False)
    options = "--ask", "nested", "--cv", 2, "--trials", 2, "--learners", "linear", "--search", "random"
    in_process("assess", tmp_path / "t.csv", "--target", "y", *options)
    fw.assess(numbers(100), "y", ask="nested", cv=2, search="grid", **QUICK)
    assert [model.search.search for model in models] == ["random", "random", "grid", "grid"]


def test_nested_shows_no_skill_on_noise_unless_a_leak_is_planted(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(150, 6)), columns=list("abcdey"))
    options = {"ask": "nested", "trials": 1, "learners": "extra-trees", "cv": 2, "refit": True}
    honest = fw.assess(table, "y", **options).nested
    assert not honest.advantage.low > 0 and "no skill" in honest.reading[0]
    fit_task = nested.fit_task
    monkeypatch.setattr(nested, "fit_task", lambda _, *a, **k: fit_task(fw.Task(table, "y"), *a, **k))
    assert fw.assess(table, "y", **options).nested.advantage.low > 0


def test_nested_exposes_an_estimate_that_flatters():
    """Each site has its own level, which its own `x` gives away. Only the outer folds keep sites apart."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(24), 10)
    x, y = site + rng.random(240) / 9, 3 * rng.normal(size=24)[site] + rng.normal(size=240)
    table = pd.DataFrame({"x": x, "part": site % 2, "y": y})
    found = fw.assess(table, "y", ask="nested", folds="part", trials=1, learners="extra-trees")
    assert found.nested.verdict == "optimistic"


@pytest.mark.parametrize(
    "where", ["foldwise.workflows.assess.diagnose", "foldwise.workflows.searching.run_search"]
)
def test_ctrl_c_keeps_the_answers_so_far(numbers, monkeypatch, where):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(where, stop)
    ask = "rows,nested" if "searching" in where else "rows,diagnosis,nested"
    found = fw.assess(numbers(60), "y", ask=ask, cv=2, **QUICK)
    assert found.interrupted and list(found.answers) == ["rows"]
    assert found.unanswered["nested"] == "it was stopped."


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"ask": "nestd"}, "Did you mean 'nested'"),
        ({"ask": "individual"}, "Give it with --group"),
        ({"out": "never-made"}, "--out saves individual models"),
        ({"cv": ".632+"}, "use --cv bootstrap"),
        ({"group": "a", "ask": "individual"}, "both earlier and later rows"),
        ({"budget": 0.001, "trials": None, "ask": "nested"}, "larger --budget"),
    ],
)
def test_mistakes_get_one_sentence(numbers, options, words):
    with pytest.raises(FoldwiseError, match=words):
        fw.assess(numbers(60), "y", **QUICK | options)


def test_another_run_is_not_overwritten(tmp_path):
    fw.fit(visits(people=8), "y", group="who", out=tmp_path, **QUICK)
    with pytest.raises(FoldwiseError, match="holds another run"):
        fw.assess(visits(people=8), "y", group="who", out=tmp_path, **QUICK)


def test_the_command_line_repeats_python_with_other_workers(saved, command, tmp_path):
    visits().to_parquet(tmp_path / "visits.parquet")
    options = ["--target", "y", "--group", "who", "--trials", "1", "--learners", "linear", "--jobs", "1"]
    done = command("assess", "visits.parquet", *options, "--out", "run", "--json")
    assert done.returncode == 0 and "Question 1 of 1" in done.stderr
    assert json.loads(done.stdout)["individual"]["estimate"] == pytest.approx(
        saved[0].individual.estimate.to_dict()
    )
    lines = in_process(
        "predict", tmp_path / "run", tmp_path / "visits.parquet", "--interval", 0.9
    ).splitlines()
    assert lines[0].replace('"', "") == "prediction,lower,upper" and len(lines) == 961


def test_the_command_prints_each_answer(numbers, tmp_path):
    numbers(100).to_csv(path := tmp_path / "t.csv", index=False)
    options = ["--target", "y", "--ask", "rows,nested", "--cv", "2", "--trials", "1", "--learners", "linear"]
    printed = in_process("assess", path, *options, "--plots", tmp_path)
    assert "Learning curve of linear over rows" in printed and "The whole procedure scores" in printed
    assert sorted(each.name for each in tmp_path.glob("*.png")) == ["nested.png", "rows.png"]
