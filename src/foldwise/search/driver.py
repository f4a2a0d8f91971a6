"""Keep the workers busy with a strategy's proposals, and send a promoted one to where its training waits."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import psutil

from foldwise.data.room import WORKER
from foldwise.search.strategy import Proposal, Strategy
from foldwise.trials.workers import Done, Job, Workers

_SPARE_MEMORY = 0.25


@dataclass(eq=False)
class Paused:
    """The trainings that one worker could carry on, by number.

    Keeping one only saves time. If it is lost, as it is when a run is resumed, it is trained again.
    """

    subject: Any = None
    trainings: dict[int, Any] = field(default_factory=dict)

    def take(self, proposal: Proposal) -> Any:
        return self.trainings.pop(proposal.follows.number, None) if proposal.follows else None

    def keep(self, proposal: Proposal, training: Any) -> None:
        if proposal.fidelity >= 1:
            return
        memory, allowed = psutil.virtual_memory(), getattr(self.subject, "memory", None) or math.inf
        own = psutil.Process().memory_info().rss - WORKER
        if memory.available > _SPARE_MEMORY * memory.total and own < allowed / 2:
            self.trainings[proposal.number] = training


def drive(
    strategy: Strategy,
    workers: Workers,
    subject: Any,
    job_for: Callable[[Proposal], Job],
    tell: Callable[[Proposal, Done], None],
    until: float,
    show: Callable[[], None] = lambda: None,
) -> None:
    """Start jobs `until` a time, though the first in any case, and `tell` each outcome to the strategy.

    A job's function is called with its worker's `Paused`, which holds the `subject`, and with the proposal.
    """
    paused, homes = Paused(subject), dict[int, object]()
    waiting: list[Proposal] = []

    def home(proposal: Proposal) -> object:
        return proposal.follows and homes.get(proposal.follows.number)

    while True:
        while workers.free and (
            time.time() < until or waiting == [strategy.asked.get(1)] or not strategy.asked
        ):
            if proposal := next((each for each in waiting if not workers.busy(home(each))), None):
                waiting.remove(proposal)
                job = job_for(proposal)
                arguments = job.function, strategy.promotable(), proposal, *job.arguments
                workers.submit(
                    replace(job, function=_work, shared=paused, arguments=arguments, home=home(proposal))
                )
            elif proposal := strategy.ask():
                waiting.append(proposal)
            else:
                break
        if not workers.running:
            return
        for done in workers.collect():
            homes[done.key] = done.worker
            tell(strategy.asked[done.key], done)
        show()


def _work(paused: Paused, function: Callable[..., Any], wanted: set[int], *arguments: Any) -> Any:
    paused.trainings = {number: each for number, each in paused.trainings.items() if number in wanted}
    return function(paused, *arguments)
