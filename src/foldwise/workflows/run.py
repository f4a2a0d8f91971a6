"""A fit in progress."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.combine.combination import Combiner
from foldwise.data.findings import Finding
from foldwise.data.task import Task
from foldwise.learners.learner import Learner
from foldwise.selection.registry import KEEP
from foldwise.trials.ledger import Ledger
from foldwise.trials.problem import Problem
from foldwise.trials.train import MOST_AVERAGED
from foldwise.trials.trial import Trial
from foldwise.workflows.plan import Plan

STACKING_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Run:
    """It must be over by `deadline`. The model is made of `learners`, and the ledger may hold others too."""

    task: Task
    plan: Plan
    problem: Problem
    ledger: Ledger
    learners: list[Learner]
    findings: tuple[Finding, ...]
    deadline: float
    #: The seconds that its report will take.
    reporting: float = 0.0

    @property
    def how(self) -> str:
        return self.plan.way(self.learners)

    @property
    def refits(self) -> bool:
        needed = self.task.times is not None or len(self.problem.folds) > MOST_AVERAGED
        return self.plan.refit or needed or self.plan.select is not None or self.how == "best"

    def reserve(self, spent: float) -> float:
        """The seconds to keep back from the search for what follows it."""
        if self.plan.trials:
            return 0.0
        seconds = 0.3 + 0.025 * self.plan.seconds + 2e-8 * self.task.X.size + self.plan.explaining
        seconds += self.reporting + 3e-6 * min(len(self.task.y), 100_000)
        seconds += STACKING_SHARE * self.plan.seconds * (self.how == "stack")
        if self.refits:
            ratio = len(self.task.y) / sum(len(fold.train) for fold in self.problem.folds.folds)
            seconds += max(self.plan.seconds - spent - seconds, 0) * ratio / (1 + ratio)
        return seconds

    def combiner(self, trials: list[Trial], cells: int) -> Combiner:
        """For some successful trials."""
        plan, task, names = self.plan, self.task, ["baseline", *(each.name for each in self.learners)]
        families = np.array(
            [names.index(trial.learner) if trial.learner in names else -1 for trial in trials]
        )
        sizes = np.array([trial.settings.get(KEEP, 0) for trial in trials])
        return Combiner(
            self.problem,
            np.stack([trial.scores for trial in trials if trial.scores is not None]),
            plan.measure(task),
            task.target.positive,
            plan.parsed_costs,
            cells,
            how="blend" if self.how == "stack" else self.how,
            eligible=families >= 0,
            families=families,
            work=np.array([trial.cost for trial in trials]),
            apart=[trial.scores if trial.apart is None else trial.apart for trial in trials],  # type: ignore[misc]
            sizes=sizes if plan.selector and plan.selector.keep is None else None,
        )

    def keeping(self, columns: set[str]) -> "Run":
        """The same run on a table with only these columns."""
        task = self.task.without([name for name in self.task.schema.names if name not in columns])
        if task is self.task:
            return self
        return replace(self, task=task, problem=replace(self.problem, schema=task.schema, X=task.X))
