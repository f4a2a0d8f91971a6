"""The rows of a table that can be scored, what ties them together, and what was left out."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.cells import as_text, trimmed
from foldwise.data.findings import Finding, counted
from foldwise.data.inference import infer
from foldwise.data.roles import Roles, group_codes, time_values, weight_values
from foldwise.data.table import Table
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.metrics.estimate import estimate
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.subgroups import Levels
from foldwise.stats.units import FEWEST_BLOCKS, Units


def few_moments(column: str, times: Floats) -> list[Finding]:
    """A finding if these times make too few blocks to bound anything, so that intervals leave time out."""
    if (count := len(np.unique(times))) >= FEWEST_BLOCKS:
        return []
    message = (
        f"The scored rows have only {counted(count, 'value')} of {column!r}, so the intervals hold for that "
        "period alone, and do not allow for change over time."
    )
    return [Finding("few_moments", (column,), message, {"count": count}, "Score a longer period for that.")]


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Rows with a target and some weight. `findings` counts the others."""

    table: Table
    target: Target
    roles: Roles
    y: Floats
    findings: tuple[Finding, ...]

    @classmethod
    def of(cls, table: Table, target: Target, roles: Roles) -> "ScoredRows":
        findings = list(table.findings)
        rows = cls(table, target, roles, target.encode(table, report=findings.append), tuple(findings))
        why = f"{target.name!r} is missing"
        rows = rows.without(np.isnan(rows.y), "missing_target", why, "If a blank has a meaning, write it in.")
        if roles.weight:
            weightless = weight_values(rows.table, roles.weight) == 0
            rows = rows.without(weightless, "zero_weight", f"{roles.weight!r} is zero", "")
        return rows

    def without(self, gone: Bools, code: str, why: str, remedy: str) -> "ScoredRows":
        """Leave rows out, and say so."""
        if gone.all():
            message = f"{why} in every row of {self.table.name}, so there is nothing to score. {remedy}"
            raise FoldwiseError(message.strip())
        if not gone.any():
            return self
        count, first = int(gone.sum()), self.table.place(int(gone.argmax()))
        message = f"{why[0].upper()}{why[1:]} in {counted(count, 'row')}, first at {first}. "
        message += "Such rows are not scored."
        finding = Finding(code, (self.target.name,), message, {"count": count}, remedy)
        return replace(self, table=self.table.take(~gone), y=self.y[~gone]).noting(finding)

    def held_out(self, usable: Bools) -> "ScoredRows":
        """Without the training rows that a model cannot be scored on."""
        why = "a training row that no fold held out is recognised"
        return self.without(~usable, "never_held_out", why, "Score rows that it has not seen.")

    def noting(self, *findings: Finding) -> "ScoredRows":
        return replace(self, findings=self.findings + findings)

    def predictions(self, values: Floats, decisions: Ints | None) -> Predictions:
        """Classes that the predictions know nothing of get a probability of zero."""
        weights = weight_values(self.table, self.roles.weight) if self.roles.weight else None
        return Predictions(self.y, self.padded(values), decisions, weights, self.target.positive)

    def padded(self, values: Floats) -> Floats:
        lacking = len(self.target.classes) - values.shape[-1] if self.target.classes else 0
        return (
            np.concatenate([values, np.zeros((*values.shape[:-1], lacking))], axis=-1) if lacking else values
        )

    def units(self, measure: Measure, predictions: Predictions) -> Units:
        """Groups, blocks of time or rows. Given both of the first two, whichever leaves more doubt."""
        rows, ways = len(self.y), []
        if self.roles.group:
            ways.append(Units.of(rows, groups=group_codes(self.table, self.roles.group)))
        if self.roles.time and not self.too_brief():
            ways.append(Units.of(rows, times=time_values(self.table, self.roles.time)))
        if len(ways) < 2:
            return ways[0] if ways else Units.of(rows)
        found = [estimate(measure, predictions, units) for units in ways]
        return ways[int(np.argmax([each.high - each.low for each in found]))]

    def too_brief(self) -> list[Finding]:
        return (
            few_moments(self.roles.time, time_values(self.table, self.roles.time)) if self.roles.time else []
        )

    def levels(self, column: str) -> Levels:
        """The subgroups that a column makes."""
        found = infer(self.table, column)
        if found.column.kind == "number":
            return Levels.of_numbers(found.values)
        if found.column.kind == "date":
            return Levels.of_numbers(np.floor(found.values), lambda days: str(np.datetime64(int(days), "D")))
        if found.column.kind == "category" and not (found.values == len(found.column.levels)).any():
            labels = np.array([*found.column.levels, None], dtype=object)
            return Levels.of_labels(labels[np.nan_to_num(found.values, nan=-1).astype(np.intp)])
        return Levels.of_labels(trimmed(as_text(self.table.cells(column))).to_pylist())
