"""Every strategy against random search at equal cost, and whether a long search makes the estimate flatter.

    python benchmarks/strategies.py TABLES [--cache DIR] [--seeds 20] [--trials 40] [--only race]

TABLES is the folder of tuning tables. The real problems are tabulated once, into the cache. A strategy is
scored by the true regret of the settings that it recommends, and each run's score is written there too.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tuning_problems import functions, real_problems

import foldwise as fw
from foldwise.search.registry import strategy_names

CONTROL = "random"
NOISE_SEARCHES = ("random", "bayes-gp", "bohb")


def regret(case, search, seed, trials):
    found = fw.tune(
        case.objective(seed), case.space, search=search, trials=trials, fidelity=case.fidelity, seed=seed
    )
    assert sum(each.cost for each in found.evaluations) <= trials + 1e-6
    return case.regret(found.best)


def against_control(scores):
    """For each strategy: + if it beats random search, - if it loses, and the adjusted p-value."""
    # A test on ranks would make each strategy's verdict depend on how good the others are.
    verdict = fw.compare(
        scores, higher_is_better=False, control=CONTROL, test="wilcoxon", learners=list(scores)
    )
    marks = {}
    for pair in verdict.comparisons:
        name, sign = (pair.second, "-") if pair.first == CONTROL else (pair.first, "+")
        marks[name] = sign * pair.different, pair.p_value
    return verdict, marks


def race(cases, seeds, trials, out):
    searches, cells, ratios = strategy_names(), {}, {}
    for name, case in cases.items():
        scores = pd.DataFrame(
            {each: [regret(case, each, seed, trials) for seed in seeds] for each in searches}
        )
        scores.to_csv(out / f"{name}.csv", index_label="seed")
        ratios[name], marks = scores.mean() / scores[CONTROL].mean(), against_control(scores)[1]
        cells[name] = {each: f"{ratios[name][each]:.2g}{mark}" for each, (mark, _) in marks.items()}
        print(f"{name}: random search's mean regret is {scores[CONTROL].mean():.3g}", flush=True)
    print("\nMean regret over that of random search. + and - mark a difference over the seeds.")
    print(pd.DataFrame(cells).to_string())
    verdict, marks = against_control(pd.DataFrame(ratios).T)
    overall = {"geometric mean": np.exp(np.log(pd.DataFrame(ratios).clip(lower=1e-3)).mean(axis=1))}
    overall |= {"mean rank": verdict.mean_ranks, "verdict": {each: mark for each, (mark, _) in marks.items()}}
    print(
        "\nOver the problems\n", pd.DataFrame(overall | {"p": {e: p for e, (_, p) in marks.items()}}).round(3)
    )
    print(verdict)


def noise(seeds, trials):
    """The target is noise, so any apparent gain over the baseline beyond the true one is luck let through."""
    for search in NOISE_SEARCHES:
        found = []
        for seed in seeds:
            table = pd.DataFrame(
                np.random.default_rng(seed).normal(size=(10_120, 7)), columns=list("abcdefy")
            )
            old, new = table[:120], table[120:]
            options = {"learners": "lightgbm", "cv": 3, "jobs": 1, "explain": False, "seed": seed}
            model = fw.fit(old, "y", search=search, trials=trials, **options)
            truth, blind = (
                np.sqrt(np.mean((new.y - each) ** 2)) for each in (model.predict(new), old.y.mean())
            )
            claims = np.array([model.estimate.value, model.leaderboard.score.min()])
            flattery = 100 * (truth / blind - claims / model.baseline.value)
            found.append([*flattery, model.estimate.low <= truth <= model.estimate.high])
        (ours, top, held), (error, *_) = (
            np.mean(found, axis=0),
            np.std(found, axis=0, ddof=1) / len(found) ** 0.5,
        )
        print(
            f"{search}: the estimate flatters by {ours:.2f}% (standard error {error:.2f}) and the "
            f"leaderboard's top by {top:.2f}%. {held:.0%} of the intervals hold the truth",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("foldwise-runs/tuning-problems"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--only", choices=["race", "noise"])
    given = parser.parse_args()
    if given.only != "noise":
        with warnings.catch_warnings(action="ignore"):  # some support vector machines are stopped unconverged
            cases = functions() | real_problems(given.tables, given.cache)
        race(cases, range(given.seeds), given.trials, given.cache)
    if given.only != "race":
        noise(range(given.seeds), given.trials)


if __name__ == "__main__":
    main()
