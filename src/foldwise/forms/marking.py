"""One split, tested on many values, for the kernels that keep a word of bits for each row."""

from typing import Any

import numpy as np
from numba import uint64
from numba.cpython.unsafe import numbers
from numba.extending import register_jitable

from foldwise.arrays import Floats, Ints
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT

# One instruction, which gives 64 for a word of zeros.
trailing_zeros: Any = numbers.trailing_zeros


@register_jitable(error_model="numpy", _nrt=False)
def mark(
    node: Any, sets: Ints, values: Floats, first: int, count: int, left: Any, right: Any, bits: Ints, at: Any
) -> None:
    """For `count` values from `first` on, set the bits `left` or `right` in the words from `at` on."""
    threshold, source, target = node.threshold, uint64(first), uint64(at)
    if node.flags & CATEGORICAL:
        start = uint64(threshold)
        codes, missing = 32.0 * sets[start], right if node.flags & MISSING_RIGHT else left
        for i in range(uint64(count)):
            x = values[source + i]
            known = (x > -1.0) & (x < codes)
            code = uint64(np.int64(x if known else 0.0))
            member = (sets[start + uint64(known) + (code >> uint64(5))] >> (code & uint64(31))) & uint64(
                known
            )
            bits[target + i] |= missing if x != x else left if member else right
    elif node.flags & MISSING_RIGHT:
        for i in range(uint64(count)):
            bits[target + i] |= left if values[source + i] <= threshold else right
    else:
        for i in range(uint64(count)):
            bits[target + i] |= right if values[source + i] > threshold else left
