"""One candidate's record in the ledger."""

from dataclasses import dataclass, field
from typing import Any

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints

#: Entries of a `pace`: how many there was memory and time for in a fold, if not all.
ROWS, COLUMNS = "rows", "columns"


@stored
@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate on all the folds of a run, or the reason that it failed.

    `scores` are the raw held-out scores of the rows in `Folds.scored`, after `iterations` on every fold.
    `curve` has a row of iterations and held-out loss for each checkpoint. `cut_short` says that the clock
    ended it. `cost` is the nanoseconds its fold models take for a row, and `clock` is when it ended.

    In a benchmark, a trial is a learner on the one fold `number`. Its `scores` are then probabilities or
    numbers, with `decisions` for classes, and `warning` is the first that the learner gave.
    """

    name: str
    learner: str
    settings: dict[str, Any]
    seconds: float
    scores: Floats | None = None
    error: str | None = None
    iterations: int = 0
    pace: dict[str, Any] = field(default_factory=dict)
    curve: Floats | None = None
    cut_short: bool = False
    cost: float = 0.0
    number: int = 0
    clock: float = 0.0
    decisions: Ints | None = None
    predict_seconds: float = 0.0
    warning: str | None = None
    #: As `scores`, but each row's at the checkpoint that other rows would have stopped at.
    apart: Floats | None = None
    #: The share of its training that it was given. Below 1 it keeps no scores, only their `loss`.
    fidelity: float = 1.0
    loss: float | None = None
    #: The number of the trial whose training it carried on, or 0.
    follows: int = 0
    #: It was stopped because its learning curve could not catch up.
    hopeless: bool = False

    @property
    def status(self) -> str:
        if self.error:
            return f"failed: {self.error}"
        if self.hopeless:
            return "hopeless"
        portion = " and ".join(f"{self.pace[part]:,} {part}" for part in (ROWS, COLUMNS) if part in self.pace)
        notes = ["cut short"] * self.cut_short + [f"on {portion}"] * bool(portion)
        return ", ".join(notes) or "done"
