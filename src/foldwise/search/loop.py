"""Keep the workers busy with the search's candidates, and put every result in the ledger."""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from foldwise.learners.learner import Candidate
from foldwise.search.auto import Auto
from foldwise.trials.ledger import Ledger, run_trial
from foldwise.trials.portion import Portion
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
            job = job_of(problem, candidate, number, candidate.time_share * worker_seconds, allowed.deadline)
            workers.submit(replace(job, key=(number, candidate)))
            number = next(numbers)
        if not workers.running:
            return
        for done in workers.collect():
            ended, tried = done.key
            ledger.append(*outcome(problem, ended, tried, done, time.time() - allowed.origin))
        show()


def job_of(problem: Problem, candidate: Candidate, number: int, seconds: float, deadline: float) -> Job:
    """A candidate's trial, with its limits of time and memory."""
    now, kill_at = time.time(), deadline + _GRACE_SECONDS
    if number == 1:
        seconds, deadline = max(seconds, SHORTEST_TRIAL), max(deadline, now + SHORTEST_TRIAL)
        kill_at = max(kill_at, now + _FIRST_SECONDS)
    memory = Portion.of(problem, candidate, min(seconds, deadline - now)).memory
    arguments = candidate, seconds, Deadline(deadline)
    return Job(number, run_trial, problem, arguments, kill_at, kill_after=2 * seconds + 5, memory=memory)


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
