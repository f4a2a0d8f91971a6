import logging
import math
import os
import subprocess
import sys

import numpy as np
import pytest

import foldwise as fw

LINE = {"x": fw.Real(0, 1)}


def test_the_call_needs_no_more_than_an_objective_and_a_space():
    found = fw.tune(
        lambda s: abs(math.log10(s["rate"]) + 2) + (s["kind"] == "a"),
        {"rate": fw.Real(1e-4, 1, log=True), "kind": fw.Choice("a", "b")},
        search="bohb",
    )
    assert found.best["kind"] == "b" and found.value < 0.1 and len(found.table) == 50
    assert found.progress.best.tolist() == found.table.value.cummin().tolist()
    assert "rate" in str(found) and all(
        found.plot(what).to_dict()["layer"] for what in ("progress", "importance")
    )


def test_importance_matches_the_ishigami_function_and_gives_luck_to_no_setting():
    """Its total effects are 0.56, 0.44 and 0.24, and the third acts only together with the first."""

    def ishigami(s):
        return math.sin(s["a"]) * (1 + 0.1 * s["c"] ** 4) + 7 * math.sin(s["b"]) ** 2

    space, rng = dict.fromkeys(["a", "b", "c", "idle"], fw.Real(-math.pi, math.pi)), np.random.default_rng(0)
    shares = fw.tune(ishigami, space, search="random", trials=100).importance
    assert min(shares["a"], shares["b"]) > shares["c"] > shares["idle"] and shares["idle"] < 0.03
    assert sum(fw.tune(lambda s: rng.normal(), space, search="random", trials=60).importance.values()) < 0.1
    assert fw.tune(ishigami, space, trials=3).importance == {}


def test_workers_carry_on_their_own_trainings_and_a_crash_costs_one_evaluation(tmp_path):
    def training(settings):
        for step in range(1, 10):
            with (tmp_path / str(os.getpid())).open("a") as log:
                log.write(f"{settings['x']} {step}\n")
            yield settings["x"] + 1 / step

    options = {"search": "bohb", "fidelity": 9, "trials": 6}
    shared = fw.tune(training, LINE, jobs=2, **options).table
    lines = [line for path in tmp_path.iterdir() for line in path.read_text().splitlines()]
    assert len(lines) == len(set(lines)) == round(9 * shared.cost.sum())
    columns = ["x", "fidelity", "value", "status"]
    assert shared[columns].equals(fw.tune(training, LINE, **options).table[columns])
    crashed = fw.tune(lambda s: s["x"] or os._exit(1), LINE, search="grid", trials=3, jobs=2)
    assert crashed.value == 0.5 and crashed.table.status.str.contains("crashed").sum() == 1


def test_no_evaluation_starts_after_the_budget(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.time", lambda: now[0])
    found = fw.tune(lambda s: now.__setitem__(0, now[0] + 3) or s["x"], LINE, search="halving", budget=10)
    assert found.table.clock.tolist() == [3, 6, 9, 12]


def test_ctrl_c_keeps_the_results_so_far_and_starts_come_first():
    def objective(settings):
        if settings["x"] not in (0.25, 1):
            raise KeyboardInterrupt
        return settings["x"]

    found = fw.tune(objective, LINE, start=[{"x": 1}, {"x": 0.25}])
    assert found.interrupted and found.table.x.tolist() == [1, 0.25]


def test_it_says_when_nothing_was_trained_in_full(recwarn):
    """A bracket of 9, 3 and 1 costs three full trainings."""
    assert fw.tune(lambda s, fidelity: s["x"], LINE, search="halving", fidelity=9, trials=3).fidelity == 9
    assert not recwarn
    with pytest.warns(UserWarning, match="fidelity 3 of 9"):
        fw.tune(lambda s, fidelity: s["x"], LINE, search="halving", fidelity=9, trials=2)


def test_optuna_is_loaded_only_when_needed_and_left_as_it_was():
    script = "import sys, foldwise as fw; fw.tune(lambda s: 0, {'x': fw.Real(0, 1)}, search='bohb')"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'optuna' not in sys.modules"], check=True)
    fw.tune(lambda s: 0, LINE, search="tpe", trials=2)
    assert logging.getLogger("optuna").level == logging.INFO


def yields(settings):
    yield 1.0


@pytest.mark.parametrize(
    ("objective", "options", "words"),
    [
        (len, {"search": "bhob"}, "Did you mean 'bohb'"),
        (len, {"trials": 0}, "from 1 up"),
        (len, {"trials": 3, "budget": 3}, "only one"),
        (len, {"fidelity": (9, 3)}, "the least and the most"),
        (len, {"fidelity": 9}, "must yield its values or take"),
        (len, {"start": {"x": 2}}, "allows 0 to 1"),
        (len, {"start": {"y": 0}}, "no setting 'y'"),
        (len, {"start": "run"}, "a dict of settings"),
        (yields, {}, "say how often"),
        (lambda s: None, {}, "gave a NoneType, not a number"),
        (lambda s: s["y"], {"budget": 1000}, "failed every time.*KeyError: 'y'"),
        (3, {}, "is a function"),
    ],
)
def test_mistakes_get_one_sentence(objective, options, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.tune(objective, LINE, **{"search": "halving"} | options)
