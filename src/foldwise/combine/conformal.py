"""Conformal intervals and sets, calibrated on held-out predictions."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Bools, Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.metrics.predictions import Predictions
from foldwise.stats.intervals import effective_count
from foldwise.stats.units import Units

_MOST_KEPT = 4999
_ROWS_PER_GROUP = 5


@stored
@dataclass(frozen=True, eq=False)
class Conformal:
    """Sorted scores of held-out rows: errors over their expected size, or one minus the true
    class's chance.
    """

    scores: Floats
    #: The share of the allowed misses to aim at. Few groups or blocks of time understate how new ones differ.
    caution: float = 1.0

    @classmethod
    def of(cls, held_out: Predictions, units: Units, spread: Floats | float = 1.0) -> Self:
        if held_out.n_classes:
            scores = 1 - held_out.values[np.arange(len(held_out)), held_out.y]
        else:
            scores = (held_out.y - held_out.values) / spread
        # Uneven weights and shared groups carry less evidence than their rows, and so keep fewer scores.
        count = min(round(effective_count(held_out.shares)), _MOST_KEPT)
        if units.kind == "groups":
            count = min(count, _ROWS_PER_GROUP * units.count)
        order = np.argsort(scores)
        places = np.searchsorted(np.cumsum(held_out.shares[order]), np.arange(1, count + 1) / (count + 1))
        return cls(scores[order[places]], 1.0 if units.kind == "rows" else units.count / (units.count + 2))

    def intervals(self, values: Floats, spread: Floats, level: float) -> Floats:
        """The middle of the signed errors, so that skewed errors give a skewed interval."""
        spanned, count = self._spanned(level), len(self.scores)
        if spanned > count:
            raise FoldwiseError(
                f"{count} held-out rows cannot support a {100 * level:g}% interval. "
                f"Ask for {math.floor(100 * count / (count + 1)) / 100:g} or less, or fit on more rows."
            )
        if spanned == count:
            low, high = np.abs(self.scores).max() * np.array([-1, 1])
        else:
            first = (count - 1 - spanned) // 2
            low, high = min(self.scores[first], 0), max(self.scores[first + spanned], 0)
        return values[:, None] + spread[:, None] * np.array([low, high])

    def sets(self, probabilities: Floats, decisions: Ints, level: float) -> Bools:
        """Every class that is likely enough, and always the predicted one."""
        spanned = self._spanned(level)
        inside = 1 - probabilities <= (self.scores[spanned - 1] if spanned <= len(self.scores) else 1.0)
        inside[np.arange(len(inside)), decisions] = True
        return inside

    def _spanned(self, level: float) -> int:
        """How many of the n + 1 gaps between the scores a new score must be allowed to fall in."""
        if not 0 < level < 1:
            raise FoldwiseError(
                f"the level of an interval lies between 0 and 1, as 0.9 does, not at {level:g}."
            )
        count = len(self.scores)
        least, aimed = (
            math.ceil((1 - (1 - level) * share) * (count + 1) - 1e-9) for share in (1, self.caution)
        )
        return max(1, least, min(aimed, count))
