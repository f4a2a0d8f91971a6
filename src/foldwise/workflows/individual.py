"""Compare individual with population models, and make the individual ones into one model."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Ints
from foldwise.audit.drift import BINS, Profile
from foldwise.combine.conformal import Conformal
from foldwise.data.cells import as_text, distinct
from foldwise.data.column import Column
from foldwise.data.findings import Finding, counted
from foldwise.data.levels import keys
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.answer import BLIND, in_words
from foldwise.evaluation.assessment.bench import Bench
from foldwise.evaluation.assessment.individual import ADJUSTED, ALONE, KNOWN, UNSEEN, Individual
from foldwise.evaluation.assessment.scoring import Scoring, joined
from foldwise.metrics.predictions import Predictions
from foldwise.model.individual import IndividualModel, Personal
from foldwise.model.model import Model
from foldwise.model.personal import LATER_SHARE, fit_personal, later_rows
from foldwise.model.seen import OutOfFold, Seen
from foldwise.splits.structure import partition
from foldwise.workflows.nested import as_seen_by, values_for, whole_fits
from foldwise.workflows.plan import Plan
from foldwise.workflows.review import reviewed

_PARTS = 4
# The population model on unseen people needs others to learn from, and those need folds of their own.
_FEWEST_PEOPLE = 4
# Of the time, for the population models. The rest is for the individual ones.
_POPULATION_SHARE = 0.8
# Of the time, for the comparison, where a model is to be fitted on all rows after it.
_COMPARISON_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class People:
    """Whose each row of a task is, as `column` numbers them or -1, and which rows are earlier and later."""

    task: Task
    column: Column
    of_row: Ints
    earlier: Ints
    later: Ints

    @classmethod
    def of(cls, task: Task) -> Self:
        """Names are matched as groups are, so two that differ in letter case are two people."""
        name = str(task.roles.group)
        cells = task.table.cells(name)
        levels = keys(as_text(distinct(cells)[0]), "case").drop_null().unique().sort()
        column = Column(name, "category", tuple(levels.to_pylist()), match="case")
        of_row = np.nan_to_num(column.lookup(cells), nan=-1).astype(np.int64)
        earlier, later = later_rows(of_row, task.times)
        if (count := len(np.unique(of_row[later]))) < _FEWEST_PEOPLE:
            remedy = "Leave out --time to use each one's last rows." if task.roles.time else "Check --group."
            raise FoldwiseError(
                f"it needs {_FEWEST_PEOPLE} values of {name!r} with both earlier and later rows, and "
                f"{task.name} has {count}. {remedy}"
            )
        return cls(task, column, of_row, earlier, later)

    def notes(self) -> list[str]:
        roles, covered = self.task.roles, np.unique(self.of_row[self.later])
        history = np.median(np.bincount(self.of_row[self.earlier] + 1)[covered + 1])
        return [
            f"All are scored on {counted(len(self.later), 'later row')} of {len(covered):,} of the "
            f"{len(self.column.levels):,} values of {roles.group!r}: those with earlier rows too, "
            f"typically {history:g}.",
            f"Later rows are those from one moment of {roles.time!r} on, so nothing learns from the future."
            if roles.time
            else f"Without --time, later rows are each person's last {LATER_SHARE:.0%} in file order. "
            "If the file is not in order of time, the scores for known people flatter.",
        ]


def individual(bench: Bench, task: Task, plan: Plan, keep: bool) -> tuple[Individual, IndividualModel | None]:
    """The comparison and, with `keep`, the better kind of individual model fitted again on every row."""
    scoring, people = bench.scoring, People.of(task)
    earlier, later, structure = people.earlier, people.later, scoring.problem.structure
    dealt = structure.take(later).deal(_PARTS, np.random.default_rng(plan.seed))
    parts = [own for _, own in partition(dealt)]
    strangers = [earlier[~np.isin(structure.units[earlier], structure.units[later[own]])] for own in parts]
    share = _POPULATION_SHARE * (_COMPARISON_SHARE if keep else 1)
    fits = whole_fits(bench, task, plan, [earlier, *strangers], share)

    def held(model: Model, rows: Ints) -> Predictions:
        return scoring.predictions(rows, values_for(model, task, rows), model.rule)

    population = next(fits)
    unseen = joined([held(model, later[own]) for model, own in zip(fits, parts, strict=True)])
    known, X = held(population, later), as_seen_by(population, task.take(later)).X
    models = {
        kind: scoring.predictions(later, own.values(X, people.of_row[later], known.values), population.rule)
        for kind, own in _personal(scoring, people, population, earlier, [ALONE, ADJUSTED]).items()
    }
    models |= {KNOWN: known, UNSEEN: unseen.take(np.argsort(np.concatenate(parts)))}
    notes = [*people.notes(), *(finding.message for finding in scoring.too_brief(later))]
    answer = Individual.of(scoring, later, models, notes)
    if not keep:
        return answer, None
    everyone = np.arange(len(task))
    (population,) = whole_fits(bench, task, plan, [everyone], _POPULATION_SHARE)
    personal = _personal(scoring, people, population, everyone, [answer.kind])[answer.kind]
    return answer, _as_one_model(scoring, people, population, personal, answer)


def _personal(
    scoring: Scoring, people: People, population: Model, rows: Ints, kinds: list[str]
) -> dict[str, Personal]:
    """Each kind of individual model, from the rows and the columns that `population` learned from."""
    task = as_seen_by(population, people.task)
    problem = replace(scoring.problem, schema=task.schema, X=task.X)
    starts = [population.constant if kind == ALONE else population.values(task.X[rows]) for kind in kinds]
    return dict(zip(kinds, fit_personal(problem, people.of_row, rows, starts), strict=True))


def _as_one_model(
    scoring: Scoring, people: People, population: Model, personal: Personal, answer: Individual
) -> IndividualModel:
    task, later, held = as_seen_by(population, people.task), people.later, answer.held
    skilled = scoring.has_skill(later, held)
    inherited = [each for each in population.findings if each.code != "no_skill" or not skilled]
    summary = replace(
        population.summary,
        resampling=f"{counted(answer.rows, 'later row')} of {answer.people:,} known people",
        estimate=answer.estimate,
        baseline=answer.scores[BLIND],
        advantage=scoring.estimate(later, held, scoring.blind(held)),
        findings=(*inherited, *scoring.too_brief(later), *_findings(answer, population, people.column.name)),
    )
    X = np.column_stack([task.X, np.where(people.of_row < 0, np.nan, people.of_row)])
    schema, folds = (
        replace(task.schema, columns=(*task.schema.columns, people.column)),
        np.full(len(later), -1),
    )
    profile = Profile.of(schema, X)
    # Many newcomers are worth a warning, as names may be misspelt. A new mix of known people is not.
    profile.shares[-1, :BINS] = 0
    own: dict[str, Any] = {
        "schema": schema,
        "profile": profile,
        "conformal": Conformal.of(held, scoring.problem.units(later)),
        "error_size": None,
        "seen": Seen.of(X, task.y, later, copied=not population.seen.chance),
        "held": OutOfFold(task.source_rows[later], folds, held.y, held.values, held.decisions),
        "summary": summary,
    }
    shared = {field.name: getattr(population, field.name) for field in fields(Model)}
    model = IndividualModel(**shared | own, population=population, personal=personal)
    return reviewed(model, task, scoring.problem, population.review.clock if population.review else {})


def _findings(answer: Individual, population: Model, group: str) -> list[Finding]:
    findings = [
        Finding(
            "known_people_only",
            (group,),
            f"The estimate, {answer.estimate.metric} {in_words(answer.estimate)}, covers later rows of "
            f"people known by {group!r}. A newcomer gets the population model, whose estimate is "
            f"{in_words(population.estimate)}.",
            {"people": answer.people, "rows": answer.rows},
            f"Keep {group!r} in the rows to predict.",
        )
    ]
    if answer.verdict != "individual":
        message = "The individual models were not shown to beat the population model."
        findings.append(Finding("individual_no_better", (group,), message, {}, "Prefer `foldwise fit`."))
    return findings
