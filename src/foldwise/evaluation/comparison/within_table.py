"""Judging learners on the splits of one data set."""

from collections import Counter
from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.across_tables import differences
from foldwise.evaluation.comparison.pairs import PairTest, Question, judge_pairs
from foldwise.evaluation.comparison.score_sheet import ScoreSheet, Splits
from foldwise.evaluation.comparison.verdict import Scores, Verdict
from foldwise.stats.bayesian_t import Posterior, bayesian_t
from foldwise.stats.corrected_t import corrected_t
from foldwise.stats.five_by_two import five_by_two_f, five_by_two_t
from foldwise.stats.friedman import rank_rows
from foldwise.stats.paired_t import paired_t

# More numbered folds than this are likelier to be repeats of a smaller cross-validation.
_MOST_PLAIN_FOLDS = 10
_MANY_REPEATS = 1.5
ONE_TABLE = "The verdict is about this data set alone, and says nothing of others."


def within_table(sheet: ScoreSheet, question: Question) -> Verdict:
    scores, (splits,) = sheet.scores, sheet.splits
    if len(splits.values) < 2:
        raise FoldwiseError(
            f"there is one score for each learner on {scores.datasets[0]!r}, which shows nothing of how "
            "scores vary. Give more folds or data sets, or a test set's predictions with --target."
        )
    share, notes = _test_share(splits)
    if question.test is None and len(splits.keys) > max(_MOST_PLAIN_FOLDS, _MANY_REPEATS / share):
        notes.append(
            "Over many repeats, with an unstable learner, this test errs up to twice as often as its level. "
            f"To keep false alarms to {question.alpha:g}, it is held to {question.alpha / 2:g}."
        )
        question = replace(question, alpha=max(question.alpha / 2, 1e-6))
    alpha = question.alpha
    by_repeat = Counter(repeat for repeat, _ in splits.keys)
    order = sorted(range(len(splits.keys)), key=lambda at: list(by_repeat).index(splits.keys[at][0]))
    merits = splits.values[order] * (1 if scores.higher_is_better[0] else -1)

    def gaps(a: int, b: int) -> Floats:
        return differences(merits[:, a], merits[:, b])

    def posterior(a: int, b: int, rope: float) -> Posterior:
        return bayesian_t(gaps(a, b), share, rope)

    tests: dict[str, PairTest] = {
        "corrected-t": lambda a, b: corrected_t(gaps(a, b), share, alpha),
        "paired-t": lambda a, b: paired_t(gaps(a, b), alpha),
    }
    if list(by_repeat.values()) == [2] * 5 and abs(share - 0.5) < 0.05:
        tests["5x2cv"] = lambda a, b: five_by_two_t(gaps(a, b), alpha)
        tests["5x2cv-f"] = lambda a, b: five_by_two_f(gaps(a, b), alpha)
    elif question.test in ("5x2cv", "5x2cv-f"):
        raise FoldwiseError(
            f"--test {question.test} needs five repeats of two folds, and there are {len(merits)} splits "
            f"that hold out {share:.0%}. Run the benchmark with --cv repeated:2,5, or leave out --test."
        )
    setting = f"on {len(merits)} splits of {scores.datasets[0]}"
    why = "Splits of one data set share training rows, so their scores vary less than independent ones would."
    deciding, reason = question.choose(tests, "corrected-t", why, "the splits of one data set")
    if deciding == "paired-t":
        notes.append(
            "The plain t-test ignores that training sets overlap, and finds false differences too often."
        )
    pairs = judge_pairs(scores.learners, finishers(scores), tests, deciding, question, posterior)
    notes = [*sheet.notes, *notes, ONE_TABLE]
    return Verdict(scores, question, setting, "splits", reason, pairs, rank_rows(scores.merits), tuple(notes))


def finishers(scores: Scores) -> list[int]:
    """The places of the learners that have a score on the one data set, best first. The rest go untested."""
    order = [
        at for at in np.argsort(-scores.merits[0], kind="stable").tolist() if scores.merits[0, at] > -np.inf
    ]
    if len(order) < 2:
        raise FoldwiseError(
            f"fewer than two learners have scores on {scores.datasets[0]!r}, so there is nothing to test. "
            "Mend those that failed, or add others."
        )
    return order


def _test_share(splits: Splits) -> tuple[float, list[str]]:
    if 0 < splits.test_share < 1:
        return splits.test_share, []
    folds = len({fold for _, fold in splits.keys})
    if not 2 <= folds <= _MOST_PLAIN_FOLDS:
        raise FoldwiseError(
            f"these are {len(splits.keys)} splits of one data set, and testing them needs the share of "
            "rows that each held out. Give it, as in --test-share 0.1."
        )
    return 1 / folds, [f"Taken to be {folds}-fold cross-validation. If it was not, give --test-share."]
