"""Fit several targets on the same folds: each on its own, or along a chain."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.audit.drift import Profile
from foldwise.audit.run import audit
from foldwise.combine.conformal import Conformal
from foldwise.combine.threshold import goal_of
from foldwise.data.findings import Finding, listed, urgent_first
from foldwise.data.reading import Table, open_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.evaluation.blind import blind_predictions
from foldwise.evaluation.corrected import WIDEN, Scored, corrected_estimate, headline, hidden_loss
from foldwise.evaluation.joint import Joint
from foldwise.kernels import compile_kernels
from foldwise.metrics.predictions import Predictions
from foldwise.model.chain import Chain, with_targets
from foldwise.model.folder import open_run
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.model.seen import OutOfFold, Seen
from foldwise.splits.draw import draw_folds, draw_sealed, structure_of
from foldwise.trials.problem import Problem
from foldwise.trials.workers import Workers
from foldwise.workflows.assemble import no_skill
from foldwise.workflows.concluding import conclude, start_report
from foldwise.workflows.evaluate import evaluate
from foldwise.workflows.fit import fit_task, make_task, reading_of
from foldwise.workflows.plan import Plan
from foldwise.workflows.progress import Display
from foldwise.workflows.recipe import recipe_of
from foldwise.workflows.review import reviewed

MOST_TARGETS, MOST_CHAINED = 100, 30
# Of the time that is left. The rest is for scoring and saving, and in a chain, for refitting too.
_SEARCH_SHARE, _CHAINED_SEARCH_SHARE = 0.95, 0.7
_PER_TARGET = (
    "leak",
    "no_skill",
    "imbalance",
    "rare_class",
    "conflicting_labels",
    "not_refitted",
    "stacking",
)


def make_tasks(table: Any, targets: Sequence[str], options: Mapping[str, Any]) -> list[Task]:
    """A task for each target, on the rows that have them all. No target is a feature of another."""
    table = open_table(table, reading_of(options))
    names, ignore = [table.find(name) for name in targets], options.get("ignore") or ()
    if not len(set(names)) == len(names) <= MOST_TARGETS:
        raise FoldwiseError(f"give each target once, and at most {MOST_TARGETS} of them.")
    if options.get("baseline"):
        raise FoldwiseError("--baseline is one column of predictions, so it goes with one target.")
    ignore = [ignore] if isinstance(ignore, str) else list(ignore)
    first = make_task(table, names[0], {**options, "ignore": ignore + names[1:]})
    # The features are read once. Each further task reads one of them, so as to have something to read.
    lean = {**options, "categorical": (), "numeric": ()}
    kinds = {
        key: [n for n in names if n in map(table.find, _listed(options.get(key)))]
        for key in ("categorical", "numeric")
    }
    others = [
        make_task(table, name, lean | kinds | {"ignore": set(table.names) - {name, first.schema.names[0]}})
        for name in names[1:]
    ]
    tasks = [first, *others]
    if len({task.target.task for task in tasks}) > 1:
        held = ", ".join(f"{task.target.name!r} {task.target.task}" for task in tasks[:8])
        raise FoldwiseError(
            f"the targets set different tasks ({held}). Fit them apart, or choose one with --task."
        )
    shared = np.flatnonzero(np.bincount(np.concatenate([task.source_rows for task in tasks])) == len(tasks))
    if not len(shared):
        raise FoldwiseError(f"no row of {table.name} has all of {listed(names)}. Fit them apart.")
    tasks = [task.take(np.isin(task.source_rows, shared)) for task in tasks]
    findings = tuple({each.message: each for task in tasks for each in task.findings}.values())
    return [tasks[0].changed(target=task.target, y=task.y, findings=findings) for task in tasks]


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def identity_of(tasks: Sequence[Task], plan: Plan, chain: bool) -> dict[str, Any]:
    each = [plan.identity(task) for task in tasks]
    return each[0] | {key: [own[key] for own in each] for key in ("data", "target")} | {"chain": chain}


def fit_many(
    tasks: Sequence[Task],
    plan: Plan,
    chain: bool,
    workers: Workers,
    out: str | os.PathLike[str] | None,
    display: Display,
    started: float,
    test: Table | None,
) -> ManyTargets:
    """Each target is a run of its own, in a numbered folder, with an equal share of the time that is left."""
    if chain:
        # A tree alone would be refitted at once, before the chain could be scored.
        plan = plan if plan.combine or plan.interpretable else replace(plan, combine="blend")
        _check_chain(tasks, plan)
    started += compile_kernels()
    checked = audit(tasks[0], plan.seed, keep_columns=plan.positional)
    base, structure = checked.task, structure_of(checked.task, checked.together)
    if test is not None:  # a missing column is better found now
        test.find_all([*base.schema.names, *(task.target.name for task in tasks)])
    structure = replace(structure, classes=_strata(tasks)) if base.target.classes else structure
    folds = (draw_sealed if chain or plan.how == "stack" else draw_folds)(base, structure, plan.cv, plan.seed)
    own = [base.changed(target=task.target, y=task.y, findings=()) for task in tasks]
    steps = [_reading_earlier(task, own[:place]) for place, task in enumerate(own)] if chain else own
    problems = [Problem.of(task, structure, folds, plan.measure(task).inner, plan.seed) for task in own]
    started += workers.ready()
    with open_run(out, identity_of(tasks, plan, chain)) as folder:
        stopped, reporting = False, start_report(folder, plan.seconds, len(tasks))

        def fit_each(plan: Plan, share: float) -> list[Model]:
            nonlocal stopped
            models: list[Model] = []
            end = time.time() + share * (started + plan.seconds - reporting - time.time())
            for place, task in enumerate(steps):
                display.say(f"Target {place + 1} of {len(steps)}: {task.target.name}")
                seconds = None if plan.trials else max((end - time.time()) / (len(steps) - place), 0.01)
                part = replace(plan, budget=seconds, explain=plan.explain and not chain)
                search = not stopped and folder.searched < plan.seconds
                models.append(
                    fit_task(
                        task, part, workers, folder.path / str(place), display, folds=folds, search=search
                    )
                )
                stopped |= models[-1].summary.interrupted
            if not plan.trials and not stopped:
                folder.finish_search(plan.seconds)
            return models

        models = fit_each(
            replace(plan, refit=plan.refit and not chain), _CHAINED_SEARCH_SHARE if chain else _SEARCH_SHARE
        )
        if chain:
            assert folds.sealed is not None
            values, decided = Chain(base.schema, tuple(models)).run(base.X[folds.sealed])
            parts = zip(
                fit_each(replace(plan, refit=True), _SEARCH_SHARE),
                own,
                problems,
                values.T,
                decided.T,
                strict=True,
            )
            models = [_as_linked(*part, plan, checked.together is not None) for part in parts]
        recipe = recipe_of(tasks, plan, test, chain=chain)
        models = [replace(model, recipe=recipe) for model in models]
        many = _together(base, problems[0], models, chain, checked.findings)
        if test is not None:
            many = replace(many, test=evaluate(many, test).to_dict())
        return conclude(folder, many, started)


def _check_chain(tasks: Sequence[Task], plan: Plan) -> None:
    if len(tasks) > MOST_CHAINED or any(len(task.target.classes) > 2 for task in tasks):
        raise FoldwiseError(f"--chain takes up to {MOST_CHAINED} targets, each of two classes or a number.")
    if (
        tasks[0].times is not None
        or plan.select
        or plan.positional
        or plan.way(plan.wanted) not in ("blend", "vote")
    ):
        raise FoldwiseError(
            "--chain scores its models before they are refitted, and adds columns of its own. "
            "So it cannot go with --time, --select, --shape, a stack or a model that stands alone."
        )


def _strata(tasks: Sequence[Task]) -> Ints:
    """Each row goes by the rarest class that it has in any target, which spreads every rare label evenly."""
    counts = np.column_stack([np.bincount(task.y)[task.y] for task in tasks])
    rarest = counts.argmin(axis=1)
    labels = np.column_stack([task.y for task in tasks])[np.arange(len(counts)), rarest]
    return np.unique(labels * len(tasks) + rarest, return_inverse=True)[1]


def _reading_earlier(task: Task, earlier: Sequence[Task]) -> Task:
    names = [each.target.name for each in earlier]
    values = (*task.by_column, *(each.y.astype(np.float64) for each in earlier))
    return task.changed(
        schema=with_targets(task.schema, names), by_column=values, typed=task.typed.union(names)
    )


def _as_linked(
    model: Model, task: Task, problem: Problem, values: Floats, decided: Floats, plan: Plan, copied: bool
) -> Model:
    """A step's own scores had the true targets before it to go by.

    These are the scores of the whole chain.
    """
    rows, measure = problem.folds.sealed, plan.measure(task)
    assert rows is not None
    values = np.column_stack([1 - values, values]) if problem.classes else values
    decisions = decided.astype(np.intp) if problem.classes else None
    weights = problem.weights_of(rows)
    held = Predictions(task.y[rows], values, decisions, weights, task.target.positive)
    scored = Scored(held, rows, np.full(len(rows), -1))
    blind = blind_predictions(model.constant, held, measure, plan.parsed_costs)
    advantage = corrected_estimate(problem, goal_of(measure, held.positive), scored, rival=blind)
    features = set(task.schema.names)
    findings = [
        each
        for each in model.findings
        if each.code != "no_skill" and features.issuperset(set(each.columns) - {task.target.name})
    ]
    summary = replace(
        model.summary,
        estimate=headline(problem, measure, scored),
        advantage=advantage,
        findings=(*no_skill(advantage), *findings),
    )
    linked = replace(
        model,
        summary=summary,
        error_size=None,
        conformal=Conformal.of(held, problem.units(rows)),
        seen=Seen.of(task.X, task.y, rows, copied),
        held=OutOfFold(
            task.source_rows[rows], scored.folds, held.y, values, decisions, hidden_loss(problem, scored)
        ),
    )
    return reviewed(linked, task, problem, model.review.clock if model.review else {})


def _together(
    base: Task, problem: Problem, models: Sequence[Model], chain: bool, found: Sequence[Finding]
) -> ManyTargets:
    """Shared folds score the same rows in the same order for every target."""
    used = {name for model in models for name in model.schema.names}
    base = base if chain else base.without([name for name in base.schema.names if name not in used])
    rows, classes = np.searchsorted(base.source_rows, models[0].held.rows), bool(base.target.classes)
    y = np.column_stack([model.held.y for model in models])
    said = np.column_stack([model.held.decisions if classes else model.held.values for model in models])  # type: ignore[misc]
    joint, units = (
        Joint([model.target for model in models], y, said, problem.weights[rows]),
        problem.units(rows),
    )
    blind = joint.blind([model.constant for model in models])
    own = [
        replace(each, message=f"For {model.target.name!r}: {each.message}")
        for model in models
        for each in model.findings
        if each.code in _PER_TARGET
    ]
    findings = urgent_first([*own, *(each for each in found if each.code not in _PER_TARGET)])
    scores, baselines = (each.estimates(units, problem.seed, WIDEN) for each in (joint, blind))
    return ManyTargets(
        base.schema,
        Profile.of(base.schema, base.X),
        tuple(models),
        chain,
        scores,
        baselines,
        findings,
        0.0,
    )
