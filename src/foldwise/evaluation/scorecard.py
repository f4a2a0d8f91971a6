"""The result of evaluating: every measure with its interval, beside a baseline that ignores the features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.charts.style import Columns
from foldwise.combine.threshold import goal_of
from foldwise.data.findings import Finding, counted
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.corrected import allowing
from foldwise.evaluation.evidence import Diagnostics, Evidence
from foldwise.metrics.estimate import Estimate, advantage, estimate, estimate_columns
from foldwise.metrics.measure import Measure
from foldwise.metrics.rival import Versus, versus
from foldwise.metrics.subgroups import Subgroups
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked, plain

if TYPE_CHECKING:
    import altair as alt


@dataclass(frozen=True, eq=False)
class Scorecard(Diagnostics, Tabular):
    """Scores with 95% intervals. `card["auc"]` is one measure, and `estimate` is the headline `metric`.

    The curves are computed when first asked for, and are None where the task or the rows do not allow them.
    """

    metric: str
    higher_is_better: bool
    scores: dict[str, Estimate]
    baselines: dict[str, Estimate]
    advantage: Estimate
    rival: Versus | None
    subgroups: dict[str, Subgroups]
    findings: tuple[Finding, ...]
    evidence: Evidence
    headline: Measure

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
            headline,
        )

    @property
    def rows(self) -> int:
        return len(self.evidence.predictions)

    @property
    def estimate(self) -> Estimate:
        return self.scores[self.metric]

    @property
    def baseline(self) -> Estimate:
        return self.baselines[self.metric]

    def __getitem__(self, metric: str) -> Estimate:
        if metric not in self.scores:
            raise FoldwiseError(f"this scorecard has no measure {metric!r}. {suggest(metric, self.scores)}")
        return self.scores[metric]

    def plots(self) -> dict[str, "alt.LayerChart"]:
        """Every chart that applies, by name."""
        of_classes = ("confusion", "roc", "precision_recall", "cost_curve", "reliability")
        parts = {name: getattr(self, name) for name in (*of_classes, "scatter", "residuals", "coverage")}
        parts |= {f"by_{name}": subgroups for name, subgroups in self.subgroups.items()}
        return {name: part.plot() for name, part in parts.items() if part is not None}

    def plot(self) -> "alt.ConcatChart":
        """All of `plots` on one sheet."""
        import altair as alt

        sheet = alt.concat(*self.plots().values(), columns=2)
        return sheet.resolve_scale(color="independent", fill="independent", strokeDash="independent")

    def columns(self) -> Columns:
        baselines = [each.value for each in self.baselines.values()]
        return {
            "metric": list(self.scores),
            **estimate_columns(self.scores.values()),
            "baseline": baselines,
        }

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise evaluate --json` prints. The points of a curve are in that curve's own `to_dict`."""
        evidence, target = self.evidence, self.evidence.target
        return {
            "target": target.name,
            "task": target.task,
            "positive": None if target.positive is None else target.classes[target.positive],
            "threshold": evidence.threshold,
            **picked(self, "metric", "higher_is_better", "rows"),
            "units": picked(evidence.units, "kind", "count"),
            **picked(self, "estimate", "baseline", "advantage", "rival", "confusion", "reliability"),
            **picked(self, "scores", "baselines", "findings"),
            "cost_ranges": self.cost_curve and plain(self.cost_curve.ranges),
            "subgroups": plain(list(self.subgroups.values())),
        }

    def __repr__(self) -> str:
        found = self.estimate
        return (
            f"Scorecard({counted(self.rows, 'row')}, {self.metric} {found.value:.4g}, "
            f"95% interval {found.low:.4g} to {found.high:.4g}, baseline {self.baseline.value:.4g})"
        )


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
