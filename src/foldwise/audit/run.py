"""Look a task over before fitting it."""

from dataclasses import dataclass, replace
from functools import partial

from foldwise.arrays import Ints
from foldwise.audit.conflicting_labels import conflicting_labels
from foldwise.audit.constant import constant
from foldwise.audit.duplicates import duplicates
from foldwise.audit.groups import groups
from foldwise.audit.identifier import identifier
from foldwise.audit.imbalance import imbalance
from foldwise.audit.leak import leak
from foldwise.audit.rare_class import rare_class
from foldwise.audit.redundant import redundant
from foldwise.audit.sample import Sample, codes_of
from foldwise.audit.time_order import time_order
from foldwise.data.findings import Finding
from foldwise.data.task import Task
from foldwise.data.threads import each


@dataclass(frozen=True)
class Audit:
    """The task without its useless columns, and what was found, the gravest first."""

    task: Task
    findings: tuple[Finding, ...]
    #: Rows with the same code are copies, and must share a fold. None if there are no copies.
    together: Ints | None


def audit(task: Task, seed: int = 0, keep_columns: bool = False) -> Audit:
    sample = Sample.of(task, seed)
    if useless := [] if keep_columns else _useless_columns(sample):
        task = task.without(gone := _named_in(useless))
        kept = tuple(feature for feature in sample.features if feature.name not in gone)
        sample = replace(sample, task=task, features=kept) if sample.is_full else Sample.of(task, seed)
    checks = partial(duplicates, sample, seed), partial(groups, sample), partial(time_order, sample)
    copies, repeated, ordered = each(lambda check: check(), checks, len(task))
    together = codes_of(task.hashes) if copies else None
    subjects = task.by_column[task.schema.names.index(repeated[0].columns[0])] if repeated else task.groups
    findings = (
        *leak(sample, together if subjects is None else subjects),
        *repeated,
        *ordered,
        *copies,
        *task.findings,
        *useless,
        *conflicting_labels(sample),
        *imbalance(task),
        *rare_class(task),
    )
    return Audit(task, findings, together)


def _useless_columns(sample: Sample) -> list[Finding]:
    protected = sample.task.typed.union(filter(None, [sample.task.roles.time]))
    findings = constant([feature for feature in sample.features if feature.name not in protected])
    spared = protected | _named_in(findings)
    findings += identifier([feature for feature in sample.features if feature.name not in spared], sample)
    gone = _named_in(findings)
    return findings + redundant(
        [feature for feature in sample.features if feature.name not in gone], protected
    )


def _named_in(findings: list[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.columns}
