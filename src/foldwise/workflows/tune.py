"""Tune any objective with any strategy."""

import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError, suggest
from foldwise.search.driver import drive
from foldwise.search.objective import Objective, Outcome, evaluate
from foldwise.search.registry import find_strategy, strategy_name
from foldwise.search.strategy import Proposal, Settings, Setup
from foldwise.search.tuning import Evaluation, Tuning
from foldwise.spaces.cube import Cube
from foldwise.spaces.dimensions import Choice, Real, When, ordered
from foldwise.trials.job import ClusterLost
from foldwise.trials.workers import Deadline, Done, Job, Workers
from foldwise.workflows.limits import check_limits

DEFAULT_TRIALS = 50
_GRACE_SECONDS = 0.5
# An objective that fails this often before it ever succeeds is taken to be broken.
_MOST_FAILURES = 100


def tune(
    objective: Callable[..., Any],
    space: Mapping[str, Real | Choice | When],
    *,
    search: str = "bayes-gp",
    trials: int | None = None,
    budget: float | None = None,
    higher_is_better: bool = False,
    fidelity: float | tuple[float, float] | None = None,
    start: Settings | Sequence[Settings] = (),
    jobs: int | None = 1,
    cluster: Any = None,
    seed: int = 0,
) -> Tuning:
    """Find the settings in a space for which `objective(settings)` is least, or greatest.

    It stops after the cost of `trials` full trainings, 50 by default, with the same result on any number of
    `jobs`. Or it stops after `budget` seconds. The settings in `start` are tried first. An evaluation that
    raises, or gives no finite number, is recorded as failed. With `cluster`, a Dask scheduler's address or a
    `Client`, evaluations run on all its workers, or on `jobs` of them if that is above 1.

    So that halving, hyperband and bohb can save work, the objective may take an argument `fidelity`, or
    yield its value after each step of training. The option `fidelity` gives the most, or the least and most.

    >>> found = tune(lambda settings: (settings["x"] - 2) ** 2, {"x": Real(-5, 5)}, trials=20)
    >>> round(found.best["x"], 1)
    2.0
    """
    check_limits(budget, trials, seed)
    started, trials = time.time(), None if budget else trials or DEFAULT_TRIALS
    goal, cube = Objective.of(objective, fidelity, higher_is_better), Cube(ordered(space))
    starts = [_checked(each, cube) for each in (start if isinstance(start, list | tuple) else [start])]
    ratio, continues = goal.most / goal.least, not goal.takes_fidelity
    strategy = find_strategy(search)(Setup(cube.space, seed, trials, ratio, starts, continues=continues))
    deadline, interrupted = started + (budget or math.inf), False
    made: dict[int, Evaluation] = {}

    def job_for(proposal: Proposal) -> Job:
        kill_at = deadline + _GRACE_SECONDS if proposal.number > 1 else math.inf
        return Job(proposal.number, evaluate, None, (Deadline(deadline),), kill_at, may_idle=True)

    def tell(proposal: Proposal, done: Done) -> None:
        outcome = done.value or Outcome(math.nan, proposal.fidelity)
        saved = proposal.fidelity - outcome.reached
        strategy.tell(proposal.number, outcome.loss, done.seconds, outcome.hopeless, saved)
        made[proposal.number] = _evaluation(goal, proposal, outcome, done, time.time() - started)
        if len(made) == _MOST_FAILURES and all(math.isnan(each.value) for each in made.values()):
            strategy.close()

    try:
        with Workers(None if jobs == 1 else jobs, in_place=jobs == 1, cluster=cluster) as workers:
            excused = workers.ready()
            started, deadline = started + excused, deadline + excused
            drive(strategy, workers, goal, job_for, tell, deadline)
    except (KeyboardInterrupt, ClusterLost) as stop:
        if all(math.isnan(each.value) for each in made.values()):
            raise
        if isinstance(stop, ClusterLost):
            warnings.warn(
                f"The cluster was lost after {len(made)} evaluations, which are kept.", stacklevel=2
            )
        interrupted = True
    evaluations = tuple(made[number] for number in sorted(made))
    if all(math.isnan(each.value) for each in evaluations):
        reason = evaluations[0].status.removeprefix("failed: ").rstrip(".")
        raise FoldwiseError(f"the objective failed every time. With {evaluations[0].settings}: {reason}.")
    points = np.array([strategy.results[each.number].point for each in evaluations])
    about = strategy_name(search), "value", bool(higher_is_better)
    found = Tuning(*about, evaluations, tuple(cube.names), cube.options, points, interrupted)
    if found.fidelity < goal.amount(1):
        warnings.warn(
            f"No settings were trained in full, so the best is that at fidelity {found.fidelity:.3g} of "
            f"{goal.most:g}. Allow more trials or time.",
            stacklevel=2,
        )
    return found


def _evaluation(
    goal: Objective, proposal: Proposal, outcome: Outcome, done: Done, clock: float
) -> Evaluation:
    ending = (
        "hopeless" if outcome.hopeless else "cut short" if outcome.reached < proposal.fidelity else "done"
    )
    return Evaluation(
        proposal.number,
        str(proposal.origin),
        goal.sign * outcome.loss,
        goal.amount(outcome.reached),
        outcome.reached - (0 if goal.takes_fidelity else proposal.since),
        done.seconds,
        clock,
        f"failed: {done.error}" if done.error else ending,
        proposal.settings,
    )


def _checked(settings: object, cube: Cube) -> Settings:
    """A start must be a point of the space. Settings that do not matter there are dropped."""
    if not isinstance(settings, Mapping):
        raise FoldwiseError(
            "start takes a dict of settings, such as an earlier search's .best, or a list of them, "
            f"not a {type(settings).__name__}."
        )
    nearest = cube.settings(cube.point(dict(settings)))
    if unknown := [name for name in settings if name not in cube.space]:
        raise FoldwiseError(f"the space has no setting {unknown[0]!r}. {suggest(unknown[0], cube.space)}")
    for name, value in nearest.items():
        if name not in settings:
            raise FoldwiseError(f"the start {settings} lacks {name!r}.")
        given = settings[name]
        if not (
            given is value or (math.isclose(given, value) if isinstance(value, float) else given == value)
        ):
            raise FoldwiseError(f"the start has {name}={given!r}, but the space allows {cube.space[name]}.")
    return {name: settings[name] for name in nearest}
