"""The result of evaluating: every measure with its interval, beside a baseline that ignores the features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.style import Columns
from foldwise.combine.threshold import goal_of
from foldwise.data.findings import Finding, counted
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.corrected import allowing
from foldwise.metrics.agreement import Agreement
from foldwise.metrics.confusion import Confusion
from foldwise.metrics.cost_curve import CostCurves
from foldwise.metrics.costs import Costs
from foldwise.metrics.curves import PrecisionRecall, Roc
from foldwise.metrics.estimate import Estimate, advantage, estimate
from foldwise.metrics.given import answered, only_labels
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.reliability import Reliability
from foldwise.metrics.rival import Versus, calling_as_many, versus
from foldwise.metrics.subgroups import Levels, Subgroups
from foldwise.metrics.tabular import Tabular
from foldwise.stats.units import Units

if TYPE_CHECKING:
    import altair as alt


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


@dataclass(frozen=True, eq=False)
class Scorecard(Tabular):
    """Scores with 95% intervals. `card["auc"]` is one measure, and `estimate` is the headline `metric`.

    The curves are computed when first asked for, and are None where the task or the rows do not allow them.
    """

    metric: str
    higher_is_better: bool
    measures: dict[str, Estimate]
    baselines: dict[str, Estimate]
    advantage: Estimate
    rival: Versus | None
    subgroups: dict[str, Subgroups]
    findings: tuple[Finding, ...]
    evidence: Evidence

    @classmethod
    def of(cls, evidence: Evidence, measures: Sequence[Measure], seed: int = 0) -> "Scorecard":
        """The first measure is the headline."""
        ours, units, headline = evidence.predictions, evidence.units, measures[0]
        blind = evidence.blind(headline)
        gain = advantage(headline, ours, blind, units, seed=seed)
        goal = goal_of(headline, ours.positive)
        skill = gain if goal is headline else advantage(goal, ours, evidence.blind(goal), units)
        return cls(
            headline.name,
            headline.higher_is_better,
            {
                each.name: allowing(
                    estimate(each, ours, units, seed=seed, widen=evidence.widen), each, evidence.hidden
                )
                for each in measures
            },
            {each.name: estimate(each, evidence.blind(each), units, seed=seed) for each in measures},
            gain,
            None
            if evidence.rival is None
            else versus(headline, ours, evidence.rival, units, evidence.costs, seed),
            {
                name: Subgroups.of(headline, ours, blind, units, name, levels, seed)
                for name, levels in evidence.by.items()
            },
            (*_doubts(skill), *evidence.findings),
            evidence,
        )

    @property
    def rows(self) -> int:
        return len(self.evidence.predictions)

    @property
    def estimate(self) -> Estimate:
        return self.measures[self.metric]

    @property
    def baseline(self) -> Estimate:
        return self.baselines[self.metric]

    def __getitem__(self, metric: str) -> Estimate:
        if metric not in self.measures:
            raise FoldwiseError(f"this scorecard has no measure {metric!r}. {suggest(metric, self.measures)}")
        return self.measures[metric]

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

    def plots(self) -> dict[str, "alt.LayerChart"]:
        """Every chart that applies, by name."""
        parts = {
            name: getattr(self, name)
            for name in ("confusion", "roc", "precision_recall", "cost_curve", "reliability")
        }
        parts |= {f"by_{name}": subgroups for name, subgroups in self.subgroups.items()}
        return {name: part.plot() for name, part in parts.items() if part is not None}

    def plot(self) -> "alt.ConcatChart":
        """All of `plots` on one sheet."""
        import altair as alt

        sheet = alt.concat(*self.plots().values(), columns=2)
        return sheet.resolve_scale(color="independent", fill="independent", strokeDash="independent")

    def columns(self) -> Columns:
        ends = {
            end: [getattr(each, end) for each in self.measures.values()] for end in ("value", "low", "high")
        }
        return {
            "metric": list(self.measures),
            **ends,
            "baseline": [each.value for each in self.baselines.values()],
        }

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise evaluate --json` prints. The points of a curve are in that curve's own `to_dict`."""
        evidence, target = self.evidence, self.evidence.target
        parts = {
            name: getattr(self, name)
            for name in ("estimate", "baseline", "advantage", "rival", "confusion", "reliability")
        }
        return {
            "target": target.name,
            "task": target.task,
            "positive": None if target.positive is None else target.classes[target.positive],
            "threshold": evidence.threshold,
            "metric": self.metric,
            "higher_is_better": self.higher_is_better,
            "rows": self.rows,
            "units": {"kind": evidence.units.kind, "count": evidence.units.count},
            **{name: None if part is None else part.to_dict() for name, part in parts.items()},
            "measures": {name: each.to_dict() for name, each in self.measures.items()},
            "baselines": {name: each.to_dict() for name, each in self.baselines.items()},
            "cost_ranges": self.cost_curve and [each.to_dict() for each in self.cost_curve.ranges],
            "subgroups": [each.to_dict() for each in self.subgroups.values()],
            "findings": [finding.to_dict() for finding in self.findings],
        }

    def __repr__(self) -> str:
        found = self.estimate
        return (
            f"Scorecard({counted(self.rows, 'row')}, {self.metric} {found.value:.4g}, "
            f"95% interval {found.low:.4g} to {found.high:.4g}, baseline {self.baseline.value:.4g})"
        )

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


def _doubts(gain: Estimate) -> list[Finding]:
    if gain.low > 0:
        return []
    if np.isnan(gain.value):
        message = f"{gain.metric} is undefined on these rows, whose target does not vary."
        return [Finding("undefined_metric", (), message, {}, "Score more rows, or choose another --metric.")]
    how = "do worse than" if gain.high < 0 else "cannot be shown to do better than"
    message = f"On these rows the predictions {how} ignoring the features, by {gain.metric}."
    remedy = (
        "Check that the columns and labels mean what they should."
        if gain.high < 0
        else "More rows would tell."
    )
    return [Finding("no_skill", (), message, {"advantage": gain.to_dict()}, remedy)]
