"""What every split of a table must respect."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.arrays import Floats, Ints

Split = tuple[Ints, Ints]

# With both groups and time, each block of time is scored on one of this many parts of the groups.
_GROUP_PARTS = 4


@dataclass(frozen=True, eq=False)
class Structure:
    """For each row: the unit that must stay whole (a group, a set of copies, or the row), its
    time and class.
    """

    units: Ints
    times: Floats | None = None
    classes: Ints | None = None
    grouped: bool = False

    def __len__(self) -> int:
        return len(self.units)

    def take(self, rows: Ints) -> Self:
        """The structure of some rows. A row taken twice is one unit."""
        times = None if self.times is None else self.times[rows]
        classes = None if self.classes is None else self.classes[rows]
        return type(self)(self.units[rows], times, classes, self.grouped)

    def unit_codes(self) -> tuple[Ints, int]:
        """Each row's unit, numbered from zero, and how many units there are."""
        present = np.bincount(self.units) > 0
        return (np.cumsum(present) - 1)[self.units], int(present.sum())

    def shuffled(self, rng: np.random.Generator, stratify: bool = True) -> tuple[Ints, Ints]:
        """Each row's unit, and the units in a random order, class by class.

        A unit counts as its rarest class.
        """
        codes, count = self.unit_codes()
        order = rng.permutation(count)
        if stratify and self.classes is not None:
            rarity = np.argsort(np.argsort(np.bincount(self.classes), kind="stable")).astype(np.int16)
            stratum = np.full(count, len(rarity), np.int16)
            np.minimum.at(stratum, codes, rarity[self.classes])
            order = order[np.argsort(stratum[order], kind="stable")]
        return codes, order

    def deal(self, parts: int, rng: np.random.Generator, stratify: bool = True) -> Ints:
        """A part for each row, dealing the units out in turn."""
        codes, order = self.shuffled(rng, stratify)
        part = np.empty(len(order), np.int64)
        part[order] = np.arange(len(order)) % parts
        return part[codes]

    def hold_out(self, share: float, rng: np.random.Generator) -> Split:
        """One split that scores about `share` of the units: the latest, or an even draw from each class."""
        if self.times is not None:
            blocks = self.forward(1, share, rng)
            return blocks[0] if blocks else (np.arange(len(self)), np.arange(0))
        codes, order = self.shuffled(rng)
        count = max(1, round(share * len(order)))
        held = np.zeros(len(order), bool)
        held[order[((np.arange(count) + rng.random()) * len(order) / count).astype(np.intp)]] = True
        return np.flatnonzero(~held[codes]), np.flatnonzero(held[codes])

    def forward(self, blocks: int, share: float, rng: np.random.Generator, gap: float = 0.0) -> list[Split]:
        """Cut the latest `share` of rows into blocks, each with the rows more than `gap` before it.

        Rows of one moment are never parted, so there may be fewer blocks than asked for.
        """
        assert self.times is not None
        times = np.sort(self.times)
        places = np.linspace(1 - share, 1, blocks, endpoint=False) * len(times)
        edges = [*np.unique(times[(places + 1e-9).astype(np.intp)]), np.inf]
        part = self.deal(_GROUP_PARTS, rng) if self.grouped else None
        splits: list[Split] = []
        for block in range(len(edges) - 1):
            before = self.times < edges[block] - gap
            within = (self.times >= edges[block]) & (self.times < edges[block + 1])
            if part is not None and within.any():
                present = np.unique(part[within])
                scored = part == present[block % len(present)]
                before, within = before & ~scored, within & scored
            if before.any() and within.any():
                splits.append((np.flatnonzero(before), np.flatnonzero(within)))
        return splits

    def inner(self, seed: int, parts: int = 5) -> list[Split]:
        """Splits for whatever is fitted inside a fold, or on the ledger.

        With time, the earliest rows are in none.
        """
        rng = np.random.default_rng(seed)
        if self.times is not None:
            if not self.grouped:
                return self.forward(parts, parts / (parts + 1), rng)
            part = self.deal(_GROUP_PARTS, rng)
            blocks = Structure(self.units, self.times).forward(parts, parts / (parts + 1), rng)
            crossed = [(a[part[a] != p], b[part[b] == p]) for a, b in blocks for p in range(_GROUP_PARTS)]
            return [(fit, check) for fit, check in crossed if len(fit) and len(check)]
        return partition(self.deal(parts, rng))


def partition(part: Ints) -> list[Split]:
    """Hold out each part in turn. One part alone gives no split."""
    names = np.unique(part)
    return [(np.flatnonzero(part != name), np.flatnonzero(part == name)) for name in names if len(names) > 1]
