"""foldwise fit"""

import time as clock
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_json

RUNS = Path("foldwise-runs")


def fit(
    table: o.TableFile,
    target: o.Target,
    out: Annotated[
        Path | None, Option(help=f"The run folder; a new one in {RUNS} by default.", metavar="DIR")
    ] = None,
    budget: o.Budget = None,
    trials: o.Trials = None,
    task: o.TaskKind = None,
    metric: o.Metric = None,
    group: o.Group = None,
    time: o.Time = None,
    weight: o.Weight = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    numeric: o.Numeric = None,
    cv: o.Cv = None,
    folds: o.FoldColumn = None,
    test: o.Test = None,
    baseline: o.Baseline = None,
    positive: o.Positive = None,
    costs: o.Costs = None,
    learners: o.Learners = None,
    refit: o.Refit = False,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    jobs: o.Jobs = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Find the best model for a table, say how well it will do, and save it."""
    about = {
        "task": task,
        "positive": positive,
        "group": group,
        "time": time,
        "weight": weight,
        "folds": folds,
    }
    kinds = {"ignore": ignore or (), "categorical": categorical or (), "numeric": numeric or ()}
    reading = {"baseline": baseline, "sheet": sheet, "dates": dates, "decimal": decimal}
    plan = {
        "budget": budget,
        "trials": trials,
        "metric": metric,
        "costs": costs,
        "cv": cv,
        "learners": learners,
    }
    fit_and_print(
        table, target, about | kinds | reading, plan | {"refit": refit, "seed": seed}, out, test, jobs, json
    )


def fit_and_print(
    table: Any,
    target: str,
    about_table: dict[str, Any],
    options: dict[str, Any],
    out: Path | None,
    test: str | None,
    jobs: int | None,
    json: bool,
) -> None:
    """Exits with 130 after Ctrl-C, having saved and shown the best model so far."""
    started = clock.time()
    from foldwise.cli.summary import print_summary
    from foldwise.model.folder import name_for
    from foldwise.trials.workers import Workers
    from foldwise.workflows.fit import fit_task, make_task, open_test
    from foldwise.workflows.plan import Plan
    from foldwise.workflows.progress import Display

    plan = Plan(**options, explain=True)
    with Workers(jobs) as workers, Display(plan, shown=True) as display:
        task = make_task(table, target, about_table)
        out = out or RUNS / name_for(task.name, plan.identity(task))
        model = fit_task(task, plan, workers, out, display, started, open_test(test, about_table))
    if json:
        print_json(model.to_dict() | {"out": str(out)})
    else:
        print_summary(model, out)
    if model.summary.interrupted:
        raise Exit(130)
