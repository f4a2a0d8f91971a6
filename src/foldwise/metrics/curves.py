"""ROC and precision-recall curves, for one model or several on the same rows."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.lines import Line, line_chart, thin
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import AUC, AVERAGE_PRECISION, Ranked, Ranking, precisions, rankings
from foldwise.metrics.tabular import Tabular
from foldwise.plain import records

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False)
class Curve:
    """A point for each threshold, at which a row with that score or more counts as positive.

    `chosen` is where the decisions that were really made lie, for two classes.
    """

    thresholds: Floats
    x: Floats
    y: Floats
    area: float
    prevalence: float
    chosen: tuple[float, float] | None


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Tabular):
    """A curve for each model by name. With more than two classes, one for each class against the rest."""

    curves: dict[str, Curve]

    title: ClassVar[str]
    axes: ClassVar[tuple[str, str]]
    area_name: ClassVar[str]
    formula: ClassVar[Ranked]

    @staticmethod
    @abstractmethod
    def points(ranking: Ranking) -> Line:
        """The point that calls no row positive, and then one for each score."""

    @classmethod
    def of(cls, models: Mapping[str, Predictions], classes: Sequence[str] = ()) -> Self:
        curves = {}
        for name, predictions, ranking in named_rankings(models, classes):
            prevalence = ranking.positives.sum() / (ranking.positives.sum() + ranking.negatives.sum())
            thresholds = np.concatenate([[np.inf], ranking.scores])
            chosen = cls._chosen(predictions)
            curves[name] = Curve(
                thresholds, *cls.points(ranking), cls.formula.area(ranking), prevalence, chosen
            )
        return cls(curves)

    @classmethod
    def _chosen(cls, predictions: Predictions) -> tuple[float, float] | None:
        called = predictions.decided == predictions.positive
        if not called.any():
            return None
        x, y = cls.points(
            Ranking.of(1.0 * called, predictions.y == predictions.positive, predictions.weights)
        )
        return float(x[1]), float(y[1])

    def columns(self, thinned: bool = False) -> Columns:
        parts = [
            np.array([c.thresholds, c.x, c.y])[:, thin(c.x, c.y) if thinned else slice(None)]
            for c in self.curves.values()
        ]
        names = np.repeat(list(self.curves), [part.shape[1] for part in parts])
        headings = ["threshold", *(axis.lower().replace(" ", "_") for axis in self.axes)]
        return {"curve": names, **dict(zip(headings, np.hstack(parts), strict=True))}

    def to_dict(self) -> dict[str, Any]:
        """The areas, and each curve thinned to a few hundred points. `table` has every point."""
        areas = {name: curve.area for name, curve in self.curves.items()}
        return {"areas": areas, "table": records(self.columns(thinned=True))}

    def _plot(self, chance: Line | None, steps: bool) -> "alt.LayerChart":
        named = {f"{name} ({self.area_name} {curve.area:.3f})": curve for name, curve in self.curves.items()}
        lines = {name: (curve.x, curve.y) for name, curve in named.items()}
        marks = {name: curve.chosen for name, curve in named.items() if curve.chosen}
        notes = ["The dashed line is chance."] * (chance is not None) + [
            "A dot marks the decisions made."
        ] * bool(marks)
        return line_chart(lines, self.axes, self.title, " ".join(notes), chance, marks, steps)

    def __repr__(self) -> str:
        areas = [f"{name} {curve.area:.4g}" for name, curve in self.curves.items()]
        shown = ", ".join(areas) if len(areas) <= 4 else f"{len(areas)} curves"
        return f"{type(self).__name__}({shown})"


class Roc(Curves):
    """The share of positives found against the share of negatives wrongly called, as the threshold falls."""

    title = "ROC curve"
    axes = ("False positive rate", "True positive rate")
    area_name = "AUC"
    formula = AUC

    @staticmethod
    def points(ranking: Ranking) -> Line:
        x, y = (np.concatenate([[0], np.cumsum(side)]) for side in (ranking.negatives, ranking.positives))
        return x / x[-1], y / y[-1]

    def plot(self) -> "alt.LayerChart":
        return self._plot((np.array([0.0, 1.0]), np.array([0.0, 1.0])), steps=False)


class PrecisionRecall(Curves):
    """Precision against recall. It is drawn in steps, since a straight line between points flatters."""

    title = "Precision-recall curve"
    axes = ("Recall", "Precision")
    area_name = "AP"
    formula = AVERAGE_PRECISION

    @staticmethod
    def points(ranking: Ranking) -> Line:
        precision = precisions(ranking)[0]
        return Roc.points(ranking)[1], np.concatenate([precision[:1], precision])

    def plot(self) -> "alt.LayerChart":
        prevalences = {round(curve.prevalence, 9) for curve in self.curves.values()}
        chance = (np.array([0.0, 1.0]), np.full(2, min(prevalences))) if len(prevalences) == 1 else None
        return self._plot(chance, steps=True)


def named_rankings(
    models: Mapping[str, Predictions], classes: Sequence[str]
) -> Iterator[tuple[str, Predictions, Ranking]]:
    """Each model's ranking of the positive class, or of every class in turn."""
    for model, predictions in models.items():
        found = list(rankings(predictions))
        if not found:
            raise FoldwiseError("a curve needs rows of at least two classes, and these rows have one.")
        for index, ranking in found:
            label = classes[index] if classes else f"class {index}"
            name = (
                model
                if predictions.positive is not None
                else f"{model}: {label}"
                if len(models) > 1
                else label
            )
            yield name, predictions, ranking
