"""What is asked of an evaluation, whether of a model or of predictions made elsewhere."""

from dataclasses import dataclass

from foldwise.data.findings import Finding, listed
from foldwise.data.roles import Roles
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.rows import ScoredRows
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import find_measure, names_for
from foldwise.metrics.rival import rival_predictions

ROLES = ("group", "time", "weight", "baseline")


@dataclass(frozen=True)
class Asked:
    """`columns` holds the table's columns for "target", "predicted", "subgroup" and each of the `ROLES`."""

    columns: dict[str, list[str]]
    metrics: list[str | Measure]
    costs: Costs | None
    seed: int

    def one(self, option: str) -> str | None:
        if len(names := self.columns[option]) > 1:
            raise FoldwiseError(f"{option} takes one column, not {listed(names)}.")
        return next(iter(names), None)

    def roles(self, table: Table, trained: Roles) -> tuple[Roles, list[Finding]]:
        """The columns that were asked for, or else those that had the role in training."""
        roles, findings = {}, []
        for role in ROLES:
            roles[role], before = self.one(role), getattr(trained, role)
            if roles[role] or not before:
                continue
            if table.has(before):
                roles[role] = table.find(before)
            elif role != "baseline":
                effect = "all rows count alike" if role == "weight" else "the intervals may be too narrow"
                message = f"{table.name} lacks the {role} column {before!r}, so {effect}."
                remedy = f"Add it, or name it with --{role}."
                findings.append(Finding("missing_role", (before,), message, {"role": role}, remedy))
        return Roles(**roles), findings

    def measures(self, task: str, classes: int, labels: bool = False) -> list[Measure]:
        """Those asked for, or else the default, and then every other that applies."""
        costs, default = self.costs, "accuracy" if labels and not self.costs else None
        first = [find_measure(metric, task, classes, costs) for metric in self.metrics]
        first = first or [find_measure(default, task, classes, costs)]
        if labels and (unfit := [each.name for each in first if each.needs == "probabilities"]):
            raise FoldwiseError(
                f"{unfit[0]} needs probabilities, but the predictions are labels. Try accuracy or f1."
            )
        rest = [
            find_measure(each, task, classes, costs) for each in names_for(task) if costs or each != "cost"
        ]
        measures: dict[str, Measure] = {}
        for measure in first + [each for each in rest if not (labels and each.needs == "probabilities")]:
            measures.setdefault(measure.name, measure)
        return list(measures.values())

    def evidence(
        self, rows: ScoredRows, ours: Predictions, measure: Measure, threshold: float | None
    ) -> Evidence:
        rival = None
        if column := rows.roles.baseline:
            try:
                rival = rival_predictions(rows.table, column, rows.target, ours)
            except FoldwiseError as error:
                if self.columns["baseline"]:
                    raise
                rows = rows.noting(Finding("baseline_unread", (column,), f"No comparison: {error}", {}, ""))
        return Evidence(
            rows.target,
            ours,
            rows.units(measure, ours),
            threshold=threshold,
            costs=self.costs,
            rival=rival,
            by={name: rows.levels(name) for name in self.columns["subgroup"]},
            findings=(*rows.findings, *rows.too_brief()),
            source=rows.table.name,
            columns=rows.table.names,
        )
