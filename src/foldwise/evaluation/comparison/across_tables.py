"""Judging learners over many data sets, each of which counts once."""

from functools import cache

import numpy as np

from foldwise.arrays import Floats
from foldwise.evaluation.comparison.pairs import Pair, PairTest, Question, judge_pairs
from foldwise.evaluation.comparison.score_sheet import ScoreSheet, rounded
from foldwise.evaluation.comparison.verdict import Scores, Verdict
from foldwise.stats.bayesian_signed_rank import bayesian_signed_rank
from foldwise.stats.bayesian_t import Posterior
from foldwise.stats.bonferroni_dunn import bonferroni_dunn, bonferroni_dunn_difference
from foldwise.stats.friedman import friedman, friedman_by_permutation, rank_rows
from foldwise.stats.iman_davenport import iman_davenport
from foldwise.stats.nemenyi import nemenyi, nemenyi_difference
from foldwise.stats.outcome import Outcome
from foldwise.stats.sign import sign_test
from foldwise.stats.wilcoxon import wilcoxon

# With fewer data sets than this that rank anything, the F approximation is not trusted.
_ENOUGH_FOR_F = 10
_IN_TARGET_UNITS = ("rmse", "mse", "mae", "huber", "pinball")
_UNLIKE_SCALES = 100


def across_tables(sheet: ScoreSheet, question: Question, relative: bool | None = None) -> Verdict:
    scores, alpha = sheet.scores, question.alpha
    ranks, (sets, learners) = rank_rows(scores.merits), scores.values.shape
    means, setting = ranks.mean(axis=0), f"on {sets} data sets"
    relative, notes = _scale(scores, relative)
    if any(len(splits.values) > 1 for splits in sheet.splits):
        notes.append("The splits of each data set are averaged first, so that it counts once.")

    @cache
    def gaps(a: int, b: int) -> Floats:
        return differences(scores.merits[:, a], scores.merits[:, b], relative)

    def posterior(a: int, b: int, rope: float) -> Posterior:
        return bayesian_signed_rank(gaps(a, b), rope, question.seed)

    tests: dict[str, PairTest] = {
        "wilcoxon": lambda a, b: wilcoxon(gaps(a, b), alpha),
        "sign": lambda a, b: sign_test(gaps(a, b), alpha),
    }
    default, omnibus, critical = "wilcoxon", None, None
    why = (
        "Scores on different data sets are not normal and may have outliers, so their differences are ranked."
    )
    if learners > 2:
        omnibus = _omnibus(ranks, question)
        default, by_rank, difference = (
            ("bonferroni-dunn", bonferroni_dunn, bonferroni_dunn_difference)
            if question.control
            else ("nemenyi", nemenyi, nemenyi_difference)
        )
        tests[default] = lambda a, b: by_rank(float(means[b] - means[a]), learners, sets, alpha)
        critical = difference(learners, sets, alpha) if question.test in (None, default) else None
        which = "each learner tested against the control" if question.control else "every pair tested"
        why = (
            "Scores on different data sets are not comparable, so learners are ranked within each. "
            f"Only if the ranks differ overall is {which}."
        )
        if "permutation" in omnibus:
            notes.append(
                "With so few data sets the F approximation is unsafe, so permutation decides instead."
            )
    deciding, reason = question.choose(tests, default, why, f"{learners} learners {setting}")
    gate = omnibus is None or next(iter(omnibus.values())).significant
    order = np.argsort(means, kind="stable").tolist()
    pairs = judge_pairs(scores.learners, order, tests, deciding, question, posterior, gate)
    if critical and gate:
        notes += _second_opinion(pairs, alpha)
    units = "data sets" if critical else "data sets with a difference"
    return Verdict(
        scores, question, setting, units, reason, pairs, ranks, (*sheet.notes, *notes), omnibus, critical
    )


def differences(ours: Floats, theirs: Floats, relative: bool = False) -> Floats:
    """Our lead in merit. Against a failure it is infinite, and between two it is zero."""
    with np.errstate(invalid="ignore"):
        gaps, sizes = np.where(ours == theirs, 0.0, ours - theirs), (np.abs(ours) + np.abs(theirs)) / 2
    if not relative:
        return rounded(gaps, like=sizes)
    return np.divide(gaps, sizes, out=gaps, where=np.isfinite(sizes) & (sizes > 0)).round(12)


def _omnibus(ranks: Floats, question: Question) -> dict[str, Outcome]:
    tests = {
        "iman_davenport": iman_davenport(ranks, question.alpha),
        "friedman": friedman(ranks, question.alpha),
    }
    telling = ranks[np.ptp(ranks, axis=1) > 0]
    if len(telling) >= _ENOUGH_FOR_F:
        return tests
    return {"permutation": friedman_by_permutation(ranks, question.alpha, question.seed)} | tests


def _scale(scores: Scores, relative: bool | None) -> tuple[bool, list[str]]:
    """Whether differences are to be shares of the scores, as they must be where the units differ."""
    metrics = {metric.lower() for metric in scores.metrics}
    if relative is None:
        relative = len(metrics) > 1 or metrics.pop().startswith(_IN_TARGET_UNITS)
    if relative:
        return True, ["Each difference is a share of the two scores' mean, since units differ by data set."]
    sizes = np.abs(np.nan_to_num(scores.values)).max(axis=1)
    if sizes.max() > _UNLIKE_SCALES * sizes[sizes > 0].min(initial=np.inf):
        return False, [
            "The scores differ a hundredfold between data sets, so the largest sway any test of differences. "
            "If their units differ, give --relative."
        ]
    return False, []


def _second_opinion(pairs: tuple[Pair, ...], alpha: float) -> list[str]:
    if not (disputed := [pair for pair in pairs if pair.different != (pair.adjusted["wilcoxon"] <= alpha)]):
        return []
    return [
        f"Wilcoxon's test with Holm's correction decides {len(disputed)} of the {len(pairs)} pairs "
        "otherwise. It weighs the sizes of a pair's gaps and, unlike mean ranks, ignores the other learners."
    ]
