"""Temperature, Platt and isotonic scaling of a model's scores, chosen on held-out log loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.errors import check_choice
from foldwise.metrics.inner import SUREST, log_loss_rows, probabilities
from foldwise.stats.isotonic import pool_adjacent_violators

# From the simplest up, with the standard errors by which each must beat the best simpler one.
METHODS = {"none": 0.0, "temperature": 1.0, "platt": 1.0, "isotonic": 2.0}
SHRINKAGE = 1.0  # precision of the normal prior, centred on the identity, of the slope and each shift
# An average of models is less sure than it could be, by too little for most tables to show. On the tuning
# tables' test rows, the best slope had a median of 1.07.
STRETCH = 1.05
FLATTEST = 0.01  # a slope at or below zero would turn the order of the rows round
MOST_BINS = 40
AGREEING_ROWS = 5.0  # imagined in each isotonic bin at the line's own rate, which keeps it off 0 and 1
CELLS_TO_CHOOSE, CELLS_TO_FIT = 40_000, 120_000


@stored
@dataclass(frozen=True, eq=False)
class Calibration:
    """A rising map of scores: `slope * scores + shifts`, then for isotonic a broken line on log-odds.

    `knots` holds the corners of that line: log-odds before in its first row, and after in its second.
    """

    method: str = "none"
    slope: float = 1.0
    shifts: Floats | None = None
    knots: Floats | None = None

    def apply(self, scores: Floats) -> Floats:
        """Probabilities of shape (rows, classes), from scores as `metrics.inner` describes them."""
        return probabilities(self.rescale(scores))

    def rescale(self, scores: Floats) -> Floats:
        """The calibrated scores."""
        if self.slope != 1:
            scores = np.multiply(scores, self.slope, dtype=np.float64)
        if self.shifts is not None:
            scores = scores + self.shifts
        if self.knots is None:
            return scores
        bent = np.interp(_log_odds(scores), self.knots[0], self.knots[1])
        return bent if scores.shape[-1] == 1 else -np.log1p(np.exp(-bent))

    def __repr__(self) -> str:
        return (
            "Calibration(none)"
            if self.method == "none"
            else f"Calibration({self.method}, slope {self.slope:.3g})"
        )


def fit_calibration(method: str, scores: Floats, y: Ints, weights: Floats | None = None) -> Calibration:
    """Fit one method to scores that the model gave to rows it never saw."""
    check_choice("calibration", method, METHODS)
    if method == "none":
        return Calibration()
    weights = _thinned_weights(scores, y, weights, CELLS_TO_FIT)
    rows = np.flatnonzero(weights)
    scores, y, weights = _bounded(scores[rows]), y[rows].astype(np.intp), weights[rows]
    line = _fit_line(scores, y, weights, Calibration("temperature" if method == "temperature" else "platt"))
    return _fit_isotonic(line, scores, y, weights) if method == "isotonic" else line


def choose_calibration(
    scores: Floats, y: Ints, weights: Floats | None, splits: Sequence[tuple[Ints, Ints]], blend: bool = False
) -> Calibration:
    """Fit each method on each split's first rows and check it on its second, then fit the winner to all.

    For a `blend`, the one to beat is a fixed stretch about the mean score.
    """
    plain = Calibration()
    if blend:
        plain = Calibration("stretch", STRETCH, (1 - STRETCH) * _bounded(scores).mean(axis=0))
    kept = _thinned_weights(scores, y, weights, CELLS_TO_CHOOSE)
    y, positions = y.astype(np.intp), np.arange(len(y))
    losses, checks = np.zeros((len(METHODS), len(y))), np.zeros(len(y))
    temperature, platt = Calibration("temperature"), Calibration("platt")
    for split in splits:
        fit, check = (positions[rows][kept[rows] > 0] for rows in split)
        if not len(fit) or not len(check):
            continue
        sample, unseen = (_bounded(scores[fit]), y[fit], kept[fit]), _bounded(scores[check])
        # The last split's answer is only where Newton starts. The optimum does not depend on it.
        temperature, platt = _fit_line(*sample, temperature), _fit_line(*sample, platt)
        fitted = (plain, temperature, platt, _fit_isotonic(platt, *sample))
        losses[:, check] += [log_loss_rows(y[check], each.rescale(unseen)) for each in fitted]
        checks[check] += 1
    checked = np.flatnonzero(checks)
    if len(checked) < 2:
        return plain
    losses, shares = losses[:, checked] / checks[checked], kept[checked] / kept[checked].sum()
    best = 0
    for index, margin in enumerate(METHODS.values()):
        gains = losses[best] - losses[index]
        gain = shares @ gains
        if gain > margin * np.linalg.norm(shares * (gains - gain)) + 1e-9:
            best = index
    return fit_calibration(list(METHODS)[best], scores, y, weights) if best else plain


def _bounded(scores: Floats) -> Floats:
    scores = scores.astype(np.float64)
    return np.clip(scores, -1e4, 1e4, out=scores)


def _thinned_weights(scores: Floats, y: Ints, weights: Floats | None, cells: int) -> Floats:
    """Weights that add up to the effective number of rows, with most rows of a large class set to zero.

    A rare class keeps all its rows, and the rows kept from a large one carry its whole weight.
    """
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, np.float64)
    weights = weights * (weights.sum() / max(weights @ weights, 1e-300))
    classes = max(scores.shape[1], 2)
    rows = max(cells // classes, 3000)
    if len(y) <= rows:
        return weights
    y = y.astype(np.intp)
    chance = np.minimum(rows / classes / np.maximum(np.bincount(y), 1), 1)
    kept = weights * (np.random.default_rng(0).random(len(y)) < chance[y])
    return kept * (np.bincount(y, weights) / np.maximum(np.bincount(y, kept), 1e-300))[y]


def _fit_line(scores: Floats, y: Ints, weights: Floats, start: Calibration) -> Calibration:
    """Damped Newton steps on the penalised log loss, for the slope and, for Platt, each class's shift."""
    binary, shifted = scores.shape[1] == 1, start.method == "platt"
    by_class = np.array([np.zeros(len(y)), scores[:, 0]]) if binary else np.array(scores.T, order="C")
    by_class -= by_class.max(axis=0)
    classes, total = len(by_class), weights.sum()
    # One row's worth of each label is spread over all classes, so separable rows have a finite answer.
    doubt = 1 / (total + 1)
    true_scores = (1 - doubt) * by_class[y, np.arange(len(y))] + doubt * by_class.mean(axis=0)
    counts = (1 - doubt) * np.bincount(y, weights, classes) + doubt * total / classes
    observed = np.concatenate([[weights @ true_scores], counts])
    identity = np.concatenate([[1.0], np.zeros(classes)])

    def objective(point: Floats) -> tuple[float, Floats]:
        odds = np.exp(point[0] * by_class + point[1:, None])
        sums = odds.sum(axis=0)
        penalty = SHRINKAGE / 2 * np.square(point - identity).sum()
        return weights @ np.log(sums) - observed @ point + penalty, np.divide(odds, sums, out=odds)

    point = identity * start.slope
    if start.shifts is not None:
        point[1:] = np.array([-0.5, 0.5]) * start.shifts if binary else start.shifts
    free = np.arange(classes + 1 if shifted else 1)
    loss, chances = objective(point)
    for _ in range(50):
        weighted, means = chances * weights, np.einsum("cr,cr->r", chances, by_class)
        deviations, expected = by_class - means, weighted.sum(axis=1)
        gradient = np.concatenate([[weights @ means], expected]) - observed + SHRINKAGE * (point - identity)
        hessian = SHRINKAGE * np.eye(classes + 1)
        pulls = weighted * deviations
        hessian[0, 0] += np.vdot(pulls, deviations)
        if shifted:
            hessian[0, 1:] = hessian[1:, 0] = pulls.sum(axis=1)
            hessian[1:, 1:] += np.diag(expected) - weighted @ chances.T
        moving = free[1:] if point[0] <= FLATTEST and gradient[0] > 0 else free
        step = np.zeros(classes + 1)
        step[moving] = np.linalg.solve(hessian[np.ix_(moving, moving)], gradient[moving])
        step /= max(np.abs(step).max() / 3, 1)
        if point[0] - step[0] < FLATTEST < point[0]:
            step *= (point[0] - FLATTEST) / step[0] * (1 + 1e-9)
        elif point[0] - step[0] < FLATTEST:
            step[0] = 0
        if np.abs(step).max() < 0.02 and point[0] - step[0] > 0.2:
            point = point - step  # this close, a full step leaves an error of about its square
            break
        for _ in range(20):
            if (trial := objective(point - step))[0] <= loss:
                break
            step /= 2
        point, gained, (loss, chances) = point - step, loss - trial[0], trial
        if gained < 1e-7:
            break
    shifts = (np.diff(point[1:]) if binary else point[1:]) if shifted else None
    return Calibration(start.method, float(max(point[0], FLATTEST)), shifts)


def _log_odds(scores: Floats) -> Floats:
    """Each class's log-odds against the rest."""
    if scores.shape[-1] == 1:
        return scores
    chances = probabilities(scores)
    return np.log(chances / (1 - chances))


def _fit_isotonic(line: Calibration, scores: Floats, y: Ints, weights: Floats) -> Calibration:
    """Bend Platt's line through the pooled hit rates of bins. All classes share the one bend.

    The knots are joined, not stepped, so rows keep their order and the AUC of two classes is unchanged.
    """
    odds = np.clip(_log_odds(line.rescale(scores)), -SUREST, SUREST)
    hits = (y[:, None] == ([1] if scores.shape[1] == 1 else np.arange(scores.shape[1]))).ravel()
    weights, odds = np.repeat(weights, scores.shape[1]), odds.ravel()
    chances = 1 / (1 + np.exp(-odds))
    # Bins of equal width in arcsine-root probability hold their hit rates to like precision.
    bins = int(np.clip(len(y) ** (1 / 3), 2, MOST_BINS))
    cells = (np.arcsin(np.sqrt(chances)) * (bins / (np.pi / 2))).astype(np.intp)
    sums = np.array(
        [np.bincount(cells, each) for each in (weights, weights * hits, weights * chances)], float
    )
    mass, found, said = sums[:, sums[0] > 0]
    said = said / mass
    rates, mass = (found + AGREEING_ROWS * said) / (mass + AGREEING_ROWS), mass + AGREEING_ROWS
    pools = pool_adjacent_violators(rates, mass)
    pooled = np.array([np.bincount(pools, each * mass) for each in (said, rates)]) / np.bincount(pools, mass)
    pooled = np.clip(pooled, 1e-15, 1 - 1e-15)
    knots = np.log(pooled / (1 - pooled))
    # Past the outer knots the line keeps its own slope.
    knots = np.hstack([knots[:, :1] - 4 * SUREST, knots, knots[:, -1:] + 4 * SUREST])
    return Calibration("isotonic", line.slope, line.shifts, knots)
