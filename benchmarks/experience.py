"""Build the experience that foldwise ships, and measure what it gains on tables that it has not seen.

    python benchmarks/experience.py TUNING_TABLES --work FOLDER [--write]

Every usual candidate is trained on every table of up to 12,000 rows, which takes about 15 minutes. The work
folder keeps their predictions, so only what has changed is trained again.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from past_runs import case, names, outcome
from threadpoolctl import threadpool_limits

from foldwise.combine.blend import greedy_blend
from foldwise.learners.learner import Candidate
from foldwise.learners.registry import catalogue
from foldwise.search.experience import FILE, Experience
from foldwise.search.meta_features import meta_features
from foldwise.search.portfolio import LONG_ROWS, USUAL

CANDIDATES = [Candidate(name, catalogue()[of], changes) for name, of, changes, _ in USUAL]
NAMES = [each.name for each in CANDIDATES]
ARRAYS = ("features", "blends", "held_out", "seconds", "power")
BUDGETS = (4, 8, 16)


def summarise(table, runs):
    """A table's entry in each of the `ARRAYS`. Held-out and test rows count equally."""
    problem, blends = table.problem, []
    for y, scores in (problem.scored_y, runs["held"]), (table.y, runs["test"]):
        losses = np.array([problem.row_losses(y, (scores + each) / 2).mean(axis=-1) for each in scores])
        blends.append(losses / losses.min())
    power = 1.0 if problem.classes else 0.5
    return meta_features(problem), np.mean(blends, axis=0), blends[0].diagonal(), runs["seconds"], power


def blend_loss(table, runs, places):
    """The test loss of the blend that a fit would choose from some of the candidates."""
    problem, held = table.problem, runs["held"][places]
    weights = greedy_blend(
        held, lambda tried: problem.row_losses(problem.scored_y, tried).mean(axis=-1), runs["cost"][places]
    )
    return table.loss(table.y, np.tensordot(weights, runs["test"][places], 1))


def advised(past, features, losses):
    """The order that experience gives. As on two cores, the latest result is not yet in at each choice."""
    order = NAMES[:1]
    while waiting := [name for name in NAMES if name not in order]:
        known = {name: losses[NAMES.index(name)] for name in order[:-1]} if losses is not None else {}
        order.append(past.advise(features, order, known, waiting))
    return [NAMES.index(name) for name in order]


def left_out(past, place, table, runs):
    """For each way of ordering and each budget, the log of the loss over that of all the candidates."""
    others = np.arange(len(past.tables)) != place
    rest = replace(
        past, tables=np.array(past.tables)[others], **{n: getattr(past, n)[others] for n in ARRAYS}
    )
    features, rng = past.features[place], np.random.default_rng(place)
    # With every other table equally far off, they all count alike.
    blind = replace(rest, features=np.where(np.arange(len(rest.tables)) % 2, 1.0, -1.0)[:, None])
    orders = {
        "random": [[0, *rng.permutation(np.arange(1, len(NAMES)))] for _ in range(3)],
        "one order for all tables": [advised(blind, np.zeros(1), None)],
        "by meta-features": [advised(rest, features, None)],
        "and by the losses so far": [advised(rest, features, past.held_out[place] ** past.power[place])],
    }
    best = blend_loss(table, runs, list(range(len(NAMES))))
    for way, several in orders.items():
        for order in several:
            spent = np.cumsum(runs["seconds"][order])
            for budget in BUDGETS:
                loss = blend_loss(table, runs, order[: max(1, np.count_nonzero(spent <= budget))])
                yield {"table": table.name, "way": way, "seconds": budget, "excess": np.log(loss / best)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--write", action="store_true", help="replace the file in the package")
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    tables = [case(options.tables, name) for name in names(options.tables)]
    tables = [table for table in tables if len(table.problem.y) <= LONG_ROWS]
    runs = []
    for table in tables:
        outcomes = [outcome(options.work, table, candidate) for candidate in CANDIDATES]
        runs.append({part: np.stack([each[part] for each in outcomes]) for part in outcomes[0]})
    arrays = [np.array(each, float).round(4) for each in zip(*map(summarise, tables, runs), strict=True)]
    past = Experience(NAMES, [table.name for table in tables], *arrays)
    if options.write:
        plain = {"candidates": NAMES, "tables": past.tables} | {n: getattr(past, n).tolist() for n in ARRAYS}
        FILE.write_text(json.dumps(plain, separators=(",", ":")) + "\n")
    lines = [line for at, table in enumerate(tables) for line in left_out(past, at, table, runs[at])]
    excess = pd.DataFrame(lines).groupby(["way", "seconds", "table"], sort=False).excess.mean()
    print(f"Test loss above that of all {len(NAMES)} candidates, in percent, over {len(tables)} tables")
    found = excess.groupby(["way", "seconds"], sort=False).agg(["mean", "median"])
    print((100 * np.expm1(found)).unstack(sort=False).round(2).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
