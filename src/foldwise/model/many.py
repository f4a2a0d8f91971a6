"""A model of several targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.audit.drift import Profile
from foldwise.data.findings import Finding, listed
from foldwise.data.schema import Schema
from foldwise.data.table import match_names
from foldwise.errors import FoldwiseError
from foldwise.metrics.estimate import Estimate
from foldwise.model.chain import Chain, Link
from foldwise.model.forks import delays_forks
from foldwise.model.model import Model
from foldwise.model.review import Recipe
from foldwise.plain import picked
from foldwise.reportable import Reportable

if TYPE_CHECKING:
    import pandas as pd


@stored
@dataclass(frozen=True, eq=False, repr=False)
class ManyTargets(Reportable):
    """`model[name]` is the `Model` of one target. `scores` and `baselines` measure them all together.

    `schema` reads the columns that any of them uses. If `chained`, each also reads the targets before it.
    """

    schema: Schema
    profile: Profile
    models: tuple[Model, ...]
    chained: bool
    scores: dict[str, Estimate]
    baselines: dict[str, Estimate]
    findings: tuple[Finding, ...]
    seconds: float
    test: dict[str, Any] | None = None

    @property
    def targets(self) -> list[str]:
        return [model.target.name for model in self.models]

    @property
    def recipe(self) -> Recipe | None:
        return self.models[0].recipe

    @property
    def features(self) -> list[str]:
        return list(self.schema.names)

    @property
    def estimate(self) -> Estimate:
        """The Hamming loss for classes, or the mean R² for numbers."""
        return next(iter(self.scores.values()))

    @property
    def baseline(self) -> Estimate:
        return next(iter(self.baselines.values()))

    @property
    def table(self) -> "pd.DataFrame":
        """Each target's own estimate, beside its baseline."""
        import pandas as pd

        lines = [model.estimate.to_dict() | {"baseline": model.baseline.value} for model in self.models]
        return pd.DataFrame(lines, pd.Index(self.targets, name="target"))

    def __getitem__(self, target: str) -> Model:
        place = self.targets.index(match_names([target], dict.fromkeys(self.targets), "the model")[0])
        if not self.chained:
            return self.models[place]
        own: dict[str, Any] = {name: getattr(self.models[place], name) for name in Model.__dataclass_fields__}
        own.update(schema=self.schema, profile=self.profile)
        return Link(**own, chain=self._chain, place=place)

    @delays_forks
    def predict(self, rows: Any) -> Array:
        """Of shape (rows, targets). A chain gives the likeliest set of labels."""
        pairs = zip(self.models, self.answers(self.schema.encode(rows)), strict=True)
        columns = [model.columns(*answer)["prediction"] for model, answer in pairs]
        alike = len({column.dtype for column in columns}) == 1
        return np.column_stack(columns if alike else [column.astype(object) for column in columns])

    @delays_forks
    def predict_proba(self, rows: Any) -> Floats | list[Floats]:
        """Of each positive class, in the shape (rows, targets).

        If some target has more classes, a list by target.
        """
        if not self.models[0].target.classes:
            raise FoldwiseError("predict_proba is for classes, and these targets are numbers. Use predict.")
        chances = [values for values, _ in self.answers(self.schema.encode(rows))]
        positives = [model.target.positive for model in self.models]
        return (
            chances
            if None in positives
            else np.column_stack([p[:, at] for p, at in zip(chances, positives, strict=True)])
        )

    def answers(self, X: Floats) -> list[tuple[Floats, Array | None]]:
        """For rows encoded by `schema`: each target's values, and its decisions if it has classes."""
        if not self.chained:
            found = [model.values(self.schema.select(X, model.schema.names)) for model in self.models]
            return [
                (v, m.rule.decide(v) if m.target.classes else None)
                for m, v in zip(self.models, found, strict=True)
            ]
        values, decided = self._chain.run(X)
        if not self.models[0].target.classes:
            return [(column, None) for column in values.T]
        return [
            (np.column_stack([1 - p, p]), d.astype(np.intp)) for p, d in zip(values.T, decided.T, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        first = self.models[0]
        return {
            "task": first.task,
            "metric": self.estimate.metric,
            "rows": first.summary.rows,
            **picked(self, "features", "chained", "estimate", "baseline", "scores", "baselines"),
            **picked(self, "findings", "seconds", "test"),
            "targets": {model.target.name: model.to_dict() for model in self.models},
        }

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.schema, self.models)

    def __repr__(self) -> str:
        return f"ManyTargets({listed(self.targets)}, {self.estimate!r}, baseline {self.baseline.value:.4g})"


def one_target(model: Model | ManyTargets, target: str | None) -> Model:
    """The model of the target that was named, which only a model of several needs."""
    if isinstance(model, Model):
        return model
    if target is None:
        raise FoldwiseError(
            f"this model predicts {listed(model.targets)}. Pick one with --target, or with model[name]."
        )
    return model[target]
