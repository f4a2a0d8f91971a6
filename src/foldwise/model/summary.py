"""What a run found, as plain data."""

from dataclasses import dataclass
from typing import Any

from foldwise.archive import stored
from foldwise.data.findings import Finding
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.rival import Versus
from foldwise.model.selection import Selection
from foldwise.plain import picked
from foldwise.search.tuning import Tuning
from foldwise.trials.trial import ROWS


@stored
@dataclass(frozen=True)
class Standing:
    """A candidate's line on the leaderboard. Its `score` is held out, but not corrected for being picked.

    `near_best` says that it cannot be told apart from the best. It is None where there was no test.
    """

    candidate: str
    learner: str
    score: float
    weight: float
    seconds: float
    iterations: int
    status: str
    settings: dict[str, Any]
    near_best: bool | None = None


@stored
@dataclass(frozen=True)
class Summary:
    """`baseline` ignores the features. `rival` is the user's own rule, and `test` a test file's scores."""

    table: str
    rows: int
    higher_is_better: bool
    resampling: str
    estimate: Estimate
    baseline: Estimate
    advantage: Estimate
    leaderboard: tuple[Standing, ...]
    findings: tuple[Finding, ...]
    refitted: bool
    interrupted: bool
    seed: int
    seconds: float = 0.0
    estimate_seconds: float = 0.0
    rival: Versus | None = None
    test: dict[str, Any] | None = None
    #: A readable model against the best blend of all that was tried.
    black_box: Versus | None = None
    selection: Selection | None = None
    search: Tuning | None = None

    @property
    def refitted_on(self) -> str:
        """In words. A candidate that had room for only some rows takes no more when it is refitted."""
        thinned = any(each.weight and f" {ROWS}" in each.status for each in self.leaderboard)
        return "a sample of all rows" if thinned else "all rows"

    def to_dict(self) -> dict[str, Any]:
        return picked(self)
