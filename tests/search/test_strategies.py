import math
from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
from scipy.stats import norm

import foldwise as fw
from foldwise.search.improvement import expected_improvement
from foldwise.search.registry import find_strategy
from foldwise.search.strategies.halving import brackets
from foldwise.search.strategy import Proposal, Setup
from foldwise.trials.hopeless import hopeless

LINE = {"x": fw.Real(0, 1)}


def test_hyperbands_schedule_follows_the_formula():
    """Li and others (2018), Algorithm 1, worked by hand. log(243) / log(3) falls short of 5 in floats."""
    assert [bracket[0][0] for bracket in brackets(81)] == [81, 34, 15, 8, 5]
    assert [(n, round(81 * share)) for n, share in brackets(81)[1]] == [(34, 3), (11, 9), (3, 27), (1, 81)]
    assert len(brackets(243)) == 6 and len(brackets(242)) == 5 and brackets(1) == [[(1, 1)]]


@pytest.mark.parametrize("search", ["hyperband", "bohb"])
def test_the_best_third_of_each_rung_is_promoted(search):
    found = fw.tune(lambda s, fidelity: s["x"], LINE, search=search, fidelity=9, trials=9)
    rungs = [[each.value for each in rung] for _, rung in groupby(found.evaluations, lambda e: e.fidelity)]
    assert [len(rung) for rung in rungs] == [9, 3, 1, 5, 1 + 3, 3]
    assert rungs[1] == sorted(rungs[0])[:3] and rungs[2] == [min(rungs[0])] and rungs[4][0] == min(rungs[3])
    assert found.table.cost.sum() == pytest.approx(3 + 5 / 3 + 1 + 3 + 3 / 9)


def rungs_of(search, objective, **options):
    found = fw.tune(objective, LINE, search=search, fidelity=27, **options)
    return [(len([*rung]), fidelity) for fidelity, rung in groupby(found.evaluations, lambda e: e.fidelity)]


@pytest.mark.parametrize(
    ("turn", "later"),
    [
        (0, [(27, 1), (9, 3), (3, 9), (1, 27)]),
        (1, [(12, 3), (4, 9), (1, 27)]),
        (3, [(6, 9), (2, 27)]),
    ],
)
def test_halving_begins_above_a_rung_that_misled_and_hyperband_keeps_its_schedule(turn, later):
    def loss(settings, fidelity):
        return settings["x"] * (-1 if fidelity <= turn else 1)

    rungs = rungs_of("halving", loss, trials=36)
    starts = [at for at in range(1, len(rungs)) if rungs[at - 1][1] == 27]
    assert rungs[: starts[0]] == [(27, 1), (9, 3), (3, 9), (1, 27)]
    assert rungs[starts[-2] : starts[-1]] == later
    assert rungs_of("hyperband", loss, trials=36) == rungs_of("hyperband", lambda s, fidelity: 0, trials=36)


def test_families_that_swap_places_do_not_count_against_a_rung():
    space = LINE | {"kind": fw.Choice("slow", "quick")}

    def last_start(family):
        strategy = find_strategy("halving")(Setup(space, trials=40, ratio=9, family=family))
        while last := strategy.ask():
            behind = last.settings["kind"] == "slow" and last.fidelity == 1 / 3
            strategy.tell(last.number, last.settings["x"] + 5 * behind)
        return [each.fidelity for each in strategy.asked.values() if not each.follows][-1]

    assert (last_start("kind"), last_start(None)) == (1 / 9, 1 / 3)


@pytest.mark.parametrize("lost", [0, 1, 41, 81])
def test_a_timed_run_resumes_in_the_brackets_that_it_had(lost):
    """Its second bracket began before the first was seen to mislead, and one result was `lost` to a kill."""

    def play(strategy, proposals):
        for each in proposals:
            strategy.tell(each.number, each.settings["x"] * (-1 if each.fidelity < 1 / 9 else 1))

    killed, resumed = (find_strategy("halving")(Setup(LINE, ratio=27)) for _ in range(2))
    play(killed, [killed.ask() for _ in range(30)])
    play(killed, (killed.ask() for _ in range(55)))
    assert (killed.asked[41].fidelity, killed.asked[81].fidelity) == (1 / 27, 1 / 9)
    kept = [p for p in killed.asked.values() if p.origin != lost]
    play(resumed, map(resumed.recall, kept))
    play(resumed, (resumed.ask() for _ in range(40)))
    assert all(each.fidelity == 3 * each.since for each in resumed.asked.values() if each.follows)
    assert all(resumed.asked[n].fidelity == each.fidelity for n, each in killed.asked.items())


def test_a_promoted_candidate_carries_on_and_a_hopeless_one_is_stopped():
    steps = Counter()

    def training(settings):
        for step in range(1, 28):
            steps[settings["x"]] += 1
            yield settings["x"] + 0.1 / step

    found = fw.tune(training, LINE, search="hyperband", fidelity=27, trials=14)
    table = found.table
    assert steps == table.groupby("x").fidelity.max().to_dict()
    assert 13 * 27 < sum(steps.values()) <= 14 * 27  # what stopping saves is spent on others
    stopped = table[table.status == "hopeless"]
    assert len(stopped) and (stopped.x > found.best["x"]).all() and (stopped.fidelity < 27).all()
    assert found.fidelity == 27 and found.best["x"] == table.x.min()


def test_a_curve_is_hopeless_only_if_twice_its_slope_would_not_do():
    curve = [10, 9, 8, 7.5, 7, 6.5]  # it gained 0.5 a step over its latter half
    assert hopeless(curve, 2, bar=4.4) and not hopeless(curve, 2, bar=4.6)
    assert not hopeless(curve[:5], 0, bar=0)


def test_a_family_that_starts_slowly_is_promoted_for_where_it_ends():
    space = LINE | {"kind": fw.Choice("slow", "quick")}
    starts = [{"x": 0.5, "kind": kind} for kind in ("slow", "quick")]

    def finalist(family):
        strategy = find_strategy("halving")(Setup(space, trials=5, ratio=9, starts=starts, family=family))
        while last := strategy.ask():
            slow = last.settings["kind"] == "slow"
            strategy.tell(last.number, last.settings["x"] / 10 + (1 / last.fidelity if slow else 2))
        return strategy.asked[15].settings["kind"]

    assert (finalist("kind"), finalist(None)) == ("slow", "quick")


def test_a_grid_is_whole_before_it_is_refined():
    space = {"x": fw.Real(1, 100, log=True), "n": fw.Integer(0, 8), "k": fw.Choice("a", "b")}
    table = fw.tune(lambda s: 0, space, search="grid", trials=50).table
    points = list(zip(table.x.round(6), table.n, table.k, strict=True))
    assert set(points[:18]) == set(product([1, 10, 100], [0, 4, 8], "ab"))
    assert set(points) == set(product([1, 3.162278, 10, 31.622777, 100], [0, 2, 4, 6, 8], "ab"))
    with pytest.raises(fw.FoldwiseError, match="coarsest grid"):
        fw.tune(lambda s: 0, {f"x{at}": fw.Real(0, 1) for at in range(30)}, search="grid")


def test_expected_improvement_is_the_integral_of_the_gain():
    gain = norm(1.0, 2.0).expect(lambda y: 0.5 - y, ub=0.5)
    assert expected_improvement(np.array([1.0]), np.array([2.0]), 0.5) == pytest.approx(gain)
    assert expected_improvement(np.array([1.0]), np.array([2.0]), 0.5, 1.5) == pytest.approx(gain * 0.4)


@pytest.mark.parametrize("search", ["bayes-gp", "bayes-forest", "tpe", "evolution", "bohb", "reinforce"])
def test_later_proposals_gather_near_the_optimum(search):
    """A uniform draw has a median loss of about 0.85."""
    space = {"x": fw.Real(0, 1), "y": fw.Real(0, 1), "k": fw.Choice(0, 1, 2)}

    def loss(s):
        return abs(s["x"] - 0.2) + abs(s["y"] - 0.7) + 0.4 * (s["k"] != 1)

    tables = [fw.tune(loss, space, search=search, trials=50, seed=seed).table for seed in range(3)]
    assert np.median([table.value[-20:] for table in tables]) < 0.5


def told(search, results, space=LINE, **setup):
    strategy = find_strategy(search)(Setup(space, **setup))
    for number, (settings, loss, seconds) in enumerate(results, start=1):
        strategy.recall(Proposal(number, settings))
        strategy.tell(number, loss, seconds)
    return strategy


@pytest.mark.parametrize("search", ["bayes-gp", "bayes-forest"])
@pytest.mark.parametrize("cheap", ["a", "b"])
def test_of_two_equally_good_kinds_the_cheap_one_is_tried(search, cheap):
    results = [
        ({"x": x, "k": k}, (x - 0.4) ** 2, 0.1 if k == cheap else 100)
        for x in (0, 0.25, 0.6, 1)
        for k in "ab"
    ]
    space = LINE | {"k": fw.Choice("a", "b")}
    kinds = [told(search, results, space, seed=seed).ask().settings["k"] for seed in range(8)]
    assert kinds.count(cheap) >= 7


def test_the_gaussian_process_is_not_drawn_to_one_lucky_result():
    rng, xs = np.random.default_rng(0), np.linspace(0, 1, 46)
    losses = 4 * (xs - 0.25) ** 2 + 0.25 * rng.normal(size=46)
    losses[36] = losses.min() - 0.1  # at x = 0.8
    results = [({"x": xs[at]}, losses[at], 1) for at in rng.permutation(46)]
    assert np.median([told("bayes-gp", results, seed=s).ask().settings["x"] for s in range(3)]) < 0.5


def test_the_gaussian_process_spreads_proposals_that_are_out_at_once():
    results = [({"x": x}, math.sin(9 * x), 1) for x in (0, 0.1, 0.3, 0.8, 0.9)]
    strategy = told("bayes-gp", results)
    assert np.diff(sorted(strategy.ask().settings["x"] for _ in range(3))).min() > 0.01
