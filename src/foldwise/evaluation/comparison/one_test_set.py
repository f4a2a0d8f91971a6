"""Judging fitted models by their predictions for the same rows."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.delong import delong
from foldwise.evaluation.comparison.pairs import PairTest, Question, judge_pairs
from foldwise.evaluation.comparison.verdict import Scores, Verdict
from foldwise.evaluation.comparison.within_table import finishers
from foldwise.metrics.estimate import Estimate, advantage
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.stats.friedman import rank_rows
from foldwise.stats.mcnemar import mcnemar_chi_square, mcnemar_exact
from foldwise.stats.outcome import Effect, Outcome
from foldwise.stats.units import Units

# Beyond this many standard errors a p-value is given as about 2e-9.
_MOST_Z = 6.0
_NO_VARIANCE = 1e9
_FITTED = (
    "The verdict is about these fitted models. Trained on other rows, the learners might rank otherwise."
)


def one_test_set(
    name: str,
    field: Mapping[str, Predictions | None],
    measure: Measure,
    units: Units,
    question: Question,
    notes: Sequence[str] = (),
) -> Verdict:
    """`field` holds each learner's predictions, or None for one that failed."""
    if question.rope is not None:
        raise FoldwiseError("--rope needs folds or data sets. On one test set, read the interval instead.")
    held, alpha = {at: each for at, each in enumerate(field.values()) if each is not None}, question.alpha
    values = np.array([[measure.score(held[at]) if at in held else np.nan for at in range(len(field))]])
    scores = Scores((name,), tuple(field), values, (measure.higher_is_better,), (measure.name,))
    order = finishers(scores)
    if units.count < 2:
        raise FoldwiseError(f"{name} has only one of the {units.kind} that a test would count. Give more.")
    rows, plain = len(held[order[0]]), units.kind == "rows" and held[order[0]].weights is None

    def disagreements(a: int, b: int) -> tuple[int, int, int]:
        first, second = (held[at].decided == held[at].y for at in (a, b))
        return int((first & ~second).sum()), int((second & ~first).sum()), rows

    def by_auc(a: int, b: int) -> Outcome:
        # A perfect order against a flat one has no sample variance, which is no proof on a few rows.
        found = delong(held[a], held[b], units, alpha)
        return (
            found
            if abs(found.statistic) < _NO_VARIANCE
            else _paired(measure, held[a], held[b], units, question)
        )

    tests: dict[str, PairTest]
    if measure.name == "accuracy" and plain:
        why = "Both classed the same rows, so only the rows on which they disagree can tell them apart."
        tests = {
            "mcnemar": lambda a, b: mcnemar_exact(*disagreements(a, b), alpha),
            "mcnemar-chi2": lambda a, b: mcnemar_chi_square(*disagreements(a, b), alpha),
        }
    elif measure.name == "auc":
        why = "Both ranked the same rows, so their AUCs are correlated, and the test allows for that."
        tests = {"delong": by_auc}
    else:
        why = f"Both predicted the same rows, so the gap in {measure.name} is judged over the {units.kind}."
        tests = {"paired": lambda a, b: _paired(measure, held[a], held[b], units, question)}
    deciding, reason = question.choose(tests, next(iter(tests)), why, f"{measure.name} on these rows")
    pairs = judge_pairs(scores.learners, order, tests, deciding, question)
    setting, counted = f"on a test set of {rows:,} rows", "rows on which they disagree"
    return Verdict(
        scores, question, setting, counted, reason, pairs, rank_rows(scores.merits), (*notes, _FITTED)
    )


def _paired(
    measure: Measure, ours: Predictions, theirs: Predictions, units: Units, question: Question
) -> Outcome:
    """The p-value is the level at which the measure's own interval for the difference reaches zero."""
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri

    @cache
    def gain(z: float) -> Estimate:
        return advantage(measure, ours, theirs, units, seed=question.seed, level=1 - 2 * float(ndtr(-z)))

    def clearance(z: float) -> float:
        return max(gain(z).low, -gain(z).high)

    critical = -float(ndtri(question.alpha / 2))
    found, z = gain(critical), 0.0
    if clearance(1e-3) > 0:
        z = _MOST_Z if clearance(_MOST_Z) >= 0 else brentq(clearance, 1e-3, _MOST_Z, xtol=1e-4)
    effect = Effect(f"advantage in {measure.name}", found.value, found.low, found.high)
    p_value, test = float(2 * ndtr(-z)), f"paired test over {units.kind}"
    return Outcome(test, "z", math.copysign(z, found.value), p_value, question.alpha, effect, None, critical)
