"""The fitted model that users hold."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.audit.drift import Profile
from foldwise.combine.conformal import Conformal
from foldwise.combine.ensemble import Ensemble
from foldwise.combine.error_size import ErrorSize
from foldwise.combine.threshold import Rule
from foldwise.data.findings import Finding
from foldwise.data.schema import Schema
from foldwise.data.target import Target
from foldwise.data.task import Roles
from foldwise.errors import FoldwiseError
from foldwise.metrics.calibration import Calibration
from foldwise.metrics.costs import Costs
from foldwise.metrics.estimate import Estimate
from foldwise.model.explanation import Explanation
from foldwise.model.forks import delays_forks
from foldwise.model.parts import Part, describe
from foldwise.model.review import Recipe, Review
from foldwise.model.seen import HeldOut, OutOfFold, Seen
from foldwise.model.selection import Selection
from foldwise.model.summary import Summary
from foldwise.reportable import Reportable
from foldwise.search.tuning import Tuning

if TYPE_CHECKING:
    import pandas as pd


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Model(Reportable):
    """A blend of fitted learners, with an estimate of how it will do on new rows.

    `rows` may be a path, a pandas, Polars or Arrow table, a list of dicts or one dict. Columns go by name.
    """

    schema: Schema
    target: Target
    roles: Roles
    ensemble: Ensemble
    calibration: Calibration
    rule: Rule
    costs: Costs | None
    conformal: Conformal
    error_size: ErrorSize | None
    constant: Floats
    profile: Profile
    seen: Seen
    held: OutOfFold
    summary: Summary
    explanation: Explanation | None = field(default=None, kw_only=True)
    review: Review | None = field(default=None, kw_only=True)
    recipe: Recipe | None = field(default=None, kw_only=True)

    @delays_forks
    def predict(self, rows: Any) -> Array:
        """A label, in its original type and spelling, or a number for each row."""
        values = self.values(self.schema.encode(rows))
        return self.target.labels[self.rule.decide(values)] if self.target.classes else values

    @delays_forks
    def predict_proba(self, rows: Any) -> Floats:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        self._require("classification", "predict_proba", "predict")
        return self.values(self.schema.encode(rows))

    @delays_forks
    def predict_interval(self, rows: Any, level: float = 0.9) -> Floats:
        """Bounds of shape (rows, 2) that hold the true value for about `level` of new rows."""
        self._require("regression", "predict_interval", "predict_set")
        X = self.schema.encode(rows)
        return self.bounds(X, self.values(X), level)

    @delays_forks
    def predict_set(self, rows: Any, level: float = 0.9) -> Bools:
        """Booleans of shape (rows, classes) that take in the true class for at least `level` of new rows."""
        self._require("classification", "predict_set", "predict_interval")
        X = self.schema.encode(rows)
        return self.bounds(X, self.values(X), level)

    @delays_forks
    def drift(self, rows: Any) -> tuple[Finding, ...]:
        """A finding for the columns that lie far from their training values, if there are any."""
        return self.profile.drift(self.schema.encode(rows))

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if not self.target.classes:
            raise AttributeError(f"this model predicts the number {self.target.name!r}, so it has no classes")
        return self.target.labels

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self.target.task

    @property
    def metric(self) -> str:
        """The name of the measure that the estimate is in."""
        return self.summary.estimate.metric

    @property
    def features(self) -> list[str]:
        """The columns that the model reads."""
        return list(self.schema.names)

    @property
    def subject_columns(self) -> set[str]:
        """Those that say, or seem to say, whose each row is. A report shows none of their values."""
        found = {name for each in self.findings if each.code == "groups" for name in each.columns}
        return found.union(filter(None, [self.roles.group]))

    @property
    def estimate(self) -> Estimate:
        """The score to expect on new rows, with its 95% interval, corrected for every choice made."""
        return self.summary.estimate

    @property
    def baseline(self) -> Estimate:
        """The score, on the same rows, of the best prediction that ignores the features."""
        return self.summary.baseline

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the owner of the table should know, the gravest first."""
        return self.summary.findings

    @property
    def selection(self) -> Selection | None:
        """Which columns `select` chose, how often, and the score for each number of them."""
        return self.summary.selection

    @property
    def search(self) -> Tuning | None:
        """The search's progress over time, and which settings mattered."""
        return self.summary.search

    @property
    def parts(self) -> tuple[Part, ...]:
        """The fitted models that it is made of, with what each has to tell."""
        return tuple(Part(member, self.schema) for member in self.ensemble.members)

    def describe(self) -> str | None:
        """An equation, a tree or a list of rules in the user's columns and units.

        None if it is none of these.
        """
        return describe(self)

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """Every candidate, best first, with failures last."""
        import pandas as pd

        return pd.DataFrame([vars(standing) for standing in self.summary.leaderboard])

    @property
    def out_of_fold(self) -> "pd.DataFrame":
        """The held-out predictions that the estimate was computed from, indexed by the input's row number."""
        import pandas as pd

        held = self.held
        observed = self.target.labels[held.y] if self.target.classes else held.y
        columns = self.columns(held.values, held.decisions) | {"observed": observed, "fold": held.folds}
        return pd.DataFrame(columns, index=pd.Index(held.rows, name="row"))

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise fit --json` prints."""
        target, importance = self.target, self.explanation and self.explanation.importance
        return {
            "target": target.name,
            "task": target.task,
            "task_reason": target.reason,
            "classes": list(target.classes),
            "positive": None if target.positive is None else target.classes[target.positive],
            "metric": self.metric,
            "features": self.features,
            "calibration": self.calibration.method,
            "threshold": self.rule.threshold,
            "costs": self.costs and self.costs.to_dict(),
            "importance": importance and importance.to_dict(),
        } | self.summary.to_dict()

    def values(self, X: Floats) -> Floats:
        """Calibrated probabilities, or numbers, for rows encoded by `schema`."""
        scores = self.ensemble.scores(X)
        return self.calibration.apply(scores) if self.target.classes else scores[:, 0]

    def bounds(self, X: Floats, values: Floats, level: float) -> Array:
        """Conformal intervals or sets around `values`."""
        if self.target.classes:
            return self.conformal.sets(values, self.rule.decide(values), level)
        sizes = self.error_size.predict(X, values) if self.error_size else np.ones(len(X))
        return self.conformal.intervals(values, sizes, level)

    def columns(self, values: Floats, decisions: Ints | None = None) -> dict[str, Array]:
        """`values` as the columns of a table: `prediction`, then `p_<class>` for each class."""
        if not self.target.classes:
            return {"prediction": values}
        labels = self.target.labels[self.rule.decide(values) if decisions is None else decisions]
        return {"prediction": labels} | {
            f"p_{label}": values[:, at] for at, label in enumerate(self.target.classes)
        }

    def held_out(self, X: Floats, y: Array) -> HeldOut:
        """Predictions to score. A training row gets the one made while it was held out."""
        recognised, places = self.seen.find(X, y)
        values, stored_here = self.values(X), places >= 0
        decisions = self.rule.decide(values) if self.target.classes else None
        values[stored_here] = self.held.values[places[stored_here]]
        if decisions is not None and self.held.decisions is not None:
            decisions[stored_here] = self.held.decisions[places[stored_here]]
        return HeldOut(values, decisions, recognised, stored_here | ~recognised)

    def _require(self, task: str, method: str, other: str) -> None:
        if self.task != task:
            raise FoldwiseError(f"{method} is for {task}, and this is a {self.task} model. Use {other}.")

    def __repr__(self) -> str:
        found = self.estimate
        return (
            f"Model({self.target.name!r}, {self.task}, {found.metric} {found.value:.4g}, "
            f"95% interval {found.low:.4g} to {found.high:.4g}, baseline {self.baseline.value:.4g})"
        )
