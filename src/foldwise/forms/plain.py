"""What forms with no shortcut of their own have in common."""

from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.variation import Variation, vary_plainly

# Scratch arrays of this many cells stay in the processor's cache.
_CELLS = 2**17


class VariedPlainly:
    """Answers a variation by predicting again."""

    def vary(self, X: Floats, variation: Variation) -> Floats:
        return vary_plainly(self.predict, X, variation, self.outputs)  # type: ignore[attr-defined]


def in_blocks(function: Callable[[Floats], Floats], X: Floats, cells_per_row: int) -> Floats:
    """Apply a row-wise function that needs `cells_per_row` of scratch, to a few rows at a time."""
    step = max(32, _CELLS // max(cells_per_row, 1))
    return np.concatenate([function(X[first : first + step]) for first in range(0, max(len(X), 1), step)])
