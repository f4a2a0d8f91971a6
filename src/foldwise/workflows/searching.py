"""Run the search that a plan asks for."""

import time
from functools import cache

import numpy as np

from foldwise.arrays import Floats
from foldwise.model.folder import RunFolder
from foldwise.search.auto import Auto
from foldwise.search.loop import Allowance, run_search
from foldwise.search.portfolio import black_boxes
from foldwise.search.selecting import Selecting
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Workers
from foldwise.workflows.progress import Display
from foldwise.workflows.run import Run


def fill_ledger(run: Run, workers: Workers, folder: RunFolder, display: Display, started: float) -> bool:
    """Fill the ledger, and say whether Ctrl-C cut that short."""
    plan, problem, ledger = run.plan, run.problem, run.ledger
    if not run.task.schema.columns or folder.searched >= plan.seconds:
        return False
    if len(ledger.trials) > 1:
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
        yardsticks = black_boxes() if plan.interpretable else []
        search = (Selecting if plan.select else Auto)(problem, run.learners, blend, yardsticks)
        run_search(problem, search, ledger, workers, Allowance(origin, deadline, plan.trials), show)
    except KeyboardInterrupt:
        workers.abandon()
        display.say("Stopped. Keeping the best model so far; the same command carries on from here.")
        return True
    if not plan.trials:
        folder.finish_search(plan.seconds)
    return False
