"""How often each test of `foldwise compare` finds a difference: when there is none, and when there is one.

    python benchmarks/significance.py [--runs 2000] [--only one-table]

On one table or test set, two classifiers are really trained. Each sees five columns of its own. Under the
null both sets of columns carry the same signal, so by symmetry the two learners are equally good, while any
one sample favours one of them. Over many data sets the scores are drawn directly, with heavy tails, unequal
spreads and ties from rounding. Every decision is the one that the verdict reports.
"""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np

from foldwise.evaluation.comparison.design import judge_scores
from foldwise.evaluation.comparison.one_test_set import one_test_set
from foldwise.evaluation.comparison.pairs import Question
from foldwise.evaluation.comparison.score_sheet import Entry, gather
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.stats.paired_t import paired_t
from foldwise.stats.units import Units

ROWS, COLUMNS, SIGNAL, STRONGER = 300, 5, 0.45, 0.72


def sample(rng, rows, real):
    """Labels, and each learner's columns. With `real`, the first learner's are more telling."""
    y = rng.random(rows) < 0.5
    return y, [
        rng.normal(size=(rows, COLUMNS)) + s * y[:, None] for s in (STRONGER if real else SIGNAL, SIGNAL)
    ]


def centroids(X, y, X_new):
    """A stable learner: the log-odds under two round normal classes."""
    yes, no = X[y].mean(axis=0), X[~y].mean(axis=0)
    return (X_new - (yes + no) / 2) @ (yes - no)


def neighbour(X, y, X_new):
    """An unstable learner: the class of the nearest row."""
    return y[((X * X).sum(axis=1) - 2 * X_new @ X.T).argmin(axis=1)] - 0.5


def decisions(verdict):
    """Whether any pair is called different: by the default test, and by each other that suits the design."""
    pairs, gate = verdict.comparisons, next(iter((verdict.omnibus or {}).values()), None)
    found = {f"{pairs[0].test} (default)": any(pair.different for pair in pairs)}
    for test in [test for test in pairs[0].adjusted if test != pairs[0].test]:
        found[test] = (gate is None or gate.significant) and any(
            pair.adjusted[test] <= 0.05 for pair in pairs
        )
    return found if gate is None else {"omnibus (default)": gate.significant} | found


def one_table(learner, folds, repeats, rng, real):
    (y, views), entries = sample(rng, ROWS, real), []
    for repeat in range(repeats):
        part = rng.permutation(ROWS) % folds
        for fold in range(folds):
            test = part == fold
            for name, X in zip("ab", views, strict=True):
                accuracy = np.mean((learner(X[~test], y[~test], X[test]) > 0) == y[test])
                entries.append(
                    Entry("table", name, accuracy, True, str(repeat), str(fold), test_share=1 / folds)
                )
    return decisions(judge_scores(gather(entries, "scores", None), Question()))


def test_set(metric, rng, real):
    """Here the null is about two fitted models, so both are the same function, of different columns."""
    (y, views), (train_y, (train_X, _)) = sample(rng, ROWS, real), sample(rng, ROWS, False)
    chances = [1 / (1 + np.exp(-centroids(train_X, train_y, X))) for X in views]
    field = {name: Predictions(y, np.c_[1 - p, p]) for name, p in zip("ab", chances, strict=True)}
    return decisions(one_test_set("rows", field, MEASURES[metric], Units.of(ROWS), Question()))


def many_tables(learners, sets, control, rng, real):
    spreads = 0.01 * rng.lognormal(0, 0.5, (sets, 1))
    scores = rng.uniform(0.6, 0.95, (sets, 1)) + spreads * rng.standard_t(4, (sets, learners))
    scores[:, 0] += 0.015 * real
    scores = scores.round(3)
    entries = [Entry(str(row), str(at), score, True) for (row, at), score in np.ndenumerate(scores)]
    found = decisions(judge_scores(gather(entries, "scores", None), Question(control=control)))
    pairs = [(a, b) for a in range(1 if control else learners) for b in range(a + 1, learners)]
    return found | {"paired-t": any(paired_t(scores[:, a] - scores[:, b]).significant for a, b in pairs)}


DESIGNS = {
    "test-set, accuracy": partial(test_set, "accuracy"),
    "test-set, AUC": partial(test_set, "auc"),
    "test-set, log loss": partial(test_set, "log_loss"),
    **{
        f"one-table, {repeats} x {folds} folds, {learner.__name__}": partial(
            one_table, learner, folds, repeats
        )
        for folds, repeats in ((5, 1), (10, 1), (10, 10), (2, 5))
        for learner in (centroids, neighbour)
    },
    **{
        f"many-tables, {learners} learners on {sets}" + ", control" * bool(control): partial(
            many_tables, learners, sets, control
        )
        for learners, sets, control in [
            (2, 8, None),
            (2, 20, None),
            (3, 5, None),
            (5, 10, None),
            (5, 20, None),
            (5, 20, "0"),
        ]
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--only", default="", help="run the designs with this in their names")
    options = parser.parse_args()
    print(f"{'design':42}{'test':28}{'false alarms':>13}{'power':>8}")
    for number, (name, design) in enumerate(DESIGNS.items()):
        rejected = defaultdict(lambda: [0, 0])
        for real in (0, 1) if options.only in name else ():
            rng = np.random.default_rng([number, real])
            for _ in range(options.runs):
                for test, found in design(rng, real).items():
                    rejected[test][real] += found / options.runs
        for test, (size, power) in rejected.items():
            print(f"{name:42}{test:28}{size:13.1%}{power:8.1%}", flush=True)


if __name__ == "__main__":
    main()
