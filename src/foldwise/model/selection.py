"""What --select found."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.archive import stored

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


@stored
@dataclass(frozen=True, repr=False)
class Selection:
    """`columns` were chosen from all rows, and are all that the model reads. `shares` says how often each
    column was chosen on a fold. `scores` holds one candidate's held-out score with each of the `counts`."""

    method: str
    metric: str
    columns: tuple[str, ...]
    shares: dict[str, float]
    counts: tuple[int, ...]
    scores: tuple[float, ...]

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [(name, share, name in self.columns) for name, share in self.shares.items()]
        return pd.DataFrame(rows, columns=["column", "share_of_folds", "in_model"])

    @property
    def curve(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"columns": self.counts, self.metric: self.scores})

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.lines import banded_lines

        scores, axes = list(self.scores), ("Columns kept", self.metric)
        note = f"Held-out scores of one candidate. The model keeps {len(self.columns)}."
        return banded_lines(
            self.counts, {self.method: scores}, None, None, axes, "Score by number of columns", note
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "columns": list(self.columns),
            "share_of_folds": self.shares,
            "curve": self.curve.rename(columns={self.metric: "score"}).to_dict("records"),
        }

    def __repr__(self) -> str:
        return f"Selection({self.method}, {len(self.columns)} of {len(self.shares)} columns)"
