"""From a filled ledger to a model: blend, calibrate, estimate, and refit where that is called for."""

import math
import time
from dataclasses import replace

import numpy as np

from foldwise.audit.drift import Profile
from foldwise.combine.combination import Combination, Combiner
from foldwise.combine.conformal import Conformal
from foldwise.combine.ensemble import Ensemble, Member, fold_members
from foldwise.combine.error_size import FEWEST_ROWS, ErrorSize, fit_error_size
from foldwise.combine.stack import Stack
from foldwise.combine.threshold import goal_of
from foldwise.data.findings import Finding, urgent_first
from foldwise.errors import FoldwiseError
from foldwise.evaluation.blind import blind_constant, blind_predictions
from foldwise.evaluation.bootstrap_632 import estimate_632_plus
from foldwise.evaluation.corrected import Scored, corrected_estimate, cross_fit, headline, hidden_loss
from foldwise.learners.baseline import BASELINE
from foldwise.learners.learner import Candidate
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.given import answered
from foldwise.metrics.rival import Versus, rival_predictions, versus
from foldwise.model.model import Model
from foldwise.model.seen import OutOfFold, Seen
from foldwise.model.summary import Summary
from foldwise.trials.portion import Portion
from foldwise.trials.train import refit
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.leaderboard import selection_of, standings
from foldwise.workflows.run import Run
from foldwise.workflows.search_result import search_result
from foldwise.workflows.stacking import try_stack


def assemble(run: Run, workers: Workers, interrupted: bool, copied: bool) -> Model:
    task, plan, problem, measure = run.task, run.plan, run.problem, run.plan.measure(run.task)
    trials = [trial for trial in run.ledger.trials if trial.scores is not None]
    combiner = run.combiner(trials, cells=int(min(2000 * plan.seconds_for(task), 100_000)))
    chosen = combiner.choose(np.arange(len(problem.scored_y)))

    started = time.perf_counter()
    scored, top = _scored(run, trials, combiner, chosen), None
    if run.how == "stack" and chosen.weights[1:].any():
        stacking = try_stack(run, workers, trials, combiner, chosen, scored)
        chosen, scored, top = stacking.chosen, stacking.scored, stacking.top
        run = replace(run, findings=(*run.findings, stacking.finding))
    held, units = scored.predictions, problem.units(scored.rows)
    estimate = headline(problem, measure, scored)
    constant = blind_constant(problem)
    blind = blind_predictions(constant, held, measure, plan.parsed_costs)
    advantage = corrected_estimate(problem, goal_of(measure, held.positive), scored, rival=blind)
    baseline = corrected_estimate(problem, measure, replace(scored, predictions=blind))
    estimate_seconds = time.perf_counter() - started

    weights, members = _members(run, trials, chosen)
    refits = run.refits and top is None  # a stack's top corrects the fold models, and would spoil others
    unfitted = _refit(run, workers, weights, members, interrupted) if refits else []
    ensemble = _ensemble(members) if top is None else Stack(_ensemble(members).members, top)
    if problem.folds.scheme == ".632+":
        apparent = combiner.predict(chosen, ensemble, np.arange(len(task.y)))
        estimate = estimate_632_plus(measure, estimate, apparent, plan.seed)
    rival = None
    if task.roles.baseline:
        theirs = rival_predictions(task.table.take(scored.rows), task.roles.baseline, task.target, held)
        rival = versus(measure, held, theirs, units, plan.parsed_costs, plan.seed)
        rival = replace(rival, rows=len(np.unique(scored.rows[answered(theirs.values)])))
    leaderboard = standings(run.ledger.trials, weights, combiner, chosen, baseline)
    narrow = run.keeping(ensemble.columns(task.schema)) if plan.select else run
    schema, X = narrow.task.schema, narrow.task.X
    error_size, conformal = _conformal(narrow, workers, scored)
    summary = Summary(
        table=task.name,
        rows=len(task.y),
        higher_is_better=measure.higher_is_better,
        resampling=problem.folds.description,
        estimate=estimate,
        baseline=baseline,
        advantage=advantage,
        leaderboard=leaderboard,
        findings=_findings(run, advantage, unfitted),
        refitted=refits and not unfitted,
        interrupted=interrupted,
        seed=int(plan.seed),
        estimate_seconds=round(estimate_seconds, 3),
        rival=rival,
        black_box=_black_box(run, trials, combiner, scored),
        selection=selection_of(run, leaderboard, weights, schema) if plan.select else None,
        search=search_result(run, interrupted),
    )
    return Model(
        schema=schema,
        target=task.target,
        roles=task.roles,
        ensemble=ensemble.narrowed(task.schema, schema),
        calibration=chosen.calibration,
        rule=chosen.rule,
        costs=plan.parsed_costs,
        conformal=conformal,
        error_size=error_size,
        constant=constant,
        profile=Profile.of(schema, X),
        seen=Seen.of(X, task.y, scored.rows, copied),
        held=OutOfFold(
            task.source_rows[scored.rows],
            scored.folds,
            held.y,
            held.values,
            held.decisions,
            hidden_loss(problem, scored),
        ),
        summary=summary,
    )


def _ensemble(members: dict[Trial, list[Member]]) -> Ensemble:
    return Ensemble(tuple(member for some in members.values() for member in some))


def _members(
    run: Run, trials: list[Trial], chosen: Combination
) -> tuple[dict[Trial, float], dict[Trial, list[Member]]]:
    weights = {trial: float(weight) for trial, weight in zip(trials, chosen.weights, strict=True) if weight}
    return weights, {
        trial: fold_members(trial.name, weights[trial], run.ledger.models(trial)) for trial in weights
    }


def _scored(run: Run, trials: list[Trial], combiner: Combiner, chosen: Combination) -> Scored:
    """Predictions that no choice was fitted to: of the sealed rows, or else cross-fitted."""
    if (sealed := run.problem.folds.sealed) is None:
        return cross_fit(combiner, chosen)
    ensemble = _ensemble(_members(run, trials, chosen)[1])
    return Scored(combiner.predict(chosen, ensemble, sealed), sealed, np.full(len(sealed), -1))


def _black_box(run: Run, trials: list[Trial], combiner: Combiner, scored: Scored) -> Versus | None:
    """The model against a blend of all that was tried, if some of that was kept out for being unreadable."""
    if combiner.eligible is None or combiner.eligible.all():
        return None
    free = replace(combiner, how="blend", eligible=None, sizes=None)
    theirs = _scored(run, trials, free, free.choose(np.arange(free.scores.shape[1])))
    ours, problem = headline(run.problem, free.measure, scored), run.problem
    gain = corrected_estimate(problem, free.measure, scored, rival=theirs.predictions)
    return Versus(ours, headline(problem, free.measure, theirs), gain, len(scored.rows))


def _refit(
    run: Run,
    workers: Workers,
    weights: dict[Trial, float],
    members: dict[Trial, list[Member]],
    interrupted: bool,
) -> list[str]:
    """Swap each candidate's fold models for one trained on all rows.

    Gives the names of any that keep theirs.
    """
    learners = {learner.name: learner for learner in (*run.learners, BASELINE.learner)}
    limit = max(run.deadline, time.time() + 0.5) + 0.04 * run.plan.seconds + 0.5
    jobs = [
        Job(
            trial,
            refit,
            run.problem,
            (candidate, trial),
            kill_at,
            memory=Portion.of(run.problem, candidate).memory,
        )
        for trial in sorted(weights, key=lambda trial: -trial.seconds)
        for candidate in [Candidate(trial.name, learners[trial.learner], trial.settings)]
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


def no_skill(advantage: Estimate, tried: bool = True) -> list[Finding]:
    """A finding, unless the interval of the advantage over the baseline lies above zero."""
    message, remedy = (
        "No candidate finished, so the model ignores the features.",
        "Give it a larger --budget.",
    )
    if tried:
        message = "The model cannot be shown to do better than ignoring the features."
        remedy = "Do not rely on it. More rows or other columns may help."
    return (
        []
        if advantage.low > 0
        else [Finding("no_skill", (), message, {"advantage": advantage.to_dict()}, remedy)]
    )


def _findings(run: Run, advantage: Estimate, unfitted: list[str]) -> tuple[Finding, ...]:

    tried = (
        any(trial.number and not trial.error for trial in run.ledger.trials) or not run.task.schema.columns
    )
    findings = [*run.findings, *no_skill(advantage, tried)]
    if unfitted:
        message = (
            f"Not refitted on all rows, and still the average of its fold models: {', '.join(unfitted)}."
        )
        findings.append(
            Finding("not_refitted", (), message, {}, "Repeat the command, which goes straight to the refit.")
        )
    return urgent_first(findings)
