"""foldwise fit"""

import time as clock
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from foldwise.cli import options as o
from foldwise.cli.printing import print_json


def fit(
    table: o.TableFile,
    target: o.Targets,
    out: Annotated[
        Path | None, Option(help=f"The run folder; a new one in {o.RUNS} by default.", metavar="DIR")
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
    search: o.Search = None,
    warm_start: o.WarmStart = None,
    replay: o.Replay = None,
    select: o.Select = None,
    combine: o.Combine = None,
    shape: o.Shape = None,
    chain: o.Chain = False,
    refit: o.Refit = False,
    sheet: o.Sheet = None,
    dates: o.Dates = None,
    decimal: o.Decimal = None,
    jobs: o.Jobs = None,
    memory: o.Memory = None,
    cluster: o.Cluster = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Find the best model for a table, say how well it will do, and save it."""
    fit_and_print(table, target, dict(locals()))


def fit_and_print(table: Any, targets: list[str], given: dict[str, Any]) -> None:
    """Exits with 130 after Ctrl-C, having saved and shown the best model so far."""
    started = clock.time()
    from foldwise.cli.many import print_many
    from foldwise.cli.summary import print_summary
    from foldwise.model.folder import name_for
    from foldwise.model.model import Model
    from foldwise.trials.workers import Workers
    from foldwise.workflows.fit import fit_table
    from foldwise.workflows.plan import Plan
    from foldwise.workflows.progress import Display

    plan = Plan(**o.among(given, Plan.__dataclass_fields__), explain=True)
    about, out = o.among(given, o.ABOUT_TABLE), given["out"]
    jobs, cluster, test, chain = map(given.get, ("jobs", "cluster", "test", "chain"))
    folder = out or o.RUNS

    def settle(name: str, identity: dict[str, Any]) -> Path:
        nonlocal folder
        folder = out or o.RUNS / name_for(name, identity)
        return folder

    with (
        Workers(jobs, cluster=cluster, most=plan.room.most_workers) as workers,
        Display(plan, shown=True) as display,
    ):
        model = fit_table(table, targets, about, plan, bool(chain), workers, settle, display, started, test)
    if given["json"]:
        print_json(model.to_dict() | {"out": str(folder)})
    elif isinstance(model, Model):
        print_summary(model, folder)
    else:
        print_many(model, folder)
    if any(each.summary.interrupted for each in ([model] if isinstance(model, Model) else model.models)):
        raise Exit(130)
