"""The confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.heatmap import heatmap
from foldwise.metrics.counts import confusion_counts
from foldwise.metrics.predictions import Predictions
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[i, j]` is the number, or the weight, of rows of class i that were predicted as class j."""

    classes: tuple[str, ...]
    counts: Floats

    @classmethod
    def of(cls, predictions: Predictions, classes: Sequence[str]) -> "Confusion":
        counts = confusion_counts(predictions)
        return cls(tuple(classes), counts.astype(np.int64) if predictions.weights is None else counts)

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            self.counts, pd.Index(self.classes, name="actual"), pd.Index(self.classes, name="predicted")
        )

    def commonest_mistakes(self, most: int) -> list[tuple[int, int]]:
        """The places of the largest counts off the diagonal: the actual class, then the predicted one."""
        wrong = self.counts - np.diag(self.counts.diagonal())
        largest = np.argsort(-wrong, axis=None, kind="stable")[:most].tolist()
        return [divmod(at, len(wrong)) for at in largest if wrong.flat[at]]

    def to_dict(self) -> dict[str, Any]:
        return picked(self)

    def plot(self) -> "alt.LayerChart":
        return heatmap(self.counts, self.classes, ("Predicted", "Actual"), "Confusion matrix")

    def __repr__(self) -> str:
        right, total = self.counts.trace(), self.counts.sum()
        return f"Confusion({len(self.classes)} classes, {right / total:.1%} right)"
