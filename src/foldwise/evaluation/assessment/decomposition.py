"""A loss as bias, variance and noise, from pairs of models that were trained on disjoint rows.

Two such models a and b are independent. So for squared loss (a - b)^2 / 2 estimates the variance without
bias, and what remains of their mean loss, (y - a)(y - b), is squared bias plus noise. 0-1 loss is the squared
loss of a model that is sure of its class, which gives Kohavi and Wolpert's parts. Those that rest on a
majority vote cannot be had: models drawn from one table share rows, and their vote shares their mistakes.

`values` has shape (pairs, 2, held-out rows), then classes. `rivals` are other models' held-out values.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from foldwise.arrays import Floats
from foldwise.evaluation.assessment.noise import cell_means, cells_of, pure_error
from foldwise.evaluation.corrected import WIDEN
from foldwise.metrics.estimate import Estimate, linear_estimate
from foldwise.trials.problem import Problem

SYSTEMATIC, UNAVOIDABLE = "bias + noise", "unavoidable"
Parts = dict[str, Estimate]


def squared_parts(problem: Problem, values: Floats, rivals: Sequence[Floats]) -> Parts:
    """For classes this is the Brier score, which by custom counts only one of two classes."""
    if not problem.classes:
        return _parts(
            problem, problem.scored_y[:, None], values[..., None], [each[:, None] for each in rivals], 1
        )
    return _parts(
        problem, np.eye(problem.classes)[problem.scored_y], values, rivals, 0.5 if problem.classes == 2 else 1
    )


def zero_one_parts(problem: Problem, values: Floats, rivals: Sequence[Floats]) -> Parts:
    """Each model gives its likeliest class. The best classifier has some bias, so its error is added."""
    y, sure = problem.scored_y, np.eye(problem.classes)
    rivals = [*rivals, values.mean(axis=(0, 1))]
    parts = _parts(problem, sure[y], sure[values.argmax(axis=-1)], rivals, 0.5)
    floor, best = _floor_and_best(problem, lambda each: 1.0 * (each.argmax(axis=1) != y), sure[y], rivals)
    return parts | {UNAVOIDABLE: _between(_mean(problem, floor), _mean(problem, best))}


def _parts(problem: Problem, y: Floats, values: Floats, rivals: Sequence[Floats], scale: float) -> Parts:
    """Of `scale` times the squared distance to `y`, which has columns."""

    def loss(predicted: Floats) -> Floats:
        return scale * np.square(predicted - y).sum(axis=-1)

    total, variance = (
        loss(values).mean(axis=1),
        scale * np.square(values[:, 0] - values[:, 1]).sum(axis=-1) / 2,
    )
    rows, rest = problem.folds.scored, total - variance
    terms = {"total": total, "variance": variance, SYSTEMATIC: rest}
    if (noise := pure_error(cells_of(problem.X[rows]), problem.structure.units[rows], y)) is not None:
        terms |= {"bias": rest - scale * noise, "noise": scale * noise}
    parts = {name: _not_negative(_mean(problem, each)) for name, each in terms.items()}
    if noise is None:
        floor, best = _floor_and_best(problem, loss, y, rivals, rest)
        parts["bias"] = _between(_mean(problem, rest - best), _mean(problem, rest - floor))
        parts["noise"] = _between(_mean(problem, floor), _mean(problem, best), parts[SYSTEMATIC])
    return parts


def _floor_and_best(
    problem: Problem, loss: Callable[[Floats], Floats], y: Floats, rivals: Sequence[Floats], *more: Floats
) -> tuple[Floats, Floats]:
    """Unavoidable loss lies between that of a perfect memory of the scored rows and the best model's."""
    weights = problem.scored_weights
    memory = cell_means(cells_of(problem.X[problem.folds.scored]), y, weights)
    return loss(memory), min((*map(loss, rivals), *more), key=lambda terms: np.mean(terms @ weights))


def _between(floor: Estimate, *ceilings: Estimate) -> Estimate:
    return _not_negative(Estimate("loss", math.nan, floor.low, min(each.high for each in ceilings)))


def _not_negative(part: Estimate) -> Estimate:
    return replace(part, **{end: 0.0 for end in ("value", "low", "high") if getattr(part, end) < 0})  # type: ignore[arg-type]


def _mean(problem: Problem, terms: Floats) -> Estimate:
    """Of terms by row, or by pair and row. The interval then allows for which halves were drawn, too."""
    terms, folds = np.atleast_2d(terms), problem.folds
    shares, by_row = problem.scored_weights / problem.scored_weights.sum(), terms.mean(axis=0)
    value, drawn = float(shares @ by_row), 0.0
    found = linear_estimate("loss", value, shares * (by_row - value), shares, problem.units(folds.scored))
    if (pairs := len(terms)) > 1:
        by_fold = np.array([np.bincount(folds.scored_by, shares * each) for each in terms])
        quantile = special.stdtrit(len(folds) * (pairs - 1), 0.975)
        drawn = quantile * math.sqrt(by_fold.var(axis=0, ddof=1).sum() / pairs)
    below, above = (WIDEN * math.hypot(end - value, drawn) for end in (found.low, found.high))
    return Estimate("loss", value, value - below, value + above)
