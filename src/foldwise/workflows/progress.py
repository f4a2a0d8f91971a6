"""What a fit shows on standard error while it runs."""

import time
from typing import Self

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from foldwise.terminal import Messages
from foldwise.trials.trial import Trial
from foldwise.workflows.plan import Plan


class Display(Messages):
    """A live bar in a terminal, a line for each candidate elsewhere, or nothing."""

    def __init__(self, plan: Plan, shown: bool | None = False) -> None:
        super().__init__(shown)
        self._plan, self._started = plan, time.time()
        self._told: set[int] = set()
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not (self._shown and self._console.is_terminal),
        )
        self._line = self._bar.add_task("Reading the table", total=plan.trials or plan.seconds)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def stage(self, words: str) -> None:
        self._bar.update(self._line, description=words)

    def trials(self, trials: list[Trial], losses: dict[int, float]) -> None:
        """`losses` holds the held-out inner loss of each trial that succeeded, by number.

        Number 0 is the baseline.
        """
        seconds, tried = time.time() - self._started, len(trials) - 1
        best = min(
            (trial for trial in trials if trial.number in losses), key=lambda trial: losses[trial.number]
        )
        words = f"{seconds:.0f} s, {tried} tried, {best.name} leads"
        self._bar.update(self._line, completed=tried if self._plan.trials else seconds, description=words)
        for trial in trials[1:]:
            if trial.number not in self._told and (trial.error or self._bar.disable):
                outcome = f"failed: {trial.error}" if trial.error else "leads" if trial is best else "done"
                self.say(f"{trial.clock:6.1f} s  {trial.name} {outcome}")
            self._told.add(trial.number)
