"""Predictions that are ready to score, and the pictures of where they go wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.findings import Finding
from foldwise.data.target import Target
from foldwise.evaluation.coverage import Coverage
from foldwise.evaluation.residuals import Residuals, Scatter
from foldwise.metrics.agreement import Agreement
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.cost_curve import CostCurves
from foldwise.metrics.costs import Costs
from foldwise.metrics.curves import PrecisionRecall, Roc
from foldwise.metrics.given import answered, only_labels
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.reliability import Reliability
from foldwise.metrics.rival import calling_as_many
from foldwise.metrics.subgroups import Levels
from foldwise.stats.units import Units


@dataclass(frozen=True, eq=False)
class Evidence:
    """Predictions ready to score, and what is known about them.

    `constant` gives what the baseline predicts under a measure. Without it the baseline gets the best
    constant for these rows. `widen` stretches intervals for predictions that share training rows,
    and `hidden` is added to their log loss.
    """

    target: Target
    predictions: Predictions
    units: Units
    constant: Callable[[Measure], Floats | float] | None = None
    threshold: float | None = None
    costs: Costs | None = None
    widen: float = 1.0
    hidden: float = 0.0
    rival: Predictions | None = None
    by: dict[str, Levels] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    #: Of a model's intervals, on those of the rows that it had not seen.
    coverage: Coverage | None = None
    #: The names of the table and of its columns.
    source: str = ""
    columns: tuple[str, ...] = ()

    def blind(self, measure: Measure) -> Predictions:
        """The feature-free predictions. Of the classes, they answer the one that hindsight favours."""
        ours = self.predictions
        if not ours.n_classes:
            constant = (
                self.constant(measure) if self.constant else measure.inner.best_constant(ours.y, ours.weights)
            )
            return replace(ours, values=np.full(len(ours), constant))
        shares = np.bincount(ours.y, ours.shares, ours.n_classes)
        chances = self.constant(measure) if self.constant else shares
        blind = replace(ours, values=np.broadcast_to(chances, ours.values.shape))
        choosing = measure.needs == "decisions" and ours.positive is not None
        answers = [0, 1] if choosing else [shares.argmax()]
        tried = [replace(blind, decisions=np.full(len(ours), answer)) for answer in answers]
        return min(tried, key=measure.loss) if len(tried) > 1 else tried[0]

    def take(self, rows: Ints) -> "Evidence":
        """Some of the rows, without their subgroups."""
        rival = None if self.rival is None else self.rival.take(rows)
        some = self.predictions.take(rows)
        return replace(self, predictions=some, units=self.units.take(rows), rival=rival, by={})


class Diagnostics:
    """Each is computed when first asked for, and is None where the task or the rows do not allow it."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    @cached_property
    def confusion(self) -> Confusion | None:
        return Confusion.of(self.evidence.predictions, self._classes) if self._classes else None

    @cached_property
    def roc(self) -> Roc | None:
        return Roc.of(self._ranked, self._classes) if self._ranked else None

    @cached_property
    def precision_recall(self) -> PrecisionRecall | None:
        return PrecisionRecall.of(self._ranked, self._classes) if self._ranked else None

    @cached_property
    def cost_curve(self) -> CostCurves | None:
        two_classes = self._ranked and self.evidence.predictions.positive is not None
        return CostCurves.of(self._ranked, self.evidence.costs) if two_classes else None

    @cached_property
    def reliability(self) -> Reliability | Agreement | None:
        ours, units = self.evidence.predictions, self.evidence.units
        if not self._classes:
            return Agreement.of(ours, units)
        return None if only_labels(ours) else Reliability.of(ours, units)

    @cached_property
    def scatter(self) -> Scatter | None:
        return None if self._classes else Scatter.of(self.evidence.predictions)

    @cached_property
    def residuals(self) -> Residuals | None:
        return None if self._classes else Residuals.of(self.evidence.predictions)

    @property
    def coverage(self) -> Coverage | None:
        return self.evidence.coverage

    @property
    def _classes(self) -> list[str]:
        return [str(label) for label in self.evidence.target.classes]

    @cached_property
    def _ranked(self) -> dict[str, Predictions]:
        """The models to draw curves for. A rival with blanks is left off, since its rows are not ours."""
        ours, theirs = self.evidence.predictions, self.evidence.rival
        sides = ours.y if ours.positive is None else ours.y == ours.positive
        if not self._classes or sides.min() == sides.max() or only_labels(ours):
            return {}
        if theirs is None or ours.positive is None or not answered(theirs.values).all():
            return {"this model": ours}
        return {"this model": ours, "baseline column": calling_as_many(theirs, ours)}
