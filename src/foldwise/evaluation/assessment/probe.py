"""One learner fitted on some rows and scored on others, which take no part in stopping it."""

import time
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise.arrays import Ints
from foldwise.combine.threshold import Rule
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.scoring import Scoring, joined
from foldwise.learners.learner import Candidate
from foldwise.metrics.predictions import Predictions
from foldwise.splits.folds import Fold, Folds
from foldwise.splits.structure import Structure
from foldwise.trials.fitted import Fitted
from foldwise.trials.train import refit, train

_MOST_TRAINING_ROWS_SCORED = 5000
# Under this many rows one holdout is too noisy to stop on.
_FEW_ROWS = 300
# Of a probe's time. The rest goes on training again, with the stopping rows too.
_STOPPING_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Probe:
    """Predictions for training rows and for held-out rows, by models fitted on about `rows` rows."""

    training: Predictions
    held: Predictions
    rows: float
    cut_short: bool

    @classmethod
    def of(cls, scoring: Scoring, fitted: Fitted, fold: Fold, rule: Rule | None, cut_short: bool) -> Self:
        """Without a `rule`, the threshold comes from the training rows."""
        seen: Ints = fold.train[:: -(-len(fold.train) // _MOST_TRAINING_ROWS_SCORED)]
        training, held = (
            scoring.values(fitted.scores(scoring.problem.X[rows])) for rows in (seen, fold.test)
        )
        rule = rule or scoring.rule(seen, training)
        return cls(
            scoring.predictions(seen, training, rule),
            scoring.predictions(fold.test, held, rule),
            len(fold.train),
            cut_short,
        )

    @classmethod
    def pooled(cls, folds: Sequence[Self]) -> Self:
        return cls(
            joined([each.training for each in folds]),
            joined([each.held for each in folds]),
            float(np.mean([each.rows for each in folds])),
            any(each.cut_short for each in folds),
        )


def probe(scoring: Scoring, candidate: Candidate, fold: Fold, seconds: float) -> Probe:
    """Find the stopping count and the threshold inside the training rows, then train on all of them."""
    problem, rows = scoring.problem, fold.train
    # Models of different rows draw different random numbers too, or that part of their variance would hide.
    seed = zlib.crc32(rows.astype(np.int64).data, problem.seed % 2**32)
    inside = problem.take(rows, stopping_folds(problem.structure.take(rows), seed), seed)
    trial, _ = train(inside, candidate, time.time() + _STOPPING_SHARE * seconds)
    assert trial.scores is not None
    rule = scoring.rule(rows[inside.folds.scored], scoring.values(trial.scores))
    return Probe.of(scoring, refit(inside, candidate, trial), fold, rule, trial.cut_short)


def stopping_folds(structure: Structure, seed: int) -> Folds:
    """Groups stay whole and time runs forward, unless the rows are all of one moment."""
    if structure.times is not None and not np.ptp(structure.times):
        structure = replace(structure, times=None)
    splits = [structure.hold_out(0.2, np.random.default_rng(seed))]
    if (len(structure) < _FEW_ROWS and structure.times is None) or not all(map(len, splits[0])):
        splits = structure.inner(seed, parts=3)
    if not splits:
        raise FoldwiseError("its training rows hold too few groups or times to keep some out for stopping")
    return Folds("inner", "splits of the training rows", tuple(Fold(*split) for split in splits))


def clock_caveat(probes: Iterable[Probe]) -> list[str]:
    words = "The clock cut some fits short, which makes them look worse. A larger --budget would settle it."
    return [words] if any(each.cut_short for each in probes) else []
