"""Copies of rows. One in training and one in testing makes memory look like skill."""

import numpy as np

from foldwise.arrays import Array
from foldwise.audit.sample import Sample, surplus
from foldwise.data.findings import Finding, counted
from foldwise.data.hashing import Hashes, row_hashes

_COLUMNS_TRIED = 6
_MARGIN = 5


def duplicates(sample: Sample, seed: int) -> list[Finding]:
    """Tables of a few coarse columns repeat rows by chance, and those repeats are honest data.

    Chance is reckoned in two ways, and the copies must far exceed both: the rows that still repeat when
    the columns are shuffled apart, and the rows that agree in all columns but one and would then agree
    in that one too.
    """
    task = sample.task
    if sample.repeats < max(2, len(task) / 1000):
        return []
    rows = task.hashes + row_hashes(task.y, task.schema.width)
    if (copies := surplus(rows)) < max(2, len(task) / 1000):
        return []
    columns = [
        (f.values, f.whole, start) for f, start in zip(sample.features, task.schema.starts, strict=True)
    ]
    columns.sort(key=lambda column: _agreement(column[0]))
    twins = _pairs(rows)
    for values, whole, start in (sample.y, task.y, task.schema.width), *columns[:_COLUMNS_TRIED]:
        agreement = _agreement(values)
        near_twins = _pairs(rows - row_hashes(whole, start)) - twins
        if _MARGIN * near_twins * agreement >= twins * (1 - agreement) and agreement < 1:
            return []
    if _MARGIN * (by_chance := _shuffled_copies(sample, seed)) >= copies:
        return []
    return [
        Finding(
            "duplicates",
            (),
            f"{counted(copies, 'row')} of {len(task):,} are exact copies of others, where chance would give "
            f"about {by_chance:,}. Copies are kept in the same fold.",
            {"copies": copies, "rows": len(task), "by_chance": by_chance},
            "Remove them if they come from a faulty join or a repeated export.",
        )
    ]


def _pairs(hashes: Hashes) -> float:
    counts = np.unique(hashes, return_counts=True)[1].astype(np.float64)
    return float(counts @ (counts - 1) / 2)


def _agreement(values: Array) -> float:
    """The chance that two rows agree in a column."""
    return _pairs(row_hashes(values)) / max(1, len(values) * (len(values) - 1) / 2)


def _shuffled_copies(sample: Sample, seed: int) -> int:
    task = sample.task
    random = np.random.default_rng(seed)
    order = random.permutation(len(task))
    hashes = row_hashes(task.y[order], task.schema.width)
    for feature, start in zip(sample.features, task.schema.starts, strict=True):
        # One permutation, entered at a different point for each column, is as good as a new one each.
        hashes += np.roll(row_hashes(feature.whole, start)[order], random.integers(len(task)))
        if not surplus(hashes):
            return 0
    return surplus(hashes)
