"""What every strategy must do. The registry enrols each."""

import json
import math

import numpy as np
import pytest

import foldwise as fw
from foldwise.search.registry import find_strategy, strategy_names
from foldwise.search.strategy import Setup

SPACE = {
    "rate": fw.Real(1e-4, 1, log=True),
    "kind": fw.Choice("a", "b"),
    "depth": fw.When("kind", "b", fw.Integer(1, 9)),
}


def loss(settings):
    return (math.log10(settings["rate"]) + 2.3) ** 2 + abs(settings.get("depth", 7) - 3) / 4


@pytest.fixture(params=strategy_names())
def search(request):
    return request.param


def played(strategy, workers, seed, stop=math.inf):
    """Results come back in a random order. Gives up once `stop` of them are in."""
    rng, out = np.random.default_rng(seed), []
    while len(strategy.results) < stop:
        while len(out) < workers and (proposal := strategy.ask()):
            out.append(proposal)
        if not out:
            break
        done = out.pop(rng.integers(len(out)))
        strategy.tell(done.number, loss(done.settings) + 1 / done.fidelity, seconds=rng.random())
    return {
        number: (each.settings, each.fidelity, each.origin, each.bar)
        for number, each in strategy.asked.items()
    }


def test_it_tunes_a_plain_objective_within_its_space(search, capfd):
    seen = []
    found = fw.tune(lambda s: seen.append(s) or loss(s), SPACE, search=search, trials=16)
    assert len(seen) == len({repr(each) for each in seen}) == len(found.table) == 16
    assert all(1e-4 <= s["rate"] <= 1 and s.get("depth", 0) in range(10) for s in seen)
    assert all(("depth" in s) == (s["kind"] == "b") for s in seen)
    assert found.best == min(seen, key=loss) and found.value == loss(found.best)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["best"] == found.best
    assert capfd.readouterr() == ("", "")


def test_proposals_depend_on_the_seed_but_not_on_workers_or_on_a_kill(search):
    def fresh(seed=0):
        return find_strategy(search)(Setup(SPACE, seed, trials=18, ratio=9))

    alone = played(fresh(), 1, 0)
    assert played(fresh(), 7, 1) == alone != played(fresh(1), 1, 0)
    killed, resumed = fresh(), fresh()
    played(killed, 4, 2, stop=13)
    for number, result in sorted(killed.results.items()):
        resumed.recall(result.proposal)
        resumed.tell(number, result.loss)
    assert played(resumed, 2, 3) == alone


@pytest.mark.parametrize("seed", range(3))
def test_misleading_and_hopeless_trainings_change_nothing_across_workers(seed):
    """Both change what is proposed later: where brackets begin, and how much is left to spend."""

    def run(workers):
        strategy = find_strategy("halving")(Setup(SPACE, seed, trials=18, ratio=27))
        rng, out, spent = np.random.default_rng(workers), [], 0.0
        while True:
            while len(out) < workers and (proposal := strategy.ask()):
                out.append(proposal)
            if not out:
                assert 17 < spent <= 18 + 1e-9
                return {n: (each.settings, each.fidelity) for n, each in strategy.asked.items()}
            done = out.pop(rng.integers(len(out)))
            value = np.random.default_rng([seed, done.number]).random()
            saved = 0.5 * (done.fidelity == 1 and value > done.bar)
            spent += done.fidelity - done.since - saved
            strategy.tell(done.number, value, hopeless=bool(saved), saved=saved)

    alone = run(1)
    assert alone == run(3) == run(8) and min(alone[n][1] for n in sorted(alone)[-8:]) == 1 / 3


def test_failures_stay_visible_and_never_win(search):
    def fragile(settings):
        return 1 / 0 if settings["kind"] == "a" else math.nan if settings["rate"] > 0.1 else -loss(settings)

    found = fw.tune(fragile, SPACE, search=search, trials=16, higher_is_better=True)
    table = found.table
    assert (table.status[table.kind == "a"] == "failed: ZeroDivisionError: division by zero").all()
    assert table.value.isna().any() and found.value == table.value.max() == fragile(found.best)


def test_a_small_space_is_searched_once_through_even_with_time_to_spare(search):
    space = {"kind": fw.Choice(len, [1, 2]), "n": fw.Integer(1, 3)}
    found = fw.tune(lambda s: s["n"] + (s["kind"] is len), space, search=search, budget=1000)
    assert len(found.table) == 6 and found.best == {"kind": [1, 2], "n": 1}


def test_it_is_in_the_help(search):
    from foldwise.cli.options import Search

    assert search in Search.__metadata__[0].help
