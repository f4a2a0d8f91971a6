"""From members' answers to a model's: the blend or the stack, the calibration and the rule."""

import numpy as np

from foldwise.combine.ensemble import Ensemble, Member
from foldwise.combine.stack import Stack
from foldwise.combine.threshold import Rule
from foldwise.errors import FoldwiseError
from foldwise.export.features import Features
from foldwise.export.forms import predicted
from foldwise.export.graph import Value, joined, total, upright
from foldwise.metrics.calibration import Calibration
from foldwise.metrics.inner import SUREST
from foldwise.trials.fitted import LEAST_SHARE


def members_of(ensemble: Ensemble) -> tuple[Member, ...]:
    return ensemble.members + (ensemble.top.members if isinstance(ensemble, Stack) else ())


def scores(ensemble: Ensemble, X: Value) -> Value:
    features = Features(X, [member.fitted.preparation for member in ensemble.members])
    if isinstance(ensemble, Stack):
        return scores(ensemble.top, joined([_blend(part, X, features) for part in ensemble.candidates]))
    return _blend(ensemble, X, features)


def _blend(ensemble: Ensemble, X: Value, features: Features) -> Value:
    parts, constants = [], []
    for member in ensemble.members:
        fitted = member.fitted
        if not len(fitted.preparation.features):
            constants.append(member.weight * fitted.scores(np.zeros((1, fitted.preparation.inputs)))[0])
            continue
        try:
            raw = predicted(fitted.form, features.of(fitted.preparation))
        except FoldwiseError as error:
            raise FoldwiseError(
                f"cannot export {member.candidate}: {error}. Fit again with other --learners."
            ) from error
        linked = _scores_of_shares(raw, fitted.form.outputs) if fitted.shares else raw
        parts.append(member.weight * fitted.spread * linked)
        constants.append(member.weight * fitted.centre)
    constant = np.sum(np.broadcast_arrays(*constants), axis=0)
    return total(parts) + upright(constant) if parts else X.repeated(constant)


def _scores_of_shares(shares: Value, outputs: int) -> Value:
    if outputs == 1:
        return ((shares + LEAST_SHARE) / (1 + LEAST_SHARE - shares)).op("Log")
    return (shares + 2 * LEAST_SHARE / outputs).op("Log")


def probabilities(scores: Value, classes: int) -> Value:
    if classes == 2:
        return 1 / (1 + (scores * upright([1, -1])).clip(-SUREST, SUREST).op("Exp"))
    odds = (scores - scores.op("ReduceMax", [0])).clip(-SUREST, 0).op("Exp")
    return odds / odds.sum()


def calibrated(calibration: Calibration, scores: Value, classes: int) -> Value:
    """What `calibration.apply` gives."""
    if calibration.slope != 1:
        scores = scores * calibration.slope
    if calibration.shifts is not None:
        scores = scores + upright(calibration.shifts)
    if calibration.knots is None:
        return probabilities(scores, classes)
    if classes > 2:
        chances = probabilities(scores, classes)
        scores = (chances / (1 - chances)).op("Log")
    # A broken line is a sum of ramps, one from each knot to the next.
    before, after = calibration.knots[:, :, None, None]
    ramps = ((scores - before[:-1]) / np.maximum(np.diff(before, axis=0), 1e-200)).clip(0, 1)
    bent = (ramps * np.diff(after, axis=0)).sum(keep=False) + after[0]
    return probabilities(bent if classes == 2 else 0 - (1 + (0 - bent).op("Exp")).op("Log"), classes)


def decided(rule: Rule, chances: Value) -> Value:
    """The class index for each row."""
    if rule.threshold is not None:
        called = (chances[rule.positive] > rule.threshold).cast(np.int64)
        return called if rule.positive else 1 - called
    if rule.weights is not None and rule.offsets is not None:
        chances = chances * upright(rule.weights) + upright(rule.offsets)
    return chances.argmax()
