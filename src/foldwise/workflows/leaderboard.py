"""How each candidate of a run did, and which columns they chose."""

import math

import numpy as np

from foldwise.combine.combination import Combination, Combiner
from foldwise.data.schema import Schema
from foldwise.evaluation.blind import blind_constant, blind_predictions
from foldwise.evaluation.contenders import near_best
from foldwise.metrics.estimate import Estimate
from foldwise.metrics.predictions import Predictions
from foldwise.model.selection import Selection
from foldwise.model.summary import Standing
from foldwise.selection.registry import KEEP
from foldwise.trials.trial import Trial
from foldwise.workflows.run import Run


def standings(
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
        return (
            plain
            if trial.number
            else blind_predictions(blind_constant(problem), plain, measure, combiner.costs)
        )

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
        weight, seconds = weights.get(trial, 0.0), round(trial.seconds, 2)
        facts = scores[trial], weight, seconds, trial.iterations, trial.status, trial.settings
        return Standing(trial.name, trial.learner, *facts, marks.get(trial))

    return tuple(map(standing, ranked))


def selection_of(
    run: Run, board: tuple[Standing, ...], weights: dict[Trial, float], final: Schema
) -> Selection:
    """The folds' choices are those of the model's heaviest candidate, and the curve is that of the first."""
    schema, trials = run.task.schema, run.ledger.trials
    leader = max(weights, key=weights.__getitem__)
    picks = [model.preparation.columns for model in run.ledger.models(leader)]
    counts = np.bincount(np.concatenate([*picks, np.empty(0, np.int64)]), minlength=len(schema.columns))
    order = np.lexsort((~np.isin(schema.names, final.names), -counts))
    shares = {schema.names[place]: float(counts[place] / max(len(picks), 1)) for place in order}
    family = trials[-1 if len(trials) < 2 else 1].name.rpartition("@")[0]
    rungs = [each for each in board if family and each.candidate.rpartition("@")[0] == family]
    curve = dict(sorted((each.settings[KEEP], each.score) for each in rungs if math.isfinite(each.score)))
    metric = run.plan.measure(run.task).name
    return Selection(str(run.plan.selector), metric, final.names, shares, tuple(curve), tuple(curve.values()))
