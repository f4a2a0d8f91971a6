"""A table made ready for a benchmark: read, audited and split once for all the learners."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from foldwise.audit.run import audit
from foldwise.data.findings import DataWarning, Finding
from foldwise.data.memory import UNNAMED
from foldwise.data.reading import read_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.metrics.measure import Measure
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.splits.folds import Folds
from foldwise.trials.problem import Problem
from foldwise.workflows.experiment.description import PLAN_OPTIONS, Listed
from foldwise.workflows.experiment.fingerprint import fingerprint
from foldwise.workflows.fit import make_task
from foldwise.workflows.plan import Plan

if TYPE_CHECKING:
    import pandas as pd

FOLDS = 10
_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".jsonl", ".json", ".arff", ".gz", ".bz2", ".xz"}


@dataclass(frozen=True, eq=False)
class Arena:
    """`task` is the table as it was given. `problem` lacks the columns that the audit found useless."""

    name: str
    task: Task
    plan: Plan
    problem: Problem
    findings: tuple[Finding, ...]

    @cached_property
    def measure(self) -> Measure:
        return self.plan.measure(self.task)

    @cached_property
    def key(self) -> str:
        """All about the table that a fit on it can depend on. That leaves out its name and its measure."""
        problem = self.problem
        splits = [(fold.train, fold.test) for fold in problem.folds.folds]
        settings = problem.seed, str(self.plan.parsed_costs), sorted(self.task.typed), problem.schema.names
        return fingerprint((self.task.fingerprint, settings, splits)).digest

    @cached_property
    def frame(self) -> "pd.DataFrame":
        """The features as `read_table` gives them."""
        task = self.task
        # With its target, no row is empty and skipped.
        columns = {name: task.table.columns[name] for name in (*task.schema.names, task.target.name)}
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            frame = read_table(replace(task.table, columns=columns, hidden=frozenset()))
        for column, values in zip(task.schema.columns, task.by_column, strict=True):
            if column.name in task.typed:
                frame[column.name] = (
                    values if column.kind == "number" else frame[column.name].astype("category")
                )
        return frame[list(task.schema.names)]


def open_arenas(tables: Sequence[Listed], seed: int) -> list[Arena]:
    """Read every table before any is fitted, so that a mistake in the last is not found hours later."""
    arenas = [_open(listed, number, seed) for number, listed in enumerate(tables, start=1)]
    firsts: dict[str, Arena] = {}
    for arena in arenas:
        if (first := firsts.setdefault(arena.task.fingerprint, arena)) is not arena:
            raise FoldwiseError(
                f"{first.name!r} and {arena.name!r} hold the same data, and would count as two data sets. "
                "Leave one out."
            )
    # Namesakes are told apart by their targets if that is enough, and otherwise by their places.
    for label in (lambda at: arenas[at].task.target.name, lambda at: at + 1):
        counts = Counter(arena.name.casefold() for arena in arenas)
        names = [a.name + f" ({label(at)})" * (counts[a.name.casefold()] > 1) for at, a in enumerate(arenas)]
        if len(set(map(str.casefold, names))) == len(names):
            break
    return [replace(arena, name=name) for arena, name in zip(arenas, names, strict=True)]


def _open(listed: Listed, number: int, seed: int) -> Arena:
    options = dict(listed.options)
    settings = {name: options.pop(name) for name in PLAN_OPTIONS if name in options}
    given = listed.source.name if isinstance(listed.source, Task) else listed.source
    name = listed.name or (_stem(given) if isinstance(given, str | os.PathLike) else "") or f"table {number}"
    try:
        if not isinstance(listed.source, Task) and "target" not in options:
            raise FoldwiseError("say which column to predict, with --target.")
        # A Task has its own target, and may stand beside tables that need the option.
        target = options.pop("target", None)
        task = make_task(listed.source, None if isinstance(listed.source, Task) else target, options)
        settings.setdefault("cv", FOLDS if task.fold_labels is None else None)
        plan = Plan(**settings, seed=seed)
        loss, checked = plan.measure(task).inner, audit(task, seed)
        if not checked.task.schema.columns:
            raise FoldwiseError("every column is constant or an identifier. Leave the table out.")
        structure = structure_of(checked.task, checked.together)
        folds = _scored_apart(draw_folds(checked.task, structure, plan.cv, seed))
    except FoldwiseError as error:
        raise FoldwiseError(str(error) if f"{name}." in str(error) else f"in {name}, {error}") from error
    return Arena(name, task, plan, Problem.of(checked.task, structure, folds, loss, seed), checked.findings)


def _stem(source: str | os.PathLike[str]) -> str:
    path = Path(source)
    while path.suffix.lower() in _SUFFIXES:
        path = path.with_suffix("")
    return "" if source in (UNNAMED, "-") else path.name


def _scored_apart(folds: Folds) -> Folds:
    if folds.sealed is not None or folds.scheme == ".632+":
        other = "bootstrap" if folds.sealed is None else "holdout"
        raise FoldwiseError(f"--cv {folds.scheme} is for estimating one model. In a benchmark, use {other}.")
    if np.median([len(fold.test) for fold in folds.folds]) < 2:
        raise FoldwiseError(
            "a benchmark scores each fold by itself, and these hold one row. Give a smaller --cv."
        )
    return folds
