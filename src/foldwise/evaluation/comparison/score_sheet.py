"""Scores gathered by data set, split and learner."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.data.findings import counted, listed
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.verdict import Scores

MISSING = ("worst", "drop")
# Scores that agree to this many digits are tied, whatever order their folds were added in.
_DIGITS = 12


@dataclass(frozen=True)
class Entry:
    """One score. A NaN is a gap, unless it is known to have `failed`."""

    dataset: str
    learner: str
    score: float
    higher_is_better: bool
    repeat: str = ""
    fold: str = ""
    metric: str = ""
    failed: bool = False
    test_share: float = np.nan


@dataclass(frozen=True, eq=False)
class Splits:
    """One data set's scores, a row for each split, with its repeat and fold as the source named them."""

    values: Floats
    keys: tuple[tuple[str, str], ...]
    test_share: float


@dataclass(frozen=True, eq=False)
class ScoreSheet:
    """`scores` are the means over each data set's `splits`."""

    scores: Scores
    splits: tuple[Splits, ...]
    notes: tuple[str, ...]


def gather(
    entries: Sequence[Entry], source: str, missing: str | None, notes: Sequence[str] = ()
) -> ScoreSheet:
    """A learner that lacks any split of a data set has no score there: part is never ranked against whole."""
    if missing not in (None, *MISSING):
        raise FoldwiseError(f"--missing is {' or '.join(MISSING)}, not {missing!r}.")
    learners = tuple(dict.fromkeys(entry.learner for entry in entries))
    by_set: dict[str, list[Entry]] = {}
    for entry in entries:
        by_set.setdefault(entry.dataset, []).append(entry)
    kept, dropped, undefined = {}, [], []
    for name, own in by_set.items():
        splits, skipped = _splits(own, learners, source)
        lacking = [learners[at] for at in np.flatnonzero(np.isnan(splits.values).any(axis=0))]
        failures = {entry.learner for entry in own if entry.failed}
        if not missing and (gaps := [learner for learner in lacking if learner not in failures]):
            raise FoldwiseError(
                f"{source} lacks a score for {listed(gaps)} on {name!r}. Fill it in, or say what a gap "
                "means: --missing worst ranks it last, and --missing drop leaves that data set out."
            )
        if not len(splits.values) or (lacking and missing == "drop"):
            dropped.append(name)
        else:
            kept[name] = splits
            undefined += [name] * bool(skipped)
    if not kept:
        raise FoldwiseError(f"{source} has no data set with scores to compare. Mend the failures and gaps.")

    means = np.array([splits.values.mean(axis=0) for splits in kept.values()])
    firsts = [by_set[name][0] for name in kept]
    directions, metrics = zip(*((entry.higher_is_better, entry.metric) for entry in firsts), strict=True)
    scores = Scores(tuple(kept), learners, rounded(means, _DIGITS + 2), directions, metrics)
    notes = list(notes)
    if dropped:
        notes.append(f"Left out for lack of scores: {listed(dropped)}.")
    if undefined:
        notes.append(f"Splits on which no learner has a score are left out, in {listed(undefined)}.")
    if failed := [f"{learners[at]} on {scores.datasets[row]}" for row, at in np.argwhere(np.isnan(means))]:
        notes.append(
            f"{counted(len(failed), 'failure')}: {listed(failed)}. A learner that fails on any split of a "
            "data set ranks last there, tied with any other that failed, and loses by the widest margin."
        )
    return ScoreSheet(scores, tuple(kept.values()), tuple(notes))


def rounded(values: Floats, digits: int = _DIGITS, like: Floats | None = None) -> Floats:
    """Drop the noise of floating point, so that 0.768 - 0.763 ties with 0.936 - 0.931.

    The digits are counted from the leading one of `like`, which is the values themselves by default.
    """
    sizes = np.abs(values if like is None else like)
    places = digits - 1 - np.floor(np.log10(np.where((sizes > 0) & (sizes < np.inf), sizes, 1.0))).astype(int)
    if ((places >= 0) & (places <= 22)).all():  # these powers of ten are exact
        return np.rint(values * 10.0**places) / 10.0**places
    return np.vectorize(lambda value, place: round(float(value), int(place)), otypes=[float])(values, places)


def _splits(entries: Sequence[Entry], learners: Sequence[str], source: str) -> tuple[Splits, int]:
    """The splits on which something was scored, and how many others there were."""
    if len(kinds := {(entry.metric, entry.higher_is_better) for entry in entries}) > 1:
        raise FoldwiseError(
            f"{source} mixes measures or directions on {entries[0].dataset!r} "
            f"({listed(sorted({metric for metric, _ in kinds}))}). Keep the rows of one, as --metric does."
        )
    seen: Counter[tuple[str, ...]] = Counter()
    rows: dict[tuple[str, str, int], dict[str, Entry]] = {}
    for entry in entries:
        seen[cell := (entry.learner, entry.repeat, entry.fold)] += 1
        rows.setdefault((entry.repeat, entry.fold, seen[cell]), {})[entry.learner] = entry
    failed = {entry.learner for entry in entries if entry.failed}
    scores = {
        key: [row[name].score if name in row and name not in failed else np.nan for name in learners]
        for key, row in rows.items()
    }
    used = {key: row for key, row in scores.items() if not np.isnan(row).all()}
    values = list(used.values())
    keys = tuple((f"{repeat} {again}", fold) for repeat, fold, again in used)
    share = float(np.mean([entry.test_share for entry in entries]))
    return Splits(np.array(values).reshape(-1, len(learners)), keys, share), len(rows) - len(used)
