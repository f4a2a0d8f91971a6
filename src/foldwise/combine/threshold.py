"""The rule that turns probabilities into decisions. It never changes the probabilities themselves."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.metrics.costs import Costs
from foldwise.metrics.counts import Counted, Tally, with_phantoms
from foldwise.metrics.estimate import advantage
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranking
from foldwise.metrics.registry import cost_measure, f_measure
from foldwise.stats.units import Units

# The best of all thresholds looks good by chance, so it must win at a stricter level than usual.
CLEAR_EVIDENCE = 0.995
# Recall alone is won by calling every row positive, and precision by calling one. These lean the same way.
STAND_IN_BETA = {"recall": 2.0, "precision": 0.5}
ROUNDS = 8
GRID = 41


@stored
@dataclass(frozen=True, eq=False)
class Rule:
    """How to decide. `Rule()` takes the likeliest class.

    With a `threshold`, a row is positive when the probability of class `positive` exceeds it. With
    `weights`, it goes to the class with the most `weight * probability + offset`. `goal` names the
    measure that the rule was tuned for, if any.
    """

    threshold: float | None = None
    positive: int = 1
    weights: Floats | None = None
    offsets: Floats | None = None
    goal: str | None = None

    def decide(self, probabilities: Floats) -> Ints:
        """The class index for each row."""
        if self.threshold is not None:
            called = probabilities[:, self.positive] > self.threshold
            return (called if self.positive else ~called).astype(np.intp)
        if self.weights is not None and self.offsets is not None:
            probabilities = probabilities * self.weights + self.offsets
        return probabilities.argmax(axis=1)

    def __repr__(self) -> str:
        plain = "likeliest class" if self.weights is None else "weighted classes"
        how = plain if self.threshold is None else f"threshold {self.threshold:.4g}"
        return f"Rule({how}, for {self.goal})" if self.goal else f"Rule({how})"


def choose_rule(
    measure: Measure, predictions: Predictions, costs: Costs | None = None, units: Units | None = None
) -> Rule:
    """The rule for the costs if there are any, or else for the measure, from held-out probabilities.

    It starts from the Bayes rule, which is the best one if the probabilities are calibrated and takes
    nothing from the noise in the labels. It leaves that only for a rule that is clearly better on them.
    """
    positive = predictions.positive
    plain = Rule() if positive is None else Rule(0.5, positive)
    measure = goal_of(measure, positive) if costs is None else cost_measure(costs)
    if measure.needs != "decisions":
        return plain
    formula = measure.formula
    if not isinstance(formula, Counted):
        return replace(_search(measure, predictions), goal=measure.name)
    if positive is None:
        bayes, challenger = _bayes_weights(formula, predictions), plain
    else:
        bayes, challenger = _thresholds(formula, predictions, positive)
    ours, theirs = _decided(challenger, predictions), _decided(bayes, predictions)
    gain = advantage(measure, ours, theirs, units or Units.of(len(predictions)), level=CLEAR_EVIDENCE)
    return replace(challenger if gain.low > 0 else bayes, goal=measure.name)


def goal_of(measure: Measure, positive: int | None) -> Measure:
    """The measure itself, or a stand-in where ignoring the features would win it outright.

    Recall averaged over many classes is balanced accuracy, which needs none.
    """
    if measure.custom or measure.name not in STAND_IN_BETA or (measure.name == "recall" and positive is None):
        return measure
    return f_measure(STAND_IN_BETA[measure.name])


def _decided(rule: Rule, predictions: Predictions) -> Predictions:
    return replace(predictions, decisions=rule.decide(predictions.values))


def _gains(formula: Counted, expected: Floats, positive: int | None) -> tuple[Floats, Floats]:
    """What the score gains from one more hit in each class, and from one more row predicted as it."""
    partials = formula.partials(with_phantoms(expected, 1e9, positive), positive)
    on_hits, _, on_predicted = partials * np.sign(formula.best - formula.worst)
    return on_hits, on_predicted


def _thresholds(formula: Counted, predictions: Predictions, positive: int) -> tuple[Rule, Rule]:
    """From one sort: the Bayes threshold, and the threshold that does best on these very labels."""
    ranking = Ranking.of_class(predictions, positive)
    scores, weights = ranking.scores, ranking.positives + ranking.negatives
    cuts = np.concatenate([[1.0], (scores[:-1] + scores[1:]) / 2, [0.0]])
    called = np.concatenate([[0.0], np.cumsum(weights)])

    def best_cut(positives: Floats) -> tuple[float, Floats]:
        found = np.concatenate([[0.0], np.cumsum(positives)])
        missed, false_alarms = found[-1] - found, called - found
        cleared = false_alarms[-1] - false_alarms
        # Transposed, so that sums over the two classes run along memory.
        hits = np.array([cleared, found]).T
        tally = Tally(
            hits, hits + np.array([false_alarms, missed]).T, hits + np.array([missed, false_alarms]).T, 1
        )
        at = int(np.argmax(formula.function(tally) * (formula.best - formula.worst)))
        return float(cuts[at]), np.array([[cleared[at], false_alarms[at]], [missed[at], found[at]]])

    cut, expected = best_cut(weights * scores)
    on_hits, on_predicted = _gains(formula, np.maximum(expected, 0), 1)
    false_alarm, miss = on_hits + on_predicted - on_predicted[::-1]
    if false_alarm > 0 and miss > 0:
        cut = float(f"{false_alarm / (false_alarm + miss):.6g}")
    return Rule(cut, positive), Rule(best_cut(ranking.positives)[0], positive)


def _bayes_weights(formula: Counted, predictions: Predictions) -> Rule:
    """Frank-Wolfe steps on the confusion matrix that the probabilities lead one to expect."""
    weighted = np.ascontiguousarray(predictions.values.T) * predictions.shares

    def expected(rule: Rule) -> Floats:
        decisions = rule.decide(predictions.values)
        return np.array([np.bincount(decisions, row, len(weighted)) for row in weighted], dtype=np.float64)

    def merit(matrix: Floats) -> float:
        return formula.of(matrix, None) / (formula.best - formula.worst)

    best, mixed = Rule(), expected(Rule())
    most, last = merit(mixed), mixed
    # Half of each class starts out rightly found, so that a class which is never the likeliest has a slope.
    mixed = (mixed + np.diag(mixed.sum(axis=1))) / 2
    for step in range(ROUNDS):
        weights, offsets = _gains(formula, mixed, None)
        rule = Rule(weights=weights, offsets=offsets)
        matrix = expected(rule)
        if merit(matrix) > most + 1e-9:
            best, most = rule, merit(matrix)
        if np.array_equal(matrix, last):
            break
        mixed, last = mixed + (matrix - mixed) * 2 / (step + 2), matrix
    return best


def _search(measure: Measure, predictions: Predictions) -> Rule:
    """A user's function has no known Bayes rule, so try a grid and take the best smoothed stretch of it."""
    positive = predictions.positive
    if positive is None:
        prior = np.maximum(predictions.shares @ predictions.values, 1e-9)
        rules = [Rule(weights=prior**-power, offsets=0 * prior) for power in np.linspace(0, 1, 5)]
    else:
        scores = predictions.values[:, positive]
        cuts = np.union1d(np.quantile(scores, np.linspace(0, 1, GRID)), np.linspace(0, 1, GRID // 2 + 1))
        rules = [Rule(float(cut), positive) for cut in cuts]
    losses = np.array([measure.loss(_decided(rule, predictions)) for rule in rules])
    padded = np.pad(np.where(np.isnan(losses), np.inf, losses), 1, mode="edge")
    return rules[int(np.argmin(padded[:-2] + 2 * padded[1:-1] + padded[2:]))]
