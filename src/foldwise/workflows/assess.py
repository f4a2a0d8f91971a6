"""Deeper questions about a table than one estimate can answer."""

import importlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.audit.run import audit
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.assessment.answer import Answer
from foldwise.evaluation.assessment.bench import Bench
from foldwise.evaluation.assessment.bias_variance import bias_variance
from foldwise.evaluation.assessment.diagnosis import diagnose
from foldwise.evaluation.assessment.over_capacity import over_capacity
from foldwise.evaluation.assessment.over_iterations import over_iterations
from foldwise.evaluation.assessment.over_rows import over_rows
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.kernels import compile_kernels
from foldwise.learners.learner import Candidate, Learner, Outline
from foldwise.learners.registry import find_learners, usable
from foldwise.metrics.measure import Measure
from foldwise.model.folder import RunFolder, open_run
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.splits.folds import Folds
from foldwise.splits.structure import Structure
from foldwise.trials.problem import Problem
from foldwise.trials.workers import Workers
from foldwise.workflows.assessment import Assessment, Context
from foldwise.workflows.concluding import conclude, start_report
from foldwise.workflows.fit import make_task
from foldwise.workflows.individual import individual
from foldwise.workflows.nested import nested
from foldwise.workflows.plan import Plan
from foldwise.workflows.progress import Display
from foldwise.workflows.recipe import recipe_of

# In the order they are asked, each with its claim on the time that is left. Whole fits come last, since they
# use all they are given, and the others hand on what they do not need.
QUESTIONS = {
    "rows": 3.0,
    "iterations": 2.0,
    "capacity": 3.5,
    "diagnosis": 1.0,
    "bias_variance": 4.0,
    "individual": 5.0,
    "nested": 5.0,
}
_SETS = {"curves": ("rows", "iterations", "capacity", "diagnosis")}
# One flexible and one rigid learner, to show which way another errs.
_YARDSTICKS = ("lightgbm", "linear")
_OUTER_FOLDS = 5
_ENOUGH_UNITS = 2500
# Of the budget, for summing up the last answer.
_RESERVE = 0.02


def assess(
    table: Any,
    target: str | None = None,
    *,
    ask: str | Sequence[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    budget: float | None = None,
    trials: int | None = None,
    metric: str | Measure | None = None,
    costs: str | Mapping[str, float] | None = None,
    cv: str | int | None = None,
    learners: str | Sequence[str | Learner] | None = None,
    search: str | None = None,
    refit: bool = False,
    jobs: int | None = None,
    cluster: Any = None,
    seed: int = 0,
    progress: bool | None = None,
    **about_table: Any,
) -> Assessment:
    """Say whether a learner underfits or overfits, whether more data would help, and how well `fit` does.

    `ask` names some of `rows`, `iterations`, `capacity` and `diagnosis` (together, `curves`),
    `bias-variance`, `individual` and `nested`. By default it is all of them, with `individual` only if there
    is a `group`. The curves and `bias-variance` describe the first of `learners`, or LightGBM. `out` saves
    the individual models as one model, and then only they are asked about by default. The other options are
    those of `fit`, and `budget` covers the whole call.

    >>> from sklearn.datasets import load_iris
    >>> found = assess(load_iris(as_frame=True).frame, "target", ask="rows", learners="linear", trials=1)
    >>> found.rows.steps
    (15, 30, 60, 120)
    """
    started = time.time()
    plan = Plan(budget, trials, metric, costs, cv, learners, refit, seed, search=search)
    with Workers(jobs, cluster=cluster) as workers:
        task = make_task(table, target, about_table)
        return assess_task(task, plan, ask, workers, out, Display(plan, progress), started)


def assess_task(
    task: Task,
    plan: Plan,
    ask: str | Sequence[str] | None,
    workers: Workers,
    out: str | os.PathLike[str] | None,
    display: Display,
    started: float,
) -> Assessment:
    """The budget runs from `started`, a `time.time()`."""
    questions, measure = _questions(ask, task, out is not None), plan.measure(task)
    subject, *yardsticks = _candidates(plan, task)
    started += compile_kernels()
    checked = audit(task, plan.seed, keep_columns=plan.positional)
    if not checked.task.schema.columns:
        raise FoldwiseError(
            f"every column of {task.name} is constant or an identifier. Add one to learn from."
        )
    structure = structure_of(checked.task, checked.together)
    folds = _outer_folds(task, structure, plan)
    problem = Problem.of(checked.task, structure, folds, measure.inner, plan.seed)
    scoring = Scoring(problem, measure, task.target.positive, plan.parsed_costs, task.roles.time)
    some = _enough_folds(folds, structure) if plan.cv is None and not task.roles.folds else folds
    started += workers.ready()
    deadline = started + (1 - _RESERVE) * plan.seconds
    bench = Bench(replace(scoring, problem=replace(problem, folds=some)), workers, deadline)
    saved = None

    def compare(folder: RunFolder | None) -> Answer:
        nonlocal saved
        answer, model = individual(bench, task, plan, keep=folder is not None)
        if folder and model:
            recipe = recipe_of([task], plan, verb="assess", out="RUN")
            saved = conclude(folder, replace(model, recipe=recipe), started)
        return answer

    identity = plan.identity(task) | {"limit": "individual models"}
    with nullcontext() if out is None else open_run(out, identity) as folder:
        bench.deadline -= start_report(folder, plan.seconds) if folder else 0.0
        ways: dict[str, Callable[[], Answer]] = {
            "rows": lambda: over_rows(bench, subject),
            "iterations": lambda: over_iterations(bench, subject),
            "capacity": lambda: over_capacity(bench, subject),
            "diagnosis": lambda: diagnose(bench, subject, yardsticks),
            "bias_variance": lambda: bias_variance(bench, subject, yardsticks),
            "individual": lambda: compare(folder),
            "nested": lambda: nested(bench, scoring, task, plan),
        }
        answers, unanswered, interrupted = _answer({name: ways[name] for name in questions}, bench, display)
    if not answers and not interrupted:
        raise FoldwiseError(f"no answer to {questions[0]!r}: {unanswered[questions[0]]}")
    class_rows = np.bincount(task.y).tolist() if task.target.classes else []
    on_folds = questions != ["individual"]
    return Assessment(
        target=task.target.name,
        task=task.target.task,
        metric=measure.name,
        higher_is_better=measure.higher_is_better,
        resampling=some.description if on_folds else None,
        findings=(*checked.findings, *(scoring.too_brief(folds.scored) if on_folds else ())),
        unanswered=unanswered,
        interrupted=interrupted,
        seconds=round(time.time() - started, 2),
        model=saved,
        context=Context(task.name, task.table.names, task.target.classes, class_rows),
        **answers,
    )


def _answer(
    ways: dict[str, Callable[[], Answer]], bench: Bench, display: Display
) -> tuple[dict[str, Any], dict[str, str], bool]:
    """The answers, why each other question has none, and whether Ctrl-C was the cause."""
    answers: dict[str, Any] = {}
    unanswered: dict[str, str] = {}
    claims, count = [QUESTIONS[name] for name in ways], bench.workers.count
    try:
        bench.run(_warm_up, [()] * count, [1] * count)
        for place, (name, way) in enumerate(ways.items()):
            display.say(f"Question {place + 1} of {len(ways)}: {name}")
            now = time.time()
            bench.until = now + (bench.deadline - now) * claims[place] / sum(claims[place:])
            try:
                answers[name] = way()
            except FoldwiseError as error:
                unanswered[name] = str(error)
    except KeyboardInterrupt:
        bench.workers.abandon()
        stopped = {name: "it was stopped." for name in ways if name not in answers}
        return answers, stopped | unanswered, True
    return answers, unanswered, False


def _warm_up(scoring: Scoring, seconds: float) -> None:
    """A worker's first fit would otherwise spend its whole share of the time on loading."""
    compile_kernels()
    importlib.import_module("sklearn.linear_model")


def _questions(ask: str | Sequence[str] | None, task: Task, saving: bool) -> list[str]:
    sets = _SETS | {"all": tuple(name for name in QUESTIONS if task.roles.group or name != "individual")}
    wanted = {"individual"} if saving else set()
    for given in ",".join([ask] if isinstance(ask, str) else ask or wanted or ["all"]).split(","):
        name = given.strip().lower().replace("-", "_")
        if name not in QUESTIONS and name not in sets:
            known = (each.replace("_", "-") for each in (*QUESTIONS, *sets))
            raise FoldwiseError(f"there is no question {given!r}. {suggest(given, known)}")
        wanted.update(sets.get(name, (name,)))
    if "individual" in wanted and not task.roles.group:
        what = "--out saves individual models, which need" if saving else "individual models need"
        raise FoldwiseError(f"{what} the column that says whose each row is. Give it with --group.")
    return [name for name in QUESTIONS if name in wanted]


def _candidates(plan: Plan, task: Task) -> list[Candidate]:
    """The learner to study, then its yardsticks. Picking it by its scores would make those scores flatter."""
    named = usable(plan.wanted, Outline.of(task))[0] if plan.learners else []
    learners = {learner.name: learner for learner in named}
    learners |= {each.name: each for each in find_learners(_YARDSTICKS) if each.name not in learners}
    return [Candidate(name, learner) for name, learner in learners.items() if not learner.lacks()]


def _outer_folds(task: Task, structure: Structure, plan: Plan) -> Folds:
    folds = draw_folds(task, structure, plan.cv, plan.seed)
    if folds.sealed is not None or folds.scheme == ".632+":
        other = "bootstrap" if folds.sealed is None else "holdout"
        raise FoldwiseError(
            f"--cv {folds.scheme} is a way to score one fitted model. For assess, use --cv {other}."
        )
    if plan.cv is None and folds.scheme == "stratified" and len(folds) > _OUTER_FOLDS:
        return draw_folds(task, structure, _OUTER_FOLDS, plan.seed)
    return folds


def _enough_folds(folds: Folds, structure: Structure) -> Folds:
    """One learner's many fits are scored on only as many folds as hold out plenty of independent units."""
    held = np.cumsum([structure.take(fold.test).unit_codes()[1] for fold in folds.folds])
    count = int(np.searchsorted(held, _ENOUGH_UNITS)) + 1
    if structure.times is not None or count >= len(folds):
        return folds
    words = f"{folds.description} ({count} of the folds for the curves and for bias and variance)"
    return replace(folds, description=words, folds=folds.folds[:count])
