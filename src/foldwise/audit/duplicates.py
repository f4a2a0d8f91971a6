"""Copies of rows. One in training and one in testing makes memory look like skill."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldwise.arrays import Array
from foldwise.audit.sample import Sample, surplus
from foldwise.data.findings import Finding, counted
from foldwise.data.hashing import Hashes, row_hashes

_LEAST_TRIED, _MOST_TRIED = 6, 24
_VARIED = 0.75
_MARGIN = 5


class _Part(NamedTuple):
    """A column, its first slot in the hash of a row, and the chance that two rows agree in it."""

    values: Array
    slot: int
    agreement: float

    def hashes(self) -> Hashes:
        return row_hashes(self.values, self.slot)


def duplicates(sample: Sample, seed: int) -> list[Finding]:
    """Tables of a few coarse columns repeat rows by chance, and those repeats are honest data.

    Chance is reckoned in two ways, and the copies must far exceed both: the rows that still repeat when
    the columns are shuffled apart, and the rows that agree in all columns but one and would then agree
    in that one too. Rows of different groups differ in their group, and so are never copies.
    """
    task = sample.task
    least = max(2, len(task) / 1000)
    if sample.repeats < least:
        return []

    def part(values: Array, slot: int) -> _Part:
        return _Part(values, slot, _agreement(values[sample.rows]))

    roles = [values for values in (task.y, task.groups) if values is not None]
    apart = [part(values, slot) for slot, values in enumerate(roles, task.schema.width)]
    rows = sum((column.hashes() for column in apart), task.hashes)
    if (copies := surplus(rows)) < least:
        return []
    features = sorted(map(part, task.by_column, task.schema.starts), key=lambda column: column.agreement)
    twins = _pairs(rows)
    varied = sum(column.agreement < _VARIED for column in features)
    for column in *apart, *features[: np.clip(varied, _LEAST_TRIED, _MOST_TRIED)]:
        near_twins = _pairs(rows - column.hashes()) - twins
        if _MARGIN * near_twins * column.agreement >= twins * (1 - column.agreement) > 0:
            return []
    if _MARGIN * (by_chance := _shuffled_copies([*apart, *features], seed)) >= copies:
        return []
    kept = "Your --folds may part them." if task.roles.folds else "Copies are kept in the same fold."
    return [
        Finding(
            "duplicates",
            (),
            f"{counted(copies, 'row')} of {len(task):,} are exact copies of others, where chance would give "
            f"about {by_chance:,}. {kept}",
            {"copies": copies, "rows": len(task), "by_chance": by_chance},
            "Remove them if they come from a faulty join or a repeated export.",
        )
    ]


def _pairs(hashes: Hashes) -> float:
    counts = np.unique(hashes, return_counts=True)[1].astype(np.float64)
    return float(counts @ (counts - 1) / 2)


def _agreement(values: Array) -> float:
    return _pairs(row_hashes(values)) / max(1, len(values) * (len(values) - 1) / 2)


def _shuffled_copies(columns: Sequence[_Part], seed: int) -> int:
    rows, random = len(columns[0].values), np.random.default_rng(seed)
    order, hashes = random.permutation(rows), np.zeros(rows, np.uint64)
    for column in columns:
        # One permutation, entered at a different point for each column, is as good as a new one each.
        hashes += np.roll(column.hashes()[order], random.integers(rows))
        if not surplus(hashes):
            return 0
    return surplus(hashes)
