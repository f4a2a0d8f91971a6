"""The learning curve over rows, which says whether more data would help."""

import numpy as np

from foldwise.arrays import Ints
from foldwise.errors import FoldwiseError
from foldwise.evaluation.assessment.answer import in_words
from foldwise.evaluation.assessment.bench import Bench, required
from foldwise.evaluation.assessment.learning_curve import LearningCurve
from foldwise.evaluation.assessment.probe import Probe
from foldwise.learners.learner import Candidate
from foldwise.splits.folds import Fold
from foldwise.splits.structure import Structure

_DIVISORS = (2, 4, 8, 16)
_FEWEST_ROWS = 10


def over_rows(bench: Bench, subject: Candidate) -> LearningCurve:
    """Halve each fold's training rows again and again, and score every size on the same held-out rows."""
    scoring, problem = bench.scoring, bench.scoring.problem
    smaller = [
        [
            Fold(fold.train[portion(problem.structure.take(fold.train), divisor, seed)], fold.test)
            for seed, fold in enumerate(bench.folds, problem.seed)
        ]
        for divisor in _DIVISORS
    ]
    smaller = [some for some in smaller if min(len(fold.train) for fold in some) >= _FEWEST_ROWS]
    if not smaller:
        raise FoldwiseError(f"half of a fold's training rows is under {_FEWEST_ROWS}, too few for a curve.")
    found = bench.probes([(subject, some) for some in (bench.folds, *smaller)])
    whole, half = required(found[0], subject.name), required(found[1], f"{subject.name} on half the rows")

    rows = problem.folds.scored
    gain = scoring.estimate(rows, whole.held, half.held)
    if not scoring.has_skill(rows, whole.held):
        # A curve that has yet to leave the baseline may rise, fall or stay flat, whatever more rows would do.
        verdict = "unclear"
        words = f"{subject.name} shows no skill yet, so these rows cannot say whether more would help."
    elif scoring.is_clear(gain, half.held):
        verdict, words = "more_data_helps", "More data would help."
    elif gain.high < 2 * scoring.worthwhile(half.held):
        verdict, words = "levelled_off", f"More rows like these are unlikely to help {subject.name} much."
    else:
        verdict, words = "unclear", "These rows cannot show whether more data would help."
    reading = [
        words,
        f"Going from {half.rows:,.0f} rows to {whole.rows:,.0f} gained {in_words(gain)} in {gain.metric}.",
    ]
    if problem.structure.grouped:
        reading.append("Rows were added as whole groups, so this is about more groups.")
    elif problem.structure.times is not None:
        reading.append("Rows were added from the latest backwards, so this is about a longer history.")
    if failed := [each for each in found if isinstance(each, str)]:
        reading.append(f"Smaller sizes are left out where {failed[0]}.")
    points: dict[float, Probe] = {round(each.rows): each for each in found[::-1] if isinstance(each, Probe)}
    title = f"Learning curve of {subject.name} over rows"
    return LearningCurve.of(scoring, title, "rows", points, verdict, *reading)


def portion(rows: Structure, divisor: int, seed: int) -> Ints:
    """The latest rows or, without time or with groups, whole units. Each lies within one twice its size."""
    if rows.times is not None and not rows.grouped:
        return np.flatnonzero(rows.times >= np.quantile(rows.times, 1 - 1 / divisor, method="higher"))
    codes, order = rows.shuffled(np.random.default_rng(seed))
    # The order goes class by class, so even steps along it keep the classes in proportion.
    return np.flatnonzero(np.isin(codes, order[::divisor]))
