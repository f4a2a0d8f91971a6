"""The model that a stream leaves, with the record of how it did on each row before learning it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints
from foldwise.errors import FoldwiseError, suggest
from foldwise.metrics.estimate import Estimate
from foldwise.model.model import Model
from foldwise.model.seen import HeldOut
from foldwise.plain import picked, plain

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


@stored
@dataclass(frozen=True)
class Prequential:
    """A score beside the best baseline that ignores the features, which guesses `by` earlier outcomes."""

    estimate: Estimate
    baseline: Estimate
    advantage: Estimate
    by: str

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "estimate", "baseline", "advantage") | {"baseline_by": self.by}


@stored
@dataclass(frozen=True)
class Recovery:
    """The rows at which a drift seems to have `began`, was `noticed`, and had the model `replaced`."""

    began: int
    noticed: int
    replaced: int


@stored
@dataclass(frozen=True, eq=False, repr=False)
class StreamRecord:
    """Counts cover every run in the folder, except `new_rows` and `known_rows`, which the last one read.

    `overall` and `recent` go by metric. `curve` has the model's and the baseline's scores, by the same two
    metrics, in the stretches of rows that finish at `ends`.
    """

    learner: str
    approach: str
    window: int
    detector: str
    rows: int
    scored: int
    new_rows: int
    known_rows: int
    bad_lines: int
    unlabelled: int
    alarms: int
    recovered: int
    recoveries: tuple[Recovery, ...]
    overall: dict[str, Prequential]
    recent: dict[str, Prequential]
    recent_rows: int
    class_rows: Ints
    ends: Ints
    curve: Floats

    @property
    def method(self) -> str:
        """The learner and the approach, in words."""
        kept = {"window": "the last", "reservoir": "a random"}.get(self.approach)
        return f"{self.learner}, " + (
            f"refitted on {kept} {self.window:,} rows" if kept else "learning as rows come"
        )

    @property
    def table(self) -> "pd.DataFrame":
        """The scores in each stretch of time, by the row on which it ends."""
        import pandas as pd

        return pd.DataFrame(self._columns()).set_index("row")

    def plot(self, metric: str | None = None) -> "alt.LayerChart":
        """The score over time beside the baseline's, with a dashed line where each drift began."""
        from foldwise.charts.over_time import over_time

        metric, columns = metric or next(iter(self.overall)), self._columns()
        if metric not in self.overall:
            raise FoldwiseError(f"a stream is not scored by {metric!r}. {suggest(metric, self.overall)}")
        lines = {"this model": columns[metric], "baseline": columns[f"baseline_{metric}"]}
        return over_time(self.ends, lines, [each.began for each in self.recoveries], metric)

    def to_dict(self) -> dict[str, Any]:
        single = [name for name, part in vars(self).items() if isinstance(part, int | str)]
        return picked(self, *single, "recoveries", "overall", "recent") | {
            "over_time": plain(self._columns())
        }

    def _columns(self) -> dict[str, Array]:
        return {"row": self.ends} | {
            prefix + name: self.curve[:, side, at]
            for at, name in enumerate(self.overall)
            for side, prefix in enumerate(("", "baseline_"))
        }

    def __repr__(self) -> str:
        return f"StreamRecord({self.method}, {self.rows:,} rows, {self.recovered} recoveries)"


@stored
@dataclass(frozen=True, eq=False, repr=False)
class StreamModel(Model):
    """The learner as it stood after the last row. Its `estimate` is its prequential score on recent rows."""

    stream: StreamRecord

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"stream": self.stream.to_dict()}

    def held_out(self, X: Floats, y: Array) -> HeldOut:
        """Only the window's rows are remembered. In a table that has most of those, so were any before."""
        held = super().held_out(X, y)
        remembered = np.flatnonzero(held.recognised & held.usable)
        if 2 * len(remembered) < self.stream.recent_rows or self.stream.rows <= self.stream.window:
            return held
        earlier = ~held.recognised & (np.arange(len(y)) < remembered[-1])
        return replace(held, recognised=held.recognised | earlier, usable=held.usable & ~earlier)
