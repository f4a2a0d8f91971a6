"""From a filled ledger to a model: blend, calibrate, estimate, and refit where that is called for."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Ints
from foldwise.audit.drift import Profile
from foldwise.combine.combination import Combination, Combiner
from foldwise.combine.conformal import Conformal
from foldwise.combine.ensemble import Ensemble, Member, fold_members
from foldwise.combine.error_size import FEWEST_ROWS, ErrorSize, fit_error_size
from foldwise.combine.threshold import goal_of
from foldwise.data.findings import Finding
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.evaluation.blind import blind_constant, blind_predictions
from foldwise.evaluation.bootstrap_632 import estimate_632_plus
from foldwise.evaluation.contenders import near_best
from foldwise.evaluation.corrected import Scored, corrected_estimate, cross_fit
from foldwise.learners.baseline import BASELINE
from foldwise.learners.learner import Candidate, Learner
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.rival import rival_predictions, versus
from foldwise.model.model import Model
from foldwise.model.seen import OutOfFold, Seen
from foldwise.model.summary import Standing, Summary
from foldwise.trials.ledger import Ledger
from foldwise.trials.problem import Problem
from foldwise.trials.train import MOST_AVERAGED, refit
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.plan import Plan


@dataclass(frozen=True, eq=False)
class Run:
    """A fit in progress, which must be over by `deadline`."""

    task: Task
    plan: Plan
    problem: Problem
    ledger: Ledger
    learners: list[Learner]
    findings: tuple[Finding, ...]
    deadline: float

    @property
    def refits(self) -> bool:
        return self.plan.refit or self.task.times is not None or len(self.problem.folds) > MOST_AVERAGED

    def reserve(self, spent: float) -> float:
        """The seconds to keep back from the search for what follows it."""
        if self.plan.trials:
            return 0.0
        seconds = 0.3 + 0.025 * self.plan.seconds + 2e-8 * self.task.X.size + self.plan.explaining
        if self.refits:
            ratio = len(self.task.y) / sum(len(fold.train) for fold in self.problem.folds.folds)
            seconds += max(self.plan.seconds - spent - seconds, 0) * ratio / (1 + ratio)
        return seconds


def assemble(run: Run, workers: Workers, interrupted: bool, copied: bool) -> Model:
    task, plan, problem, measure = run.task, run.plan, run.problem, run.plan.measure(run.task)
    trials = [trial for trial in run.ledger.trials if trial.scores is not None]
    scores = np.stack([trial.scores for trial in trials if trial.scores is not None])
    cells = int(min(2000 * plan.seconds, 100_000))
    combiner = Combiner(problem, scores, measure, task.target.positive, plan.parsed_costs, cells)
    chosen = combiner.choose(np.arange(scores.shape[1]))
    weights = {trial: float(weight) for trial, weight in zip(trials, chosen.weights, strict=True) if weight}
    members = {
        trial: fold_members(trial.name, weight, run.ledger.models(trial)) for trial, weight in weights.items()
    }

    started = time.perf_counter()
    sealed = problem.folds.sealed
    if sealed is not None:
        scored = Scored(_predict(combiner, chosen, members, sealed), sealed, np.full(len(sealed), -1))
    else:
        scored = cross_fit(combiner, chosen)
    held, units = scored.predictions, problem.units(scored.rows)
    estimate = corrected_estimate(problem, measure, scored)
    constant = blind_constant(problem)
    blind = blind_predictions(constant, held, measure, plan.parsed_costs)
    advantage = corrected_estimate(problem, goal_of(measure, held.positive), scored, rival=blind)
    baseline = corrected_estimate(problem, measure, replace(scored, predictions=blind))
    estimate_seconds = time.perf_counter() - started

    unfitted = _refit(run, workers, weights, members, interrupted) if run.refits else []
    if problem.folds.scheme == ".632+":
        apparent = _predict(combiner, chosen, members, np.arange(len(task.y)))
        estimate = estimate_632_plus(measure, estimate, apparent, plan.seed)
    rival = None
    if task.roles.baseline:
        theirs = rival_predictions(task.table.take(scored.rows), task.roles.baseline, task.target, held)
        rival = versus(measure, held, theirs, units, plan.parsed_costs, plan.seed)
    error_size, conformal = _conformal(run, workers, scored)
    summary = Summary(
        table=task.name,
        rows=len(task.y),
        higher_is_better=measure.higher_is_better,
        resampling=problem.folds.description,
        estimate=estimate,
        baseline=baseline,
        advantage=advantage,
        leaderboard=_leaderboard(run.ledger.trials, weights, combiner, chosen, baseline),
        findings=_findings(run, advantage, unfitted),
        refitted=run.refits and not unfitted,
        interrupted=interrupted,
        seed=int(plan.seed),
        estimate_seconds=round(estimate_seconds, 3),
        rival=rival,
    )
    return Model(
        schema=task.schema,
        target=task.target,
        roles=task.roles,
        ensemble=_ensemble(members),
        calibration=chosen.calibration,
        rule=chosen.rule,
        costs=plan.parsed_costs,
        conformal=conformal,
        error_size=error_size,
        constant=constant,
        profile=Profile.of(task.schema, task.X),
        seen=Seen.of(task.X, task.y, scored.rows, copied),
        held=OutOfFold(task.source_rows[scored.rows], scored.folds, held.y, held.values, held.decisions),
        summary=summary,
    )


def _ensemble(members: dict[Trial, list[Member]]) -> Ensemble:
    return Ensemble(tuple(member for some in members.values() for member in some))


def _predict(
    combiner: Combiner, chosen: Combination, members: dict[Trial, list[Member]], rows: Ints
) -> Predictions:
    problem = combiner.problem
    scores = _ensemble(members).scores(problem.X[rows])
    values = chosen.calibration.apply(scores) if problem.classes else scores[:, 0]
    decisions = chosen.rule.decide(values) if problem.classes else None
    weights = problem.weights[rows] if problem.weighted else None
    return Predictions(problem.y[rows], values, decisions, weights, combiner.positive)


def _refit(
    run: Run,
    workers: Workers,
    weights: dict[Trial, float],
    members: dict[Trial, list[Member]],
    interrupted: bool,
) -> list[str]:
    """Swap each candidate's fold models for one trained on all rows. Gives the names of any that keep theirs."""
    learners = {learner.name: learner for learner in (*run.learners, BASELINE.learner)}
    limit = max(run.deadline, time.time() + 0.5) + 0.04 * run.plan.seconds + 0.5
    jobs = [
        Job(
            trial,
            refit,
            run.problem,
            (Candidate(trial.name, learners[trial.learner], trial.settings), trial),
            kill_at,
        )
        for trial in sorted(weights, key=lambda trial: -trial.seconds)
        for kill_at in [limit if members[trial] and not interrupted else math.inf]
    ]
    unfitted = []
    for done in workers.run(jobs):
        if done.value is not None:
            members[done.key] = [Member(done.key.name, None, weights[done.key], done.value)]
        elif members[done.key]:
            unfitted.append(f"{done.key.name} ({done.error})")
        else:
            raise FoldwiseError(f"{done.key.name} could not be refitted on all rows: {done.error}.")
    return unfitted


def _conformal(run: Run, workers: Workers, scored: Scored) -> tuple[ErrorSize | None, Conformal]:
    problem = run.problem
    if not problem.classes and len(scored.rows) >= FEWEST_ROWS:
        seconds = 0.3 + 0.02 * run.plan.seconds
        job = Job(
            "error size",
            fit_error_size,
            problem,
            (scored.rows, scored.predictions, seconds),
            time.time() + seconds + 1,
        )
        (done,) = workers.run([job])
        if done.value:
            return done.value
    return None, Conformal.of(scored.predictions, problem.units(scored.rows))


def _leaderboard(
    trials: list[Trial],
    weights: dict[Trial, float],
    combiner: Combiner,
    chosen: Combination,
    baseline: Estimate,
) -> tuple[Standing, ...]:
    problem, measure, everything = combiner.problem, combiner.measure, np.arange(combiner.scores.shape[1])

    def held(trial: Trial) -> Predictions:
        assert trial.scores is not None
        plain = combiner.plain(trial.scores, everything, chosen.rule)
        return plain if trial.number else blind_predictions(blind_constant(problem), plain, measure, combiner.costs)

    scores = {
        trial: math.nan if trial.error else measure.score(held(trial)) if trial.number else baseline.value
        for trial in trials
    }
    sign = -1 if measure.higher_is_better else 1
    ranked = sorted(trials, key=lambda trial: np.nan_to_num(sign * scores[trial], nan=math.inf))
    marks: dict[Trial, bool | None] = {}
    if scored := [trial for trial in ranked if math.isfinite(scores[trial])]:
        best, *rivals = scored
        could_match = near_best(problem, measure, held(best), len(rivals))
        marks = {trial: could_match(held(trial), abs(scores[trial] - scores[best])) for trial in rivals}
        marks[best] = True if any(mark is not None for mark in marks.values()) else None

    def standing(trial: Trial) -> Standing:
        status = f"failed: {trial.error}" if trial.error else "cut short" if trial.cut_short else "done"
        weight, seconds = weights.get(trial, 0.0), round(trial.seconds, 2)
        facts = scores[trial], weight, seconds, trial.iterations, status, trial.settings
        return Standing(trial.name, trial.learner, *facts, marks.get(trial))

    return tuple(map(standing, ranked))


def _findings(run: Run, advantage: Estimate, unfitted: list[str]) -> tuple[Finding, ...]:
    """A leak comes first, then a lack of skill."""
    findings = list(run.findings)
    if not advantage.low > 0:
        tried = (
            any(trial.number and not trial.error for trial in run.ledger.trials)
            or not run.task.schema.columns
        )
        findings.append(
            Finding(
                "no_skill",
                (),
                "The model cannot be shown to do better than ignoring the features."
                if tried
                else "No candidate finished, so the model ignores the features.",
                {"advantage": advantage.to_dict()},
                "Do not rely on it. More rows or other columns may help."
                if tried
                else "Give it a larger --budget.",
            )
        )
    if unfitted:
        message = (
            f"Not refitted on all rows, and still the average of its fold models: {', '.join(unfitted)}."
        )
        findings.append(
            Finding("not_refitted", (), message, {}, "Repeat the command, which goes straight to the refit.")
        )
    return tuple(sorted(findings, key=lambda finding: {"leak": 0, "no_skill": 1}.get(finding.code, 2)))
