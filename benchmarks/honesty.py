"""Does the printed interval hold? Fit many generated tables, and compare each estimate with the truth.

    python benchmarks/honesty.py --results honesty.csv [--runs 100] [--trials 5] [--only A,B]
    python benchmarks/honesty.py --write FOLDER --runs 5 --only A,B    # the tables, for race.py

Runs already in the results file are not repeated.
"""

import argparse
import tempfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scenarios import SCENARIOS
from scipy import stats
from sklearn.linear_model import LogisticRegression

import foldwise
from foldwise import archive
from foldwise.combine.ensemble import Ensemble
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.fit import fit_task
from foldwise.workflows.plan import Plan


def draw(name, seed):
    return SCENARIOS[name].draw(np.random.default_rng([zlib.crc32(name.encode()), seed]))


def row_losses(y, values):
    return -np.log(values[np.arange(len(y)), y]) if values.ndim == 2 else (y - values) ** 2


def loss(y, values):
    return row_losses(y, values).mean() ** (1 if values.ndim == 2 else 0.5)


def plain_interval(model, train):
    """The standard error and width of a t interval on the held-out losses: by row, by group or by block."""
    held = model.held
    losses, units = row_losses(held.y, held.values), np.arange(len(held.y))
    if model.roles.group:
        units = train[model.roles.group].to_numpy()[held.rows]
    elif model.roles.time:
        units = units * 10 // len(units)
    means = pd.Series(losses).groupby(units).mean()
    error = means.sem() / (1 if model.task == "classification" else 2 * np.sqrt(losses.mean()))
    return error, 2 * error * stats.t.ppf(0.975, len(means) - 1)


def judge(model, fresh):
    X, y = model.schema.encode(fresh), fresh.y.to_numpy()
    values = model.values(X)
    bounds = model.bounds(X, values, 0.9)
    if model.task == "regression":
        inside, size = (bounds[:, 0] <= y) & (y <= bounds[:, 1]), np.diff(bounds).mean()
        return {"truth": loss(y, values), "conformal": inside.mean(), "size": size}
    odds = np.log(values / (1 - values))
    slopes = [
        LogisticRegression(C=np.inf).fit(odds[:, [k]], y == k).coef_[0, 0] for k in range(values.shape[1])
    ]
    inside, size = bounds[np.arange(len(y)), y], bounds.sum(axis=1).mean()
    return {"truth": loss(y, values), "conformal": inside.mean(), "size": size, "slope": np.mean(slopes)}


def biases(model, fresh, folder):
    """The two pulls on the estimate: stopping on the scored rows, and scoring one fold's model for their
    mean.
    """
    some = fresh.iloc[::3]
    X, y = model.schema.encode(some), some.y.to_numpy()
    folds = sorted({member.fold for member in model.ensemble.members})
    alone = []
    for fold in folds:
        members = tuple(
            replace(m, weight=m.weight * len(folds)) for m in model.ensemble.members if m.fold == fold
        )
        alone.append(loss(y, replace(model, ensemble=Ensemble(members)).values(X)))
    # The first candidate was not picked for its score, so only its stopping point can flatter it.
    first, models = (archive.load(Path(folder, "ledger", f"0001.{part}.zip")) for part in ("trial", "models"))
    unmixed = replace(model, calibration=type(model.calibration)())
    true = [
        loss(y, unmixed.calibration.apply(scores) if model.target.classes else scores[:, 0])
        for scores in (each.scores(X) for each in models)
    ]
    claimed = model.leaderboard.set_index("candidate").score[first.name]
    return {"averaging": np.mean(alone) - loss(y, model.values(X)), "stopping": np.mean(true) - claimed}


def naive_best(model, fresh, folder):
    """How far the top of the leaderboard flatters that candidate's own averaged fold models."""
    best = model.leaderboard.iloc[0]
    path = next(
        p for p in Path(folder, "ledger").glob("*.trial.zip") if archive.load(p).name == best.candidate
    )
    X = model.schema.encode(fresh)
    scores = np.mean(
        [each.scores(X) for each in archive.load(Path(str(path).replace(".trial.", ".models.")))], axis=0
    )
    values = type(model.calibration)().apply(scores) if model.target.classes else scores[:, 0]
    return loss(fresh.y.to_numpy(), values) - best.score


def one_run(trials, name, seed):
    scenario, (train, fresh), lines = SCENARIOS[name], draw(name, seed), []
    with tempfile.TemporaryDirectory() as folder:
        for refit in (
            (False, True) if "time" not in scenario.options and scenario.signal != "none" else (False,)
        ):
            # All of `foldwise.fit` but the explanations and the report.
            task, plan = (
                foldwise.Task(train, "y", **scenario.options),
                Plan(trials=trials, seed=seed, refit=refit),
            )
            model = fit_task(task, plan, Workers(), folder)
            error, width = plain_interval(model, train)
            line = {
                "scenario": name,
                "seed": seed,
                "model": "refitted" if model.summary.refitted else "averaged",
            }
            line |= model.estimate.to_dict() | judge(model, fresh) | {"error": error, "plain_width": width}
            line["no_skill"] = any(finding.code == "no_skill" for finding in model.findings)
            if not model.summary.refitted:
                line |= biases(model, fresh, folder) | {"naive": naive_best(model, fresh, folder)}
            lines.append(line)
    return lines


def tabulate(runs):
    """Errors are in standard errors, and above zero where the estimate flatters."""
    runs = runs.assign(
        covered=(runs.low <= runs.truth) & (runs.truth <= runs.high),
        width=runs.high - runs.low,
        gap=runs.truth - runs.value,
    )
    groups = runs.groupby(["scenario", "model"], sort=False)
    means = groups.mean(numeric_only=True)
    table = pd.DataFrame(
        {"runs": groups.size(), "covered": means.covered, "width": means.width / means.plain_width}
    )
    for name, column in {
        "optimism": "gap",
        "naive": "naive",
        "stopping": "stopping",
        "averaging": "averaging",
    }.items():
        table[name] = means.get(column, np.nan) / means.error
    table = table.join(means.reindex(columns=["no_skill", "conformal", "size", "slope"]))
    print(table.round(3).to_string(na_rep=""))
    with_signal = runs[runs.scenario.map(lambda name: SCENARIOS[name].signal != "none")]
    print(f"covered overall: {runs.covered.mean():.3f}; with signal: {with_signal.covered.mean():.3f}")


def write_tables(folder, names, runs):
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for name in names:
        for seed in range(runs):
            for part, table in zip(("train", "test"), draw(name, seed), strict=True):
                table.to_parquet(folder / f"{name}-{seed}.{part}.parquet")
            task = {2: "binary", 3: "multiclass"}.get(table.y.nunique(), "regression")
            lines.append({"name": f"{name}-{seed}", "target": "y", "task": task})
    pd.DataFrame(lines).to_csv(folder / "tables.csv", index=False)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--results", type=Path, default=Path("honesty.csv"))
    parser.add_argument("--write", type=Path)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--only", default=",".join(SCENARIOS))
    options = parser.parse_args()
    if options.write:
        return write_tables(options.write, options.only.split(","), options.runs)
    lines = pd.read_csv(options.results).to_dict("records") if options.results.exists() else []
    have = {(line["scenario"], line["seed"]) for line in lines}
    wanted = [
        (name, options.first_seed + run) for run in range(options.runs) for name in options.only.split(",")
    ]
    with Workers() as workers:
        for done in workers.run(Job(key, one_run, options.trials, key) for key in wanted if key not in have):
            if done.error:
                raise RuntimeError(f"{done.key}: {done.error}")
            lines += done.value
            pd.DataFrame(lines).to_csv(options.results, index=False)
    tabulate(
        pd.DataFrame(lines).sort_values(
            "scenario", key=lambda names: names.map(list(SCENARIOS).index), kind="stable"
        )
    )


if __name__ == "__main__":
    main()
