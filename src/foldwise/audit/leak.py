"""One column that all but gives the target away, as something recorded after the outcome does."""

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.audit.sample import Feature, Sample, codes_of, ranks_of
from foldwise.data.findings import Finding

# The strongest honest columns of the iris and breast cancer tables stay below these, with a balanced
# accuracy of 0.95 and an AUC of 0.975.
_LEAST = {"balanced_accuracy": 0.97, "auc": 0.985, "rank_r2": 0.98}
_SPOKEN = {"balanced_accuracy": "a balanced accuracy", "auc": "an AUC", "rank_r2": "an R-squared on ranks"}
_LEAST_CLASS = 5
_LEAST_KIN = 40
_MOST_FINDINGS = 5


def leak(sample: Sample, kin: Array | None) -> list[Finding]:
    """Predict each row from the other rows near it in one column, and score that.

    Rows with equal `kin`, being copies or one subject's, would predict each other through any column.
    So only one of them is used. Where that leaves too few, the columns that merely tell kin apart are
    passed over instead.
    """
    classes = bool(sample.task.target.classes)
    rows, features = np.arange(len(sample.y)), list(sample.scalars())
    if kin is not None:
        _, first, codes = np.unique(kin[sample.rows], return_index=True, return_inverse=True)
        if len(first) >= _LEAST_KIN:
            rows = np.sort(first)
        else:
            features = [f for f in features if not np.array_equal(f.values, f.values[first][codes], True)]
    if classes:
        rows = rows[np.bincount(sample.y[rows])[sample.y[rows]] >= _LEAST_CLASS]
    y: Array = codes_of(sample.y[rows]) if classes else ranks_of(sample.y[rows])
    if len(y) < 20 or y.min() == y.max():
        return []
    weights = 1 / np.bincount(y)[y] if classes else np.ones(len(y))
    found = []
    for feature in features:
        # An amount that rises with the date is a trend.
        if feature.kind == "date" and not classes:
            continue
        values = feature.values[rows]
        measure, score = (
            "balanced_accuracy" if classes else "rank_r2",
            _score(feature, values, y, weights, classes),
        )
        if 0.8 < score < _LEAST[measure] and classes and y.max() == 1 and feature.kind != "category":
            measure, score = "auc", _auc(values, y)
        if score >= _LEAST[measure]:
            found.append((score, feature.name, measure))
    found.sort(key=lambda entry: -entry[0])
    return [
        Finding(
            "leak",
            (name,),
            f"{name!r} alone predicts {sample.task.target.name!r} with {_SPOKEN[measure]} of {score:.3f}.",
            {"measure": measure, "score": score},
            "If it is not known before the outcome, the estimate is too good: "
            f"fit again with --ignore {name!r}.",
        )
        for score, name, measure in found[:_MOST_FINDINGS]
    ]


def _auc(values: Floats, y: Ints) -> float:
    """The area under the ROC curve, from the Mann-Whitney rank sum, in whichever direction is better."""
    ranks = ranks_of(values)
    return float(0.5 + abs(ranks[y == 1].mean() - ranks[y == 0].mean()))


def _score(feature: Feature, values: Floats, y: Array, weights: Floats, classes: bool) -> float:
    codes = codes_of(values)
    by_bins = _accuracy if classes else _r2
    if feature.kind == "category":
        return by_bins(codes, y, weights)
    # Bins hold equal weight, so that a rare class gets narrow ones. Equal values share a bin.
    mass = np.bincount(codes, weights)
    count = int(np.clip(weights.sum() / weights.max() / 6, 4, 256))
    bins = ((np.cumsum(mass) - mass / 2) / mass.sum() * count).astype(np.int64)[codes]
    if len(mass) <= len(y) // 4:
        bins = codes if len(mass) <= 1024 else bins
    score = by_bins(np.where(np.isnan(values), bins.max() + 1, bins), y, weights)
    if score > 0.3 and len(mass) > len(y) // 4:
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
    order = np.argsort(codes + scramble)
    ordered = y[order]
    if not classes:
        return float(1 - np.mean(np.diff(ordered) ** 2) / y.var())
    # The edges between classes are not errors.
    wrong = ordered[1:] != ordered[:-1]
    if wrong.sum() == y.max():
        return 1.0
    return float(1 - weights[order][1:][wrong].sum() / weights.sum())
