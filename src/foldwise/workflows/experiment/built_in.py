"""foldwise's own learners in a benchmark: one from the catalogue, or the whole automatic procedure."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from foldwise.arrays import Floats, Ints
from foldwise.combine.threshold import Rule
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.learners.learner import Candidate, Learner, Settings
from foldwise.metrics.inner import probabilities
from foldwise.prepare.encoding import Encoding, Prepared
from foldwise.prepare.sample import Sample
from foldwise.trials.train import refit, train
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Workers
from foldwise.workflows.experiment.arena import Arena
from foldwise.workflows.experiment.fingerprint import fingerprint
from foldwise.workflows.experiment.fold_work import FoldData, Predict
from foldwise.workflows.fit import fit_task
from foldwise.workflows.nested import finished, inner_plan, inner_task, values_for
from foldwise.workflows.plan import Plan

_AUTO_SETTINGS = ("budget", "trials", "learners", "refit", "search")
#: Any of these makes a catalogue learner a tuned one.
TUNING = ("search", "trials", "budget")
_USUAL_SEARCH = "bayes-gp"


@dataclass(frozen=True, kw_only=True)
class _Shared(Encoding):
    """Fitted only if no other learner has had it fitted on these `rows` of the fold."""

    data: FoldData
    rows: str

    def fit(self, sample: Sample, only: Ints | None = None) -> Prepared:
        own = Encoding(**{each.name: getattr(self, each.name) for each in fields(Encoding)})
        return self.data.prepared(own, self.rows, sample)


@dataclass(frozen=True, eq=False)
class Catalogued:
    """It finds when to stop on an inner split, and then trains that far on all of the fold's training rows.

    `fit` stops on the held-out folds themselves. Here that would be an advantage that no other entrant has.
    """

    candidate: Candidate
    rule: Rule | None
    key: str
    gives: str

    @classmethod
    def of(cls, learner: Learner, settings: Mapping[str, Any], arena: Arena) -> "Catalogued":
        candidate = Candidate(learner.name, learner.fixing(**settings))
        about = learner.name, learner.train, learner.encoding, learner.patience, arena.problem.loss
        key = fingerprint((about, sorted(candidate.settings_for(arena.problem.outline).items()))).digest
        return cls(candidate, cost_rule(arena), key, _gives(arena))

    def fit(self, data: FoldData) -> Predict:
        data.load_kernels()
        if self.candidate.learner.patience is None:
            stop = Trial(self.candidate.name, self.candidate.name, {}, 0.0, iterations=sys.maxsize)
        else:
            stop, _ = train(data.training, self._sharing(data, "inner"))
        fitted = refit(data.training, self._sharing(data, "all"), stop)

        def predict() -> tuple[Floats, Ints | None]:
            scores = fitted.scores(data.X_test)
            values = probabilities(scores) if data.problem.classes else scores[:, 0]
            return values, self.rule.decide(values) if self.rule else None

        return predict

    def _sharing(self, data: FoldData, rows: str) -> Candidate:
        learner = self.candidate.learner

        def encoding(settings: Settings) -> Encoding:
            return _Shared(**vars(learner.encoding(settings)), data=data, rows=rows)

        return replace(self.candidate, learner=replace(learner, encoding=encoding))


@dataclass(frozen=True, eq=False)
class Automatic:
    """All of `fit` on the fold's training rows, with one core."""

    task: Task
    plan: Plan
    key: str
    gives: str

    @classmethod
    def of(cls, settings: Mapping[str, Any], arena: Arena) -> "Automatic":
        if unknown := [name for name in settings if name not in _AUTO_SETTINGS]:
            raise FoldwiseError(f"auto has no setting {unknown[0]!r}. {suggest(unknown[0], _AUTO_SETTINGS)}")
        return cls._planned(settings, arena)

    @classmethod
    def tuning(cls, learner: Learner, settings: Mapping[str, Any], arena: Arena) -> "Automatic":
        """One learner's best settings by inner folds, trained again on all the fold's training rows."""
        fixed = learner.fixing(**{name: value for name, value in settings.items() if name not in TUNING})
        tuning = {name: value for name, value in settings.items() if name in TUNING}
        return cls._planned({"search": _USUAL_SEARCH, "learners": fixed, "combine": "best"} | tuning, arena)

    @classmethod
    def _planned(cls, settings: Mapping[str, Any], arena: Arena) -> "Automatic":
        limits = ("budget", "trials")
        changes: dict[str, Any] = (dict.fromkeys(limits) if settings.keys() & limits else {}) | dict(settings)
        plan = replace(inner_plan(arena.plan), **changes)
        own = arena.measure if arena.measure.custom else None
        key = fingerprint(
            (plan.identity(arena.task), plan.learners, own, plan.seconds, plan.trials, plan.refit)
        )
        return cls(arena.task, plan, key.digest, _gives(arena))

    def fit(self, data: FoldData) -> Predict:
        data.load_kernels()
        with Workers() as workers:
            model = fit_task(inner_task(self.task, data.fold.train), self.plan, workers)
        if model.features and not finished(model):
            raise FoldwiseError("none of its candidates finished")

        def predict() -> tuple[Floats, Ints | None]:
            values = values_for(model, self.task, data.fold.test)
            return values, model.rule.decide(values) if data.problem.classes else None

        return predict


def cost_rule(arena: Arena) -> Rule | None:
    """With costs, the threshold that is best for true probabilities. None is tuned on held-out rows."""
    costs, positive = arena.plan.parsed_costs, arena.task.target.positive
    return Rule(costs.threshold, positive) if costs and positive is not None else None


def _gives(arena: Arena) -> str:
    return "probabilities" if arena.problem.classes else "numbers"
