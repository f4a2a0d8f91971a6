"""A rough and quick ranking, for a candidate that has no time for thousands of columns."""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.prepare.sample import Sample

_BINS, _QUANTILE_ROWS, _BLOCK_SLOTS = 8, 500, 64


def screened(sample: Sample) -> Ints:
    """The columns, by how far the target's means in their bins stand out from noise. Text goes first.

    A number is judged by the trend over its bins too, which finds a weak slope sooner.
    """
    targets = sample.targets - sample.targets.mean(axis=0)
    targets = np.ascontiguousarray((targets / np.maximum(targets.std(axis=0), 1e-12)).T)
    columns, starts = sample.schema.columns, sample.schema.starts
    merits = np.full(len(columns), np.inf)
    for first in range(0, len(columns), _BLOCK_SLOTS):
        cells = np.ascontiguousarray(sample.X[:, list(starts[first : first + _BLOCK_SLOTS])].T)
        for place, values in enumerate(cells, first):
            if columns[place].kind == "category":
                merits[place] = _merit(np.nan_to_num(values + 1).astype(np.intp), targets, ordered=False)
            elif columns[place].kind != "text":
                merits[place] = _merit(_binned(values), targets, ordered=True)
    return np.argsort(-merits, kind="stable")


def _binned(values: Floats) -> Ints:
    """Quantile bins from one up, with zero for missing."""
    some = np.sort(values[:: 1 + len(values) // _QUANTILE_ROWS])
    some = some[: np.count_nonzero(some == some)]
    edges = some[np.arange(_BINS) * len(some) // _BINS] if len(some) else some
    bins = (values > edges[:, None]).sum(axis=0, dtype=np.uint8) + (values == values)
    # The commonest value of a column of flags may be its highest.
    return (bins + (values >= edges[-1]) if len(edges) else bins).astype(np.intp)


def _merit(bins: Ints, targets: Floats, ordered: bool) -> float:
    """A chi-squared statistic, less its mean under noise, in its standard deviations."""
    counts = np.bincount(bins)
    sums = np.array([np.bincount(bins, target) for target in targets])[:, counts > 0]
    counts = counts[counts > 0]
    if (freedom := len(counts) - 1) == 0:
        return -np.inf
    merit = ((sums**2 / counts).sum(axis=1).max() - freedom) / np.sqrt(2 * freedom)
    if not ordered:
        return float(merit)
    ranks = np.cumsum(counts) - counts / 2 - len(bins) / 2
    trend = ((sums @ ranks) ** 2).max() / (counts @ ranks**2)
    return float(max(merit, (trend - 1) / np.sqrt(2)))
