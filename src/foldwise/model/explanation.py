"""Which columns a model leans on, and what `fit` keeps of that."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.charts.style import Columns
from foldwise.metrics.tabular import Tabular
from foldwise.model.effect import Effect
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

MOST_DRAWN = 20


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Importance(Tabular):
    """How much worse the `metric` gets than its `score` when a column is shuffled, the most important first.

    `kind` is "difference" or "ratio". `draws` has a value for each repeat. The 95% interval from `low` to
    `high` allows for the rows being a sample, as well as for the shuffling.
    """

    names: tuple[str, ...]
    draws: Floats
    low: Floats
    high: Floats
    metric: str
    score: float
    kind: str
    rows: int
    note: str = ""

    @property
    def values(self) -> Floats:
        return self.draws.mean(axis=1)

    def columns(self) -> Columns:
        return {"column": self.names, "importance": self.values, "low": self.low, "high": self.high}

    def to_dict(self) -> dict[str, Any]:
        about = picked(self, "metric", "score", "kind", "rows", "note")
        return about | {"repeats": self.draws.shape[1]} | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.whiskers import whisker_list

        parts = {"name": self.names, "value": self.values, "low": self.low, "high": self.high}
        parts["reference"] = np.full(len(self.names), float(self.kind == "ratio"))
        axis = (
            f"{self.metric}: {'times the error' if self.kind == 'ratio' else 'how much worse'} when shuffled"
        )
        shown = {name: part[:MOST_DRAWN] for name, part in parts.items()}  # type: ignore[index]
        return whisker_list(shown, axis, "Permutation importance", f"With 95% intervals. {self.note}")

    def __repr__(self) -> str:
        leaders = ", ".join(
            f"{name} {value:.3g}" for name, value in zip(self.names[:3], self.values, strict=False)
        )
        return f"Importance({self.metric} {self.kind}: {leaders}{', ...' * (len(self.names) > 3)})"


@stored
@dataclass(frozen=True, eq=False)
class Explanation:
    """Importance and the leading columns' effects, each row measured by the models that never saw it.

    `typical` holds made-up rows with the spread and correlations of the training table, as a background for
    Shapley values. `importance` is None if there was no time or no held-out row to measure it with.
    `interactions` holds pairs of the leading columns, the strongest first, with Friedman's H and a size.
    """

    typical: Floats
    importance: Importance | None
    effects: dict[str, Effect]
    interactions: tuple[tuple[str, str, float, float], ...] | None = None

    def __repr__(self) -> str:
        return f"Explanation({self.importance}, effects of {len(self.effects)} columns)"
