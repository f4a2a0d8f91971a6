"""Run the whole of `fit` on parts of a table, and so inside each outer fold."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.findings import counted
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.bench import OUT_OF_TIME, Bench, failure
from foldwise.evaluation.assessment.nested import Nested, OuterFold
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.model.model import Model
from foldwise.workflows.fit import fit_task
from foldwise.workflows.plan import Plan

# A fit may overrun its budget a little, and still has to predict.
_BUDGET_SHARE = 0.9
_LEAST_SECONDS = 0.4


def nested(bench: Bench, scoring: Scoring, task: Task, plan: Plan) -> Nested:
    """`task` is not yet audited, so that each fit drops columns by its own rows."""
    folds, fits, started = scoring.problem.folds.folds, [], time.time()
    models = whole_fits(bench, task, plan, [fold.train for fold in folds])
    for fold, model in zip(folds, models, strict=True):
        values = values_for(model, task, fold.test)
        leader = max(model.summary.leaderboard, key=lambda standing: standing.weight).candidate
        held = scoring.predictions(fold.test, values, model.rule)
        fits.append(OuterFold(held, model.estimate, leader, finished(model)))
    effort = counted(plan.trials, "trial") if plan.trials else f"{(time.time() - started) / len(folds):.1f} s"
    return Nested.of(scoring, fits, effort)


def whole_fits(
    bench: Bench, task: Task, plan: Plan, trainings: Sequence[Ints], part: float = 1.0
) -> Iterator[Model]:
    """A fit on each set of rows in turn. They share `part` of the question's time equally."""
    plan = inner_plan(plan)
    seconds = part * bench.seconds
    end, each = time.time() + seconds, _BUDGET_SHARE * seconds / len(trainings)
    for place, rows in enumerate(trainings):
        what = f"the fit on {len(rows):,} of the rows"
        budget = min(each, (end - time.time()) / (len(trainings) - place))
        if each < _LEAST_SECONDS or time.time() + _LEAST_SECONDS > bench.deadline:
            raise failure(what, OUT_OF_TIME)
        limited = plan if plan.trials else replace(plan, budget=max(budget, _LEAST_SECONDS))
        try:
            model = fit_task(inner_task(task, rows), limited, bench.workers)
        except FoldwiseError as error:
            raise failure(what, str(error)) from error
        if model.summary.interrupted:
            raise KeyboardInterrupt
        if model.features and not finished(model):
            failed = [each.status for each in model.summary.leaderboard if each.status.startswith("failed: ")]
            raise failure(what, failed[0].removeprefix("failed: ") if failed else OUT_OF_TIME)
        yield model


def inner_plan(plan: Plan) -> Plan:
    """The user's folds are the outer ones, so a fit inside one draws its own. A gap in time carries over."""
    return replace(plan, cv=plan.cv if "gap" in str(plan.cv).lower() else None, explain=False)


def inner_task(task: Task, rows: Ints) -> Task:
    """Each row once, since a bootstrap sample's repeats would land on both sides of the fit's own folds."""
    roles = replace(task.roles, folds=None, baseline=None)
    return task.take(np.unique(rows)).changed(fold_labels=None, roles=roles)


def values_for(model: Model, task: Task, rows: Ints) -> Floats:
    return model.values(as_seen_by(model, task.take(rows)).X)


def as_seen_by(model: Model, task: Task) -> Task:
    """The task without the columns that the model's audit dropped."""
    return task.without(set(task.schema.names) - set(model.features))


def finished(model: Model) -> int:
    """How many of its candidates did."""
    return sum(
        each.learner != "baseline" and not each.status.startswith("failed")
        for each in model.summary.leaderboard
    )
