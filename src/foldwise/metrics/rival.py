"""The user's existing rule or model, scored beside ours on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.data.findings import counted
from foldwise.data.table import Table
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.metrics.costs import Costs
from foldwise.metrics.estimate import Estimate, advantage, estimate
from foldwise.metrics.given import answered, only_labels, read_values
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranking
from foldwise.metrics.registry import MEASURES, cost_measure
from foldwise.plain import picked
from foldwise.stats.units import Units


@stored
@dataclass(frozen=True)
class Versus:
    """Both scores on the `rows` that both predicted. `advantage` is positive when ours is better."""

    ours: Estimate
    theirs: Estimate
    advantage: Estimate
    rows: int
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> str:
        return "better" if self.advantage.low > 0 else "worse" if self.advantage.high < 0 else "unclear"

    def to_dict(self) -> dict[str, Any]:
        return {"metric": self.ours.metric, "verdict": self.verdict} | picked(self)

    def __str__(self) -> str:
        gain = self.advantage
        verdict = (
            "Neither is clearly better" if self.verdict == "unclear" else f"This model is {self.verdict}"
        )
        return " ".join(
            [
                f"Your baseline column scores {gain.metric} {self.theirs.value:.4g} against this model's",
                f"{self.ours.value:.4g}. {verdict}: the advantage is {gain.value:.3g}",
                f"({gain.low:.3g} to {gain.high:.3g}).",
                *self.notes,
            ]
        )

    def __repr__(self) -> str:
        ours, theirs = self.ours, self.theirs
        return f"Versus({ours.metric} {ours.value:.4g} against {theirs.value:.4g}, {self.verdict})"


def rival_predictions(table: Table, column: str, target: Target, like: Predictions) -> Predictions:
    """A column of numbers, labels or positive-class probabilities, for the same rows as `like`."""
    values = read_values(table, column, target)
    if not answered(values).any():
        raise FoldwiseError(f"the baseline column {column!r} is empty in every scored row of {table.name}.")
    return replace(like, values=values, decisions=None)


def versus(
    measure: Measure,
    ours: Predictions,
    theirs: Predictions,
    units: Units,
    costs: Costs | None = None,
    seed: int = 0,
) -> Versus:
    """Compare on the measure, or on one of decisions if the rival gives only labels."""
    notes, both = [], answered(theirs.values)
    if not both.all():
        notes.append(f"It is blank in {counted(int((~both).sum()), 'row')}, which neither is scored on.")
        ours, theirs, units = ours.take(both), theirs.take(both), units.take(both)
    if only_labels(theirs):
        if measure.needs == "probabilities":
            # Plain accuracy would let a model that ignores a rare class beat a rule that finds it.
            asked, measure = measure, cost_measure(costs) if costs else MEASURES["balanced_accuracy"]
            notes.append(f"It gives only labels, so decisions are compared instead of {asked.name}.")
    elif measure.needs == "decisions" and theirs.positive is not None:
        theirs = calling_as_many(theirs, ours)
        notes.append("Its threshold is set to call as many rows positive as this model does.")
    scores = (estimate(measure, each, units, seed=seed) for each in (ours, theirs))
    gain = advantage(measure, ours, theirs, units, seed=seed)
    return Versus(next(scores), next(scores), gain, len(ours), tuple(notes))


def calling_as_many(theirs: Predictions, ours: Predictions) -> Predictions:
    """Their probabilities, cut so as to call as many rows positive as we do. Bare labels stay as they are.

    A rival held to one half would lose to a tuned threshold, however well it ranks the rows.
    """
    if (positive := theirs.positive) is None or only_labels(theirs):
        return theirs
    ranking = Ranking.of(theirs.values[:, positive], theirs.y == positive, theirs.shares)
    called = np.concatenate([[0], np.cumsum(ranking.positives + ranking.negatives)])
    levels = np.abs(called - ours.mean(ours.decided == positive)).argmin()
    return replace(theirs, decisions=np.where(ranking.levels() < levels, positive, 1 - positive))
