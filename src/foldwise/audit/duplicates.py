"""Copies of rows. One in training and one in testing makes memory look like skill."""

import numpy as np

from foldwise.audit.sample import Sample, surplus
from foldwise.data.findings import Finding, counted
from foldwise.data.hashing import row_hashes

_COLUMNS_TRIED = 6


def duplicates(sample: Sample, seed: int) -> list[Finding]:
    """Tables of a few coarse columns repeat rows by chance, and those repeats are honest data.

    Chance leaves two marks. Rows still repeat when the columns are shuffled apart, and rows that
    differ in a single column are at least as common as rows that differ in none.
    """
    task = sample.task
    if not task.schema.width or not surplus(task.hashes):
        return []
    outcome = row_hashes(task.y, task.schema.width)
    rows = task.hashes + outcome
    if (copies := surplus(rows)) < max(2, len(task) / 1000):
        return []
    near = surplus(task.hashes) - copies
    variety = [-len(np.unique(feature.values)) for feature in sample.features]
    for position in np.argsort(variety, kind="stable")[:_COLUMNS_TRIED]:
        if near >= copies:
            return []
        own = row_hashes(sample.features[position].whole, task.schema.starts[position])
        near += surplus(rows - own) - copies
    if near >= copies or 3 * (by_chance := _shuffled_copies(sample, seed)) >= copies:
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
