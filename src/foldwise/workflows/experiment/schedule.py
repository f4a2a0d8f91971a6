"""Fill the ledger with the fits that it lacks, keeping every worker busy."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foldwise.data.findings import counted
from foldwise.kernels import compile_kernels
from foldwise.trials.ledger import Ledger
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Done, Job, Workers
from foldwise.workflows.experiment.arena import Arena
from foldwise.workflows.experiment.built_in import Automatic
from foldwise.workflows.experiment.fold_work import Field, fit_fold
from foldwise.workflows.plan import Plan
from foldwise.workflows.progress import Display

# The time limit is for the fit. Its worker may also have to start, and to prepare the fold.
GRACE_SECONDS = 10.0


class Contest:
    """One table's learners, each with a ledger in which a trial is a fold."""

    def __init__(self, arena: Arena, field: Field, folder: Path, time_limit: float) -> None:
        self.arena, self.field, self.time_limit = arena, field, time_limit
        folder.mkdir(exist_ok=True)
        keys = {name: method.key for name, method in field.methods.items()}
        ledgers = {key: Ledger(folder / f"{arena.key}-{key}") for key in keys.values()}
        self.ledgers = {name: ledgers[key] for name, key in keys.items()}

    def lacking(self) -> dict[int, list[str]]:
        """By fold, the learners to fit. A failure is tried again, unless it has had all the time allowed."""
        lacking: dict[int, list[str]] = {}
        for ledger, name in {ledger: name for name, ledger in reversed(self.ledgers.items())}.items():
            settled = {t.number for t in ledger.trials if not t.error or t.seconds >= self.time_limit}
            for number in set(range(len(self.arena.problem.folds))) - settled:
                lacking.setdefault(number, []).insert(0, name)
        return dict(sorted(lacking.items()))

    def trials(self, name: str) -> tuple[Trial, ...]:
        return tuple(map(self.in_time, self.ledgers[name].trials))

    def in_time(self, trial: Trial) -> Trial:
        if trial.seconds < self.time_limit:
            return trial
        return replace(trial, scores=None, decisions=None, error=f"it took more than {self.time_limit:g} s")


@dataclass(frozen=True, eq=False)
class _Batch:
    """Learners that go to one worker together, to share the preparation of a fold."""

    contest: Contest
    number: int
    names: Sequence[str]

    def apart(self) -> list["_Batch"]:
        return [replace(self, names=[name]) for name in self.names]


class Progress(Display):
    """Counts fits. Outside a terminal it gives a line for each tenth of them."""

    def __init__(self, shown: bool | None) -> None:
        super().__init__(Plan(), shown)
        self._done = self._total = 0
        self._failed: set[tuple[str, str]] = set()

    def expect(self, count: int, reused: int) -> None:
        self._total = count
        self._bar.update(self._line, total=count, description=f"0 of {counted(count, 'fit')}")
        self.say(
            f"{counted(count, 'fit')} to do" + (f", and {reused:,} from an earlier run." if reused else ".")
        )

    def advance(self, table: str, trial: Trial) -> None:
        self._done += 1
        seconds = time.time() - self._started
        words = f"{seconds:6.1f} s  {self._done:,} of {counted(self._total, 'fit')}, at {table}"
        self._bar.update(self._line, completed=self._done, description=words)
        if trial.error and (table, trial.name) not in self._failed:
            self._failed.add((table, trial.name))
            self.say(f"{trial.name} failed on {table}: {trial.error}")
        if self._bar.disable and 10 * self._done // self._total > 10 * (self._done - 1) // self._total:
            self.say(words)


def run_contests(contests: Sequence[Contest], workers: Workers, progress: Progress) -> int:
    """Returns how many fits were made. The largest tables go first, so that the last jobs are short."""
    largest_first = sorted(contests, key=lambda contest: -contest.arena.problem.X.size)
    queue = deque(batch for contest in largest_first for batch in _batches(contest))
    count = sum(len(batch.names) for batch in queue)
    whole = sum(len(set(c.ledgers.values())) * len(c.arena.problem.folds) for c in contests)
    progress.expect(count, whole - count)
    workers.ready()
    _announce_nesting(queue, workers, progress)
    if queue and contests[0].time_limit < math.inf:
        compile_kernels()  # or the first fits on a new machine would be stopped for it
    ended: list[Done] = []
    while queue or workers.running or ended:
        try:
            while queue and workers.free:
                if len(queue) < workers.count:
                    queue.extendleft(queue.popleft().apart())
                batch = queue.popleft()
                limit = batch.contest.time_limit + GRACE_SECONDS
                workers.submit(
                    Job(batch, fit_fold, batch.contest.field, (batch.number, batch.names), kill_after=limit)
                )
        finally:
            # Writing waits until the workers have something to do.
            for done in ended:
                queue.extendleft(_record(done, progress))
        ended = workers.collect()
    return count


def _batches(contest: Contest) -> list[_Batch]:
    """A fit goes alone if it is long, or may have to be stopped."""
    batches = []
    for number, names in contest.lacking().items():
        limited, methods = contest.time_limit < math.inf, contest.field.methods
        alone = [name for name in names if limited or isinstance(methods[name], Automatic)]
        batches += _Batch(contest, number, alone).apart()
        if together := [name for name in names if name not in alone]:
            batches.append(_Batch(contest, number, together))
    return batches


def _announce_nesting(queue: Sequence[_Batch], workers: Workers, progress: Progress) -> None:
    methods = (batch.contest.field.methods[batch.names[0]] for batch in queue)
    budgets = [each.plan.seconds for each in methods if isinstance(each, Automatic) and not each.plan.trials]
    if (minutes := sum(budgets) / workers.count / 60) >= 1:
        progress.say(
            f"The automatic procedure will take about {minutes:.0f} min. --budget sets its time on a fold."
        )


def _record(done: Done, progress: Progress) -> list[_Batch]:
    """Returns what is to be done again: after a crash, each learner alone, so that only the culprit fails."""
    batch: _Batch = done.key
    if done.error and len(batch.names) > 1:
        return batch.apart()
    failed = Trial(batch.names[0], batch.names[0], {}, done.seconds, error=done.error, number=batch.number)
    for trial in done.value or [failed]:
        batch.contest.ledgers[trial.name].append(trial, None)
        progress.advance(batch.contest.arena.name, batch.contest.in_time(trial))
    return []
