"""Run learners against tables, on splits that they all share."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from foldwise.data.findings import joined, listed
from foldwise.data.writing import refuse_overwrite
from foldwise.errors import FoldwiseError, suggest
from foldwise.model.folder import open_run
from foldwise.trials.workers import Workers, dismiss_workers
from foldwise.workflows.experiment.arena import open_arenas
from foldwise.workflows.experiment.description import Experiment, describe
from foldwise.workflows.experiment.entrants import find_entrants
from foldwise.workflows.experiment.fold_work import Field
from foldwise.workflows.experiment.own_estimator import Own
from foldwise.workflows.experiment.result import Benchmark, files_in
from foldwise.workflows.experiment.schedule import Contest, Progress, run_contests
from foldwise.workflows.experiment.table_result import HeldFold, TableResult


def benchmark(
    tables: Any,
    learners: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    cluster: Any = None,
    progress: bool | None = None,
    **about_tables: Any,
) -> Benchmark:
    """Fit every learner on every fold of every table. `foldwise.compare` judges the result.

    `tables` is a list of `Task`s, paths or data frames, a dict of them by name, or the path of a TOML file.
    `learners` is a list, or a dict by name, of catalogue names, "baseline", "auto" for all of `fit`, and
    estimators. With `out`, the run is saved there, and a later call fits only what is new or has changed.
    A fit that takes more than `time_limit` seconds fails. With `cluster`, the fits run on Dask, as in `fit`.

    The other options are those of `fit`, for all tables: `target`, `metric`, `cv` (10 folds by default),
    `costs`, the roles of columns, and the `budget` or `trials` of "auto" on each fold. To set them for one
    table, give it as a dict, such as `{"table": frame, "target": "y", "metric": "auc"}`.

    >>> from sklearn.datasets import load_iris
    >>> result = benchmark(load_iris(as_frame=True).frame, ["linear", "baseline"], target="target", cv=5)
    >>> result.verdict.comparisons[0].different
    True
    """
    options = {"learners": learners, "out": out, "seed": seed, "time_limit": time_limit}
    return run_experiment(describe(tables, options | about_tables), jobs, progress, cluster=cluster)


def run_experiment(
    experiment: Experiment,
    jobs: int | None,
    progress: bool | None,
    control: str | None = None,
    cluster: Any = None,
) -> Benchmark:
    """A `control` that is to be tested afterwards is checked before anything is fitted."""
    started = time.time()
    entrants = find_entrants(experiment.learners, experiment.folders)
    if control is not None and control not in (names := [entrant.name for entrant in entrants]):
        raise FoldwiseError(f"the control {control!r} is not among the learners. {suggest(control, names)}")
    if any(entrant.editable for entrant in entrants):
        dismiss_workers()  # those that linger may have loaded the user's code before it was edited
    with Workers(jobs, cluster=cluster) as workers, Progress(progress) as display:
        if cluster is not None:  # the user's code is now packed whole, since other machines lack its files
            entrants = find_entrants(experiment.learners, experiment.folders)
        arenas = open_arenas(experiment.tables, experiment.seed)
        fields = [
            Field(arena.problem, {each.name: each.method(arena) for each in entrants}) for arena in arenas
        ]
        with open_run(experiment.out, {"command": "benchmark"}) as folder:
            for path in files_in(folder.path):
                refuse_overwrite(path, *(table.source for table in experiment.tables))
            contests = [
                Contest(arena, field, folder.ledger, experiment.time_limit)
                for arena, field in zip(arenas, fields, strict=True)
            ]
            fitted = run_contests(contests, workers, display)
            results, notes = tuple(map(_result, contests)), tuple(_notes(contests))
            result = Benchmark(results, notes, fitted, round(time.time() - started, 2))
            if folder.kept:
                result.save(folder.path)
    return result


def _result(contest: Contest) -> TableResult:
    arena, methods = contest.arena, contest.field.methods
    problem, task = arena.problem, arena.task
    counts: Counter[int] = Counter()
    folds = []
    for fold in problem.folds.folds:
        counts[fold.repeat] += 1
        weights, units = problem.weights_of(fold.test), problem.units(fold.test)
        held = task.source_rows[fold.test], problem.y[fold.test], weights, units.kind, units.index
        folds.append(HeldFold(fold.repeat + 1, counts[fold.repeat], fold.train_rows, *held))
    trials, gives = {name: contest.trials(name) for name in methods}, {n: m.gives for n, m in methods.items()}
    about = arena.name, task.target, arena.plan.parsed_costs, problem.folds.description, arena.findings
    return TableResult(*about, tuple(folds), trials, gives).scored_by(arena.measure)


def _notes(contests: Sequence[Contest]) -> Iterator[str]:
    """What the users' estimators were given, and what any learner warned of."""
    prepared: dict[tuple[str, ...], list[str]] = {}
    for name in contests[0].field.methods:
        own = {c.arena: method for c in contests if isinstance(method := c.field.methods[name], Own)}
        if tables := tuple(arena.name for arena, method in own.items() if method.frame is None):
            prepared.setdefault(tables, []).append(name)
        if unweighted := [a.name for a, m in own.items() if a.problem.weighted and not m.weight_option]:
            yield f"{name} takes no sample_weight, so it was fitted without weights on {listed(unweighted)}."
        if warnings := [trial.warning for c in contests for trial in c.trials(name) if trial.warning]:
            yield f"{name} warned in {len(warnings):,} of its fits, first with {warnings[0]}"
    for tables, names in prepared.items():
        where = f" on {listed(tables)}" if len(tables) < len(contests) else ""
        yield f"The features for {joined(names)} were imputed, encoded and standardised in each fold{where}."
