"""Runs the many fits of an assessment on the workers, each within its share of the time."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.probe import Probe, probe
from foldwise.evaluation.assessment.scoring import Scoring
from foldwise.learners.learner import Candidate
from foldwise.splits.folds import Fold
from foldwise.trials.workers import Deadline, Done, Job, Workers

OUT_OF_TIME = "it ran out of time"
_LEAST_SECONDS = 0.1
# A fit's fixed costs, as a number of rows.
_OVERHEAD_ROWS = 2000

Experiment = tuple[Candidate, Sequence[Fold]]


@dataclass(eq=False)
class Bench:
    """Work is planned to end by `until`, which moves on with each question, and is stopped at `deadline`."""

    scoring: Scoring
    workers: Workers
    deadline: float = math.inf
    until: float = math.inf
    #: Each candidate that has been probed on the whole of every fold, by name.
    tried: dict[str, Probe] = field(default_factory=dict)

    @property
    def folds(self) -> tuple[Fold, ...]:
        return self.scoring.problem.folds.folds

    @property
    def seconds(self) -> float:
        """What is left of the question's time."""
        return max(self.until - time.time(), _LEAST_SECONDS)

    def run(
        self,
        function: Callable[..., Any],
        calls: Sequence[tuple[Any, ...]],
        sizes: Sequence[float],
        part: float = 1.0,
    ) -> list[Done]:
        """`function(scoring, *call, seconds)` for each call, within `part` of the question's time.

        Calls get time in proportion to their `sizes`. The smallest go first, so that whatever they leave
        passes to those that need it.
        """
        count, end = self.workers.count, Deadline(time.time() + part * self.seconds)
        order = sorted(range(len(calls)), key=sizes.__getitem__)

        def jobs() -> Iterator[Job]:
            for turn, place in enumerate(order):
                # The jobs just before this one are still running, and have a claim too.
                claims = sum(sizes[other] for other in order[max(turn - count + 1, 0) :])
                allowed = max(end - time.time(), _LEAST_SECONDS) * min(count * sizes[place] / claims, 1)
                if time.time() < self.deadline:
                    yield Job(
                        place, _timed, self.scoring, (function, calls[place], allowed, end), self.deadline
                    )

        ended = {done.key: done for done in self.workers.run(jobs())}
        return [ended.get(place, Done(place, 0.0, error=OUT_OF_TIME)) for place in range(len(calls))]

    def probes(self, experiments: Sequence[Experiment], part: float = 1.0) -> list[Probe | str]:
        """Each experiment pooled over its folds, or why one of them failed: some never stand for all."""
        known = [self.tried.get(each.name) if folds is self.folds else None for each, folds in experiments]
        calls = [
            (candidate, fold)
            for (candidate, folds), found in zip(experiments, known, strict=True)
            for fold in (() if found else folds)
        ]
        ended = iter(self.run(probe, calls, [len(fold.train) + _OVERHEAD_ROWS for _, fold in calls], part))
        results: list[Probe | str] = []
        for (candidate, folds), found in zip(experiments, known, strict=True):
            results.append(result := found or _pooled([next(ended) for _ in folds]))
            if folds is self.folds and isinstance(result, Probe):
                self.tried[candidate.name] = result
        return results


def _timed(
    scoring: Scoring, function: Callable[..., Any], call: tuple[Any, ...], seconds: float, end: float
) -> Any:
    """A job may have waited for a worker since its time was allotted."""
    return function(scoring, *call, max(min(seconds, end - time.time()), _LEAST_SECONDS))


def _pooled(ended: list[Done]) -> Probe | str:
    errors = [done.error for done in ended if done.error]
    return errors[0] if errors else Probe.pooled([done.value for done in ended])


def failure(what: str, error: str) -> FoldwiseError:
    remedy = " Give a larger --budget, or --ask fewer questions." if error == OUT_OF_TIME else ""
    return FoldwiseError(f"{what} failed: {error.rstrip('.')}.{remedy}")


def required(found: Probe | str, what: str) -> Probe:
    if isinstance(found, str):
        raise failure(f"fitting {what}", found)
    return found
