"""The scores of a model of several targets on a table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.evaluation.scorecard import Scorecard
from foldwise.metrics.estimate import Estimate
from foldwise.plain import picked
from foldwise.reportable import Reportable

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class JointCard(Reportable):
    """`scores` measure the targets together, on the `rows` that have them all.

    `targets` has a card for each.
    """

    rows: int
    scores: dict[str, Estimate]
    baselines: dict[str, Estimate]
    targets: dict[str, Scorecard]

    @property
    def estimate(self) -> Estimate:
        return next(iter(self.scores.values()))

    def __getitem__(self, measure: str) -> Estimate:
        return self.scores[measure]

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        lines = [
            each.to_dict() | {"baseline": self.baselines[name].value} for name, each in self.scores.items()
        ]
        return pd.DataFrame(lines).set_index("metric")

    def plots(self) -> dict[str, Any]:
        return {
            f"{name}-{kind}": chart
            for name, card in self.targets.items()
            for kind, chart in card.plots().items()
        }

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.estimate.metric, "estimate": self.estimate.to_dict()} | picked(self)

    def __repr__(self) -> str:
        return f"JointCard({len(self.targets)} targets, {self.rows:,} rows, {self.estimate!r})"
