"""Try a stack against the blend, on rows that neither has seen."""

import time
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Ints
from foldwise.combine.combination import Combination, Combiner
from foldwise.combine.ensemble import Ensemble, fold_members
from foldwise.combine.stack import Stack, fit_top
from foldwise.combine.threshold import choose_rule
from foldwise.data.findings import Finding
from foldwise.evaluation.corrected import Scored
from foldwise.learners.learner import Candidate
from foldwise.metrics.calibration import Calibration
from foldwise.metrics.estimate import Estimate, advantage
from foldwise.trials.trial import Trial
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.run import STACKING_SHARE, Run

# The stack must be ahead by one standard error.
_EVIDENCE = 0.68


@dataclass(frozen=True, eq=False)
class Stacking:
    """What goes into the model. `top` is None where the blend stands."""

    chosen: Combination
    scored: Scored
    finding: Finding
    top: Ensemble | None = None


def try_stack(
    run: Run, workers: Workers, trials: list[Trial], combiner: Combiner, blend: Combination, scored: Scored
) -> Stacking:
    """`scored` holds the blend's predictions for the sealed rows.

    The choice between the two is a choice like any other, so each sealed row is scored under the one that the
    other sealed rows favour.
    """
    problem, everything = run.problem, np.arange(combiner.scores.shape[1])
    picks = np.flatnonzero(blend.weights + replace(combiner, how="vote").blend(everything))
    seconds = STACKING_SHARE * run.plan.seconds
    arguments = combiner.scores[picks], Candidate("top", run.plan.top), 0.8 * seconds
    (done,) = workers.run([Job("top", fit_top, problem, arguments, time.time() + seconds + 1)])
    if done.error:
        return Stacking(
            blend,
            scored,
            Finding("stacking", (), f"The stack failed, so the blend stands: {done.error}.", {}, ""),
        )
    top, scores, places = done.value
    rule = blend.rule
    if problem.classes:
        rule = choose_rule(
            combiner.measure, combiner.plain(scores, places), combiner.costs, combiner.units(places)
        )
    chosen = Combination(np.isin(np.arange(len(trials)), picks) / len(picks), Calibration(), rule)
    members = [m for at in picks for m in fold_members(trials[at].name, 1.0, run.ledger.models(trials[at]))]
    ours, theirs = combiner.predict(chosen, Stack(tuple(members), top), scored.rows), scored.predictions

    def gain(some: Ints) -> Estimate:
        units = problem.units(scored.rows[some])
        return advantage(combiner.measure, ours.take(some), theirs.take(some), units, level=_EVIDENCE)

    values, decisions = theirs.values.copy(), theirs.decided.copy() if problem.classes else None
    for judges, judged in problem.structure.take(scored.rows).inner(problem.seed):
        if gain(judges).low > 0:
            values[judged] = ours.values[judged]
            if decisions is not None:
                decisions[judged] = ours.decided[judged]
    scored = replace(scored, predictions=replace(theirs, values=values, decisions=decisions))
    overall = gain(np.arange(len(scored.rows)))
    kept = overall.low > 0
    message = (
        f"On {len(scored.rows):,} untouched rows the stack was "
        f"{'ahead of' if overall.value > 0 else 'behind'} the "
        f"blend by {abs(overall.value):.3g} in {overall.metric}. "
        + ("It is kept." if kept else "That is no clear gain, so the blend stands.")
        + " It is not refitted, since its top suits only the models that it was fitted to."
        * (kept and run.refits)
    )
    finding = Finding("stacking", (), message, {"kept": kept, "advantage": overall.value}, "")
    return Stacking(chosen, scored, finding, top) if kept else Stacking(blend, scored, finding)
