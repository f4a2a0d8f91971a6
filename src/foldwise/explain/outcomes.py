"""The outcomes that importance is scored against, with the rows' weights and groups."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.findings import listed
from foldwise.data.roles import group_codes, time_values, weight_values
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError
from foldwise.explain.importance import Exam
from foldwise.explain.probe import Probe
from foldwise.explain.subject import Outcome
from foldwise.model.model import Model
from foldwise.stats.units import Units


@dataclass(frozen=True, eq=False)
class Outcomes:
    """`y` holds numbers or places among the classes. It is NaN in a row that cannot be scored."""

    y: Floats
    units: Units
    weights: Floats | None = None

    @classmethod
    def for_model(cls, model: Model, table: Table, y: Any) -> Self | None:
        """From `y`, or else the table's own target. Columns keep the roles that they had in training."""
        if y is None and not table.has(model.target.name):
            return None
        if y is None or isinstance(y, str):
            values = model.target.encode(table, y)
        else:
            values = model.target.encode(Table("y", {"y": one_for_each(y, len(table), "y")}, len(table)), "y")
        if model.target.classes:
            if (values == -1).any() and not (values >= 0).any():
                raise FoldwiseError(
                    f"none of the outcomes is among the classes {listed(model.target.classes)}."
                )
            values[values == -1] = np.nan
        group, time, weight = (
            name if name and table.has(name) else None
            for name in (model.roles.group, model.roles.time, model.roles.weight)
        )
        groups = group_codes(table, group) if group else None
        units = Units.of(len(table), groups, time_values(table, time) if time and not group else None)
        return cls(values, units, weight_values(table, weight) if weight else None)

    @classmethod
    def of(cls, y: Any, outcome: Outcome) -> Self:
        import pandas as pd

        if not outcome.classes:
            if outcome.outputs > 1:
                raise FoldwiseError(
                    "importance needs one number, or the classes' probabilities, for each row."
                )
            try:
                return cls(pd.Series(y).to_numpy(np.float64, na_value=np.nan), Units.of(len(y)))
            except (TypeError, ValueError):
                raise FoldwiseError(
                    f"the model gives numbers, but y holds {listed(y[:3].tolist())}."
                ) from None
        codes, labels = pd.factorize(y)
        places = {label: place for place, label in enumerate(outcome.classes)}
        if strange := [label for label in labels.tolist() if label not in places]:
            raise FoldwiseError(
                f"y holds {listed(strange, 3)}, but the classes are {listed(outcome.classes)}."
            )
        return cls(np.array([*(places[label] for label in labels.tolist()), np.nan])[codes], Units.of(len(y)))

    def given(self, weights: Any, groups: Any) -> Self:
        """With the user's own weights and groups, where there are any."""
        found, rows = self, len(self.y)
        if weights is not None:
            table = Table("weights", {"weights": one_for_each(weights, rows, "weights")}, rows)
            found = replace(found, weights=weight_values(table, "weights"))
        if groups is not None:
            table = Table("groups", {"groups": one_for_each(groups, rows, "groups")}, rows)
            found = replace(found, units=Units.of(rows, group_codes(table, "groups")))
        return found

    @property
    def scorable(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.y) & (True if self.weights is None else self.weights > 0))

    def exam(self, probe: Probe, rows: Ints) -> Exam:
        """`probe` holds just these rows."""
        y = self.y[rows].astype(np.intp) if probe.outcome.classes else self.y[rows]
        return Exam(probe, y, self.units.take(rows), None if self.weights is None else self.weights[rows])


def one_for_each(values: Any, rows: int, name: str) -> Any:
    array = np.asarray(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise FoldwiseError(
            f"{name} needs one value for each of {rows:,} rows, but has the shape {array.shape}."
        )
    return array.ravel()
