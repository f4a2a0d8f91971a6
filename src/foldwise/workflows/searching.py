"""Run the search that a plan asks for."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from foldwise.arrays import Floats
from foldwise.learners.learner import Candidate
from foldwise.model.folder import RunFolder
from foldwise.search.auto import Auto
from foldwise.search.loop import Allowance, run_search
from foldwise.search.named import run_named
from foldwise.search.pipelines import Pipelines
from foldwise.search.portfolio import black_boxes
from foldwise.search.selecting import Selecting
from foldwise.selection.registry import KEEP
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Workers
from foldwise.workflows.progress import Display
from foldwise.workflows.run import Run


def fill_ledger(run: Run, workers: Workers, folder: RunFolder, display: Display, started: float) -> bool:
    """Fill the ledger, and say whether Ctrl-C cut that short."""
    plan, problem, ledger = run.plan, run.problem, run.ledger
    plan.note(run.task).write(folder.ledger)
    if not run.task.schema.columns or folder.searched >= plan.seconds:
        return False
    if 0 < len(ledger.trials) - 1 < (plan.trials or math.inf):
        display.say(f"Resuming after {len(ledger.trials) - 1} finished candidates.")
    origin = started - ledger.clock
    deadline = origin + plan.seconds - run.reserve(time.time() - origin)

    def blend(trials: list[Trial]) -> Floats:
        return run.combiner(trials, cells=10_000).blend(np.arange(len(problem.scored_y)))

    @cache
    def loss(trial: Trial) -> float:
        return problem.held_out_loss(trial.scores)  # type: ignore[arg-type]

    def show() -> None:
        display.trials(
            ledger.trials, {trial.number: loss(trial) for trial in ledger.trials if not trial.error}
        )

    try:
        allowed = Allowance(origin, deadline, plan.trials)
        if plan.replayed:
            plan.replayed.fill(run.task.target.name, problem, run.learners, ledger, workers, show)
        elif plan.strategy:
            pipelines, opening = Pipelines(problem, run.learners), _opening(run, _default(run, blend))
            run_named(problem, plan.strategy, pipelines, opening, ledger, workers, allowed, show)
        else:
            run_search(problem, _default(run, blend), ledger, workers, allowed, show)
    except KeyboardInterrupt:
        workers.abandon()
        display.say("Stopped. Keeping the best model so far; the same command carries on from here.")
        return True
    if not plan.trials:
        folder.finish_search(plan.seconds)
    return False


def _default(run: Run, blend: Callable[[list[Trial]], Floats]) -> Auto:
    """A warm start's candidates go first, though not before the ladder that finds the number of columns."""
    plan, yardsticks = run.plan, black_boxes() if run.plan.interpretable else []
    search = (Selecting if plan.select else Auto)(run.problem, run.learners, blend, yardsticks)
    rungs = sum(KEEP in candidate.changes for candidate in search.portfolio) if plan.select else 0
    search.portfolio[rungs:rungs] = _warm(run)
    return search


def _warm(run: Run) -> list[Candidate]:
    warm = run.plan.warm
    return warm.candidates(run.task.target.name, run.learners, bool(run.plan.select)) if warm else []


def _opening(run: Run, default: Auto) -> list[Candidate]:
    """What a named strategy starts from: the default's first candidate of each learner.

    A ladder of columns, a warm start and yardsticks stay whole.
    """
    opening: list[Candidate] = []
    warm = {candidate.name for candidate in _warm(run)}
    for each in default.portfolio:
        first = all(each.learner is not other.learner for other in opening)
        if each.learner not in run.learners or (run.plan.select and KEEP in each.changes):
            opening.append(each)
        elif first or each.name in warm:
            kept = {KEEP: opening[0].changes[KEEP]} if run.plan.select else {}
            opening.append(replace(each, changes=each.changes | kept))
    return opening
