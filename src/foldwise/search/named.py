"""Fill a ledger by a named strategy."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from foldwise.kernels import compile_kernels
from foldwise.learners.learner import Candidate, Learner
from foldwise.search.driver import Paused, drive
from foldwise.search.loop import SHORTEST_TRIAL, Allowance, job_of, outcome
from foldwise.search.pipelines import LEARNER, Pipelines
from foldwise.search.registry import ROWS, find_strategy
from foldwise.search.strategy import Proposal, Setup
from foldwise.trials.hopeless import hopeless
from foldwise.trials.ledger import Ledger, packed
from foldwise.trials.problem import Problem
from foldwise.trials.train import Training
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Done, Job, Workers

# Preparing the folds costs the same at any fidelity, so less than a ninth would save little.
_RATIO = 9
# About the checkpoints of a full training: a network has 24, and a booster is near 600 iterations.
_CHECKPOINTS = 27
_ITERATIVE = ("iterations", "steps", "rounds", "epochs")
_TIME_SHARES = 0.1, 0.3


def run_named(
    problem: Problem,
    search: str,
    pipelines: Pipelines,
    opening: Sequence[Candidate],
    ledger: Ledger,
    workers: Workers,
    allowed: Allowance,
    show: Callable[[], None],
) -> None:
    """The `opening` candidates come first, in full. What the ledger holds is recalled, and not run again."""
    name, _, fidelity = search.partition(":")
    starts = [pipelines.settings(each.learner.name, each.settings_for(problem.outline)) for each in opening]
    strategy = find_strategy(name)(
        Setup(pipelines.space, problem.seed, allowed.trials, _RATIO, starts, LEARNER)
    )
    worker_seconds = (allowed.deadline - allowed.origin) * workers.count
    share = min(max(_TIME_SHARES[0], *(each.time_share for each in opening)), _TIME_SHARES[1])

    def candidate_for(proposal: Proposal) -> Candidate:
        if proposal.number <= len(opening):
            return replace(
                own := opening[proposal.number - 1], time_share=max(own.time_share, _TIME_SHARES[0])
            )
        return pipelines.candidate(
            f"{proposal.settings[LEARNER]}-{proposal.origin}", proposal.settings, share
        )

    def job_for(proposal: Proposal) -> Job:
        candidate = candidate_for(proposal)
        job = job_of(
            problem, candidate, proposal.number, candidate.time_share * worker_seconds, allowed.deadline
        )
        by_rows = fidelity == ROWS or not can_pause(candidate.learner)
        return replace(job, function=train_to, arguments=(candidate, by_rows, *job.arguments[1:]))

    def tell(trial: Trial) -> None:
        strategy.tell(trial.number, loss_of(problem, trial), trial.seconds, trial.hopeless)

    def record(proposal: Proposal, done: Done) -> None:
        trial, models = outcome(
            problem, proposal.number, candidate_for(proposal), done, time.time() - allowed.origin
        )
        follows = proposal.follows.number if proposal.follows else 0
        ledger.append(trial := replace(trial, fidelity=proposal.fidelity, follows=follows), models)
        tell(trial)

    for trial in ledger.entries[1:]:
        settings = pipelines.settings(trial.learner, trial.settings)
        strategy.recall(Proposal(trial.number, settings, trial.fidelity, strategy.asked.get(trial.follows)))
        tell(trial)
    drive(strategy, workers, problem, job_for, record, allowed.deadline - SHORTEST_TRIAL, show)


def can_pause(learner: Learner) -> bool:
    """Whether its early checkpoints are both cheap and a sign of its last. A path of penalties is no such
    sign, a forest shows no scores, and CatBoost does all its work before the first."""
    return bool(learner.patience) and learner.fidelity in _ITERATIVE and "catboost" not in learner.name


def loss_of(problem: Problem, trial: Trial) -> float:
    """Its inner loss on all the held-out rows, or NaN if it failed."""
    if trial.scores is not None:
        return problem.held_out_loss(trial.scores)
    return math.nan if trial.loss is None else trial.loss


def train_to(
    paused: Paused, proposal: Proposal, candidate: Candidate, by_rows: bool, seconds: float, deadline: float
) -> tuple[Trial, bytes | None]:
    """A worker's job: every fold to the proposal's fidelity. A full training may take `seconds`."""
    compile_kernels()
    problem, short = paused.subject, proposal.fidelity < 1
    training = paused.take(proposal) or Training(
        problem, candidate, min(seconds, deadline - time.time()), rows=proposal.fidelity if by_rows else 1.0
    )
    curve = training.stopping.curve

    def lost() -> bool:
        left = max(_CHECKPOINTS - len(curve), len(curve) / 2)
        judged = not by_rows and len(curve) > round(proposal.since * _CHECKPOINTS)
        return judged and hopeless([loss for _, loss in curve], left, proposal.bar)

    def enough() -> bool:
        return lost() or (short and not by_rows and len(curve) >= round(proposal.fidelity * _CHECKPOINTS))

    training.advance(min(deadline, time.time() + seconds - training.seconds), enough)
    given_up = not training.over and lost()
    if short and not by_rows:
        paused.keep(proposal, training)
        return replace(training.record(), loss=training.stopping.least, hopeless=given_up), None
    trial, models = training.finish()
    if short:
        return replace(training.record(), loss=loss_of(problem, trial)), None
    return packed(replace(trial, hopeless=given_up), models)
