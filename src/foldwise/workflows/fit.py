"""The main job: a table in, a model with its estimate out."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.audit.run import audit
from foldwise.data.findings import Finding
from foldwise.data.reading import Reading, Table, open_sample, open_table
from foldwise.data.sampling import Sampler
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.kernels import compile_kernels
from foldwise.learners.baseline import BASELINE
from foldwise.learners.learner import Learner, Outline
from foldwise.learners.registry import Wanted, usable
from foldwise.metrics.given import read_values
from foldwise.metrics.measure import Measure
from foldwise.model.folder import open_run
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.model.review import Recipe
from foldwise.splits.draw import draw_folds, draw_sealed, structure_of
from foldwise.splits.folds import Folds
from foldwise.trials.ledger import Ledger, run_trial
from foldwise.trials.portion import fixed_memory
from foldwise.trials.problem import Problem
from foldwise.trials.row_file import row_file
from foldwise.trials.workers import Workers
from foldwise.workflows.assemble import assemble
from foldwise.workflows.concluding import conclude, start_report
from foldwise.workflows.evaluate import evaluate
from foldwise.workflows.overview import overview
from foldwise.workflows.plan import Plan
from foldwise.workflows.progress import Display
from foldwise.workflows.recipe import recipe_of
from foldwise.workflows.review import reviewed
from foldwise.workflows.run import Run
from foldwise.workflows.searching import fill_ledger

Columns = str | Sequence[str]
# A larger matrix is not copied to each worker.
_SENT_BYTES = 30e6
# Of the workers' memory. A candidate needs the rest to train in.
_MOST_HELD_OUT = 0.8


def fit(
    table: Any,
    target: Columns | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    budget: float | None = None,
    trials: int | None = None,
    metric: str | Measure | None = None,
    costs: str | Mapping[str, float] | None = None,
    cv: str | int | None = None,
    test: Any = None,
    learners: Wanted = None,
    search: str | None = None,
    warm_start: str | os.PathLike[str] | None = None,
    replay: str | os.PathLike[str] | None = None,
    select: str | None = None,
    combine: str | None = None,
    shape: str | None = None,
    chain: bool = False,
    refit: bool = False,
    explain: bool = True,
    jobs: int | None = None,
    memory: str | float | None = None,
    cluster: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    **about_table: Any,
) -> Any:
    """Find the best model that the time allows, and estimate how it will do on new rows.

    `table` is a path, a pandas, Polars or Arrow table, or a `Task`. The whole call takes `budget` seconds, 60
    by default; `trials` fixes the number of candidates instead, and makes the result repeatable. With `out`,
    the run and its `report.html` are saved there, and the same call resumes it.
    The remaining options describe the table: `task`,
    `positive`, `group`, `time`, `weight`, `folds`, `baseline`, `ignore`, `categorical` and `numeric`, as for
    `Task`, and `sheet`, `dates` and `decimal`, as for `read_table`. Unless `explain` is off, a few percent of
    the budget go to `model.explanation`, which holds the columns' importance and effects.

    It gives a `Model`, or for a list of targets a `ManyTargets`, whose models may form a `chain`.
    With `cluster`, a Dask scheduler's address or a `Client`, the candidates are trained there.
    `memory`, such as "8GB", caps the memory of all processes together. A table too large for it is sampled.

    >>> from sklearn.datasets import load_iris
    >>> model = fit(load_iris(as_frame=True).frame, "target", trials=2)
    >>> model.estimate.high < model.baseline.value
    True
    """
    started = time.time()
    plan = Plan(
        budget,
        trials,
        metric,
        costs,
        cv,
        learners,
        refit,
        seed,
        explain,
        select,
        combine,
        shape,
        search,
        warm_start,
        replay,
        memory,
    )
    with (
        Workers(jobs, cluster=cluster, most=plan.room.most_workers) as workers,
        Display(plan, progress) as display,
    ):
        targets = list(target) if isinstance(target, list | tuple) else [target]
        return fit_table(
            table, targets, about_table, plan, chain, workers, lambda *_: out, display, started, test
        )


def fit_table(
    table: Any,
    targets: Sequence[Any],
    options: Mapping[str, Any],
    plan: Plan,
    chain: bool,
    workers: Workers,
    out: Callable[[str, dict[str, Any]], str | os.PathLike[str] | None],
    display: Display,
    started: float,
    test: Any,
) -> Model | ManyTargets:
    """`out` gives the run folder, from the table's name and the run's identity."""
    if not isinstance(table, Task) and targets[:1] != [None]:
        # Several targets need the table's own cells for longer, and a second matrix.
        sampler = Sampler(plan.room, plan.seed, copies=min(len(targets), 2) or 1)
        table = open_sample(table, reading_of(options), sampler)
    if len(targets) > 1:
        from foldwise.workflows.many import fit_many, identity_of, make_tasks

        tasks = make_tasks(table, targets, options)
        folder = out(tasks[0].name, identity_of(tasks, plan, chain))
        return fit_many(tasks, plan, chain, workers, folder, display, started, open_test(test, options))
    if chain:
        raise FoldwiseError("--chain links several targets. Give --target for each.")
    tasks = [make_task(table, next(iter(targets), None), options)]
    folder = out(tasks[0].name, plan.identity(tasks[0]))
    test = open_test(test, options)
    recipe = recipe_of(tasks, plan, test)
    # The task is handed over and not kept, so that it is freed when the audit makes a narrower one.
    return fit_task(tasks.pop(), plan, workers, folder, display, started, test, recipe=recipe)


def open_test(test: Any, options: Mapping[str, Any]) -> Table | None:
    return None if test is None else open_table(test, replace(reading_of(options), sheet=None))


def reading_of(options: Mapping[str, Any]) -> Reading:
    return Reading(**{name: options[name] for name in ("sheet", "dates", "decimal") if name in options})


def make_task(table: Any, target: str | None, options: Mapping[str, Any]) -> Task:
    """A task from the keyword options that the public functions share."""
    if isinstance(table, Task):
        if target is not None or options:
            raise FoldwiseError("a Task already says what its columns are for. Give those options to Task.")
        return table
    if target is None:
        raise FoldwiseError("say which column to predict, with target=.")
    return Task(table, target, **options)


def fit_task(
    task: Task,
    plan: Plan,
    workers: Workers,
    out: str | os.PathLike[str] | None = None,
    display: Display | None = None,
    started: float | None = None,
    test: Table | None = None,
    *,
    folds: Folds | None = None,
    search: bool = True,
    recipe: Recipe | None = None,
) -> Model:
    """Audit, draw folds, search, combine and save. The budget runs from `started`, a `time.time()`.

    `folds` may be given. Without `search`, the model is made of what the ledger already holds.
    With a `recipe` this is a user's whole fit, and a folder that is kept gets its report.
    """
    display, started = display or Display(plan), started or time.time()
    measure, identity = plan.measure(task), plan.identity(task)
    started += compile_kernels()
    checked = audit(task, plan.seed, keep_columns=plan.positional)
    learners, lacking = _available(plan, checked.task)
    task, structure = checked.task, structure_of(checked.task, checked.together)
    if test is not None:
        task.schema.encode(test.take(np.arange(min(len(test), 1))))  # a missing column is better found now
        test.find(task.target.name)
    if task.roles.baseline:
        read_values(task.table, task.roles.baseline, task.target)  # and so is an unreadable one
    if plan.replayed:
        plan.replayed.check(plan.identity(task))
    if plan.warm:
        plan.warm.candidates(task.target.name, learners, selecting=False)  # or none may suit
    folds = folds or (draw_sealed if plan.how == "stack" else draw_folds)(task, structure, plan.cv, plan.seed)
    started += workers.ready()
    workers.room = plan.room.for_candidates(*task.X.shape)
    problem = Problem.of(task, structure, folds, measure.inner, plan.seed)
    if fixed_memory(problem, task.schema.width) > _MOST_HELD_OUT * workers.room:
        raise FoldwiseError(
            f"{folds.description} scores {len(folds.scored):,} rows, which {plan.room} of memory cannot hold "
            "for each candidate. Give --cv holdout:0.05, or a larger --memory."
        )
    with open_run(out, identity) as folder, ExitStack() as files:
        memory = plan.room.for_candidate(*task.X.shape)
        problem = replace(problem, folds=folder.settle_folds(folds), selector=plan.selector, memory=memory)
        if workers.local and task.X.nbytes > _SENT_BYTES:
            problem.travel_as(files.enter_context(row_file(task.X, folder.path)))
        ledger = Ledger(folder.ledger)
        folder.check_ledger(ledger, problem.folds)
        if 0 not in ledger:
            ledger.append(*run_trial(problem, BASELINE, math.inf, math.inf))
        findings, reporting = (
            (*checked.findings, *lacking),
            start_report(folder, plan.seconds) if recipe else 0.0,
        )
        run = Run(task, plan, problem, ledger, learners, findings, started + plan.seconds, reporting)
        interrupted = search and fill_ledger(run, workers, folder, display, started)
        display.stage("Blending and estimating")
        model = assemble(run, workers, interrupted, copied=checked.together is not None)
        if test is not None:
            card = evaluate(model, test, metric=measure).to_dict()
            model = replace(model, summary=replace(model.summary, test=card))
        if plan.explain and not interrupted:
            display.stage("Explaining")
            with suppress(KeyboardInterrupt):  # the model is worth saving without it
                model = replace(model, explanation=overview(run, model, workers.threads))
        model = reviewed(model, task, problem, {trial.name: trial.clock for trial in ledger.trials})
        return conclude(folder, replace(model, recipe=recipe), started)


def _available(plan: Plan, task: Task) -> tuple[list[Learner], list[Finding]]:
    """The learners that can take this table here, and a finding for each that was asked for and cannot."""
    learners, reasons = usable(plan.wanted, Outline.of(task))
    if plan.shape and "cnn" in reasons:
        raise FoldwiseError(reasons["cnn"])
    findings = [
        Finding("learner_unavailable", (), f"The search went without {name}.", {"learner": name}, reason)
        for name, reason in reasons.items()
        if not plan.interpretable
    ]
    return learners, findings
