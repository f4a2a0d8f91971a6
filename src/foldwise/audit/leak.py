"""One column that all but gives the target away, as something recorded after the outcome does."""

from collections.abc import Collection

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.audit.sample import Feature, Sample, codes_of, ranks_of
from foldwise.data.findings import Finding

# The strongest honest column of the breast cancer and iris tables scores 0.91 and 0.95.
LEAST_ACCURACY = 0.97
LEAST_R2 = 0.98
_LEAST_CLASS = 5
_MOST_FINDINGS = 5


def leak(sample: Sample, spared: Collection[str]) -> list[Finding]:
    """Predict each row from the other rows near it in one column, and score that."""
    classes = bool(sample.task.target.classes)
    rows = np.flatnonzero(np.bincount(sample.y)[sample.y] >= _LEAST_CLASS) if classes else slice(None)
    y: Array = codes_of(sample.y[rows]) if classes else ranks_of(sample.y)
    if len(y) < 20 or y.min() == y.max():
        return []
    weights = 1 / np.bincount(y)[y] if classes else np.ones(len(y))
    scores = {}
    for feature in sample.scalars():
        # An amount that rises with the date is a trend.
        if feature.name not in spared and (classes or feature.kind != "date"):
            score = _score(feature, feature.values[rows], y, weights, classes)
            if score >= (LEAST_ACCURACY if classes else LEAST_R2):
                scores[feature.name] = score
    measure, spoken = (
        ("balanced_accuracy", "a balanced accuracy") if classes else ("rank_r2", "an R² on ranks")
    )
    return [
        Finding(
            "leak",
            (name,),
            f"{name!r} alone predicts {sample.task.target.name!r} with {spoken} of {scores[name]:.3f}.",
            {"measure": measure, "score": scores[name]},
            f"If it is not known before the outcome, the estimate is too good: fit again with --ignore {name!r}.",
        )
        for name in sorted(scores, key=lambda name: -scores[name])[:_MOST_FINDINGS]
    ]


def _score(feature: Feature, values: Floats, y: Array, weights: Floats, classes: bool) -> float:
    codes = codes_of(values)
    by_bins = _accuracy if classes else _r2
    if feature.kind == "category":
        return by_bins(codes, y, weights)
    # Bins hold equal weight, so that a rare class gets narrow ones. Equal values share a bin.
    mass = np.bincount(codes, weights)
    count = int(np.clip(len(y) // 6, 4, 256))
    bins = ((np.cumsum(mass) - mass / 2) / mass.sum() * count).astype(np.int64)[codes]
    if len(mass) <= len(y) // 4:
        bins = codes if len(mass) <= 1024 else bins
    score = by_bins(np.where(np.isnan(values), bins.max() + 1, bins), y, weights)
    if score > 0.7 and len(mass) > len(y) // 4:
        score = max(score, _by_neighbour(codes, y, weights, classes))
    return score


def _accuracy(bins: Ints, y: Ints, weights: Floats) -> float:
    """Balanced accuracy of a vote among the other rows of the same bin."""
    classes = int(y.max()) + 1
    if bins.max() * classes > 5_000_000:
        return 0.0
    votes = np.bincount(bins * classes + y, weights, (bins.max() + 1) * classes).reshape(-1, classes)
    runner_up = np.partition(votes, -2, axis=1)[:, -2]
    right = votes[bins, y] - weights > runner_up[bins] + 1e-12
    return float(weights[right].sum() / classes)


def _r2(bins: Ints, y: Floats, weights: Floats) -> float:
    others = np.bincount(bins)[bins] - 1
    guess = np.where(others > 0, (np.bincount(bins, y)[bins] - y) / np.maximum(others, 1), y.mean())
    return float(1 - np.mean((y - guess) ** 2) / y.var())


def _by_neighbour(codes: Ints, y: Array, weights: Floats, classes: bool) -> float:
    """The score of the next row in the column's order, which finds a sharp edge that bins blur."""
    # Ties are scrambled, or a file sorted by its target would answer for the column.
    scramble = np.arange(len(y)) * 0.6180339887 % 1
    order = np.lexsort((scramble, codes))
    ordered = y[order]
    if not classes:
        return float(1 - np.mean(np.diff(ordered) ** 2) / y.var())
    # The edges between classes are not errors.
    wrong = ordered[1:] != ordered[:-1]
    if wrong.sum() == y.max():
        return 1.0
    return float(1 - weights[order][1:][wrong].sum() / weights.sum())
