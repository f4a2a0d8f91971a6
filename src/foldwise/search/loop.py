"""Keep the workers busy with the search's candidates, and put every result in the ledger."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from foldwise.learners.learner import Candidate
from foldwise.search.auto import Auto
from foldwise.trials.ledger import Ledger, run_trial
from foldwise.trials.problem import Problem
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Deadline, Done, Job, Workers

SHORTEST_TRIAL = 0.25
# A candidate watches the clock itself. It is killed only once it overruns by this much, or by its
# own allowance.
_GRACE_SECONDS = 0.5
# However small the budget, the first candidate gets this long, since a baseline alone is of no use.
_FIRST_SECONDS = 1.5


@dataclass(frozen=True)
class Allowance:
    """A number of `trials`, or the time until `deadline`. The run's clock read zero at `origin`."""

    origin: float
    deadline: float = math.inf
    trials: int | None = None


def run_search(
    problem: Problem,
    search: Auto,
    ledger: Ledger,
    workers: Workers,
    allowed: Allowance,
    show: Callable[[], None],
) -> None:
    """Run until the allowance or the search is spent. Numbers already in the ledger are not run again."""
    numbers = (number for number in itertools.count(1) if number not in ledger)
    number = next(numbers)
    # With fewer learners to try, each may take more of the time.
    spare = max(1.0, 1.3 / sum(candidate.time_share for candidate in search.portfolio))
    worker_seconds = (allowed.deadline - allowed.origin) * workers.count * spare
    while True:
        while workers.free and (candidate := _next(search, ledger, number, allowed)):
            seconds, deadline, kill_at = limits(
                number, candidate.time_share * worker_seconds, allowed.deadline
            )
            workers.submit(
                Job((number, candidate), run_trial, problem, (candidate, seconds, deadline), kill_at)
            )
            number = next(numbers)
        if not workers.running:
            return
        for done in workers.collect():
            ended, tried = done.key
            ledger.append(*outcome(problem, ended, tried, done, time.time() - allowed.origin))
        show()


def limits(number: int, seconds: float, deadline: float) -> tuple[float, Deadline, float]:
    """For a candidate that starts now: its seconds, its deadline, and when to kill it."""
    now = time.time()
    kill_at = min(now + 2 * seconds + 5, deadline + _GRACE_SECONDS)
    if number > 1:
        return seconds, Deadline(deadline), kill_at
    return (
        max(seconds, SHORTEST_TRIAL),
        Deadline(max(deadline, now + SHORTEST_TRIAL)),
        max(kill_at, now + _FIRST_SECONDS),
    )


def _next(search: Auto, ledger: Ledger, number: int, allowed: Allowance) -> Candidate | None:
    if allowed.trials is None:
        left = allowed.deadline - time.time()
        return search.ask(number, ledger.trials, left) if left > SHORTEST_TRIAL or number == 1 else None
    needed = range(search.needs(number) + 1)
    if number > allowed.trials or not all(earlier in ledger for earlier in needed):
        return None
    return search.ask(number, ledger.trials[: len(needed)])


def outcome(
    problem: Problem, number: int, candidate: Candidate, done: Done, clock: float
) -> tuple[Trial, bytes | None]:
    """What goes in the ledger for a job that has ended, well or badly."""
    settings = candidate.settings_for(problem.outline)
    failed = Trial(candidate.name, candidate.learner.name, settings, done.seconds, error=done.error)
    trial, models = done.value or (failed, None)
    return replace(trial, number=number, clock=clock), models
