"""Hashes of rows. Saved models hold them, so the arithmetic here is part of the run-folder format."""

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Array

Hashes = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLOCK_CELLS = 2**15


def row_hashes(matrix: Array, first_slot: int = 0) -> Hashes:
    """64 bits for each row, equal for equal rows in any process. Every NaN is alike, and so are 0 and -0.

    A row's hash is the sum of its cells' hashes. So a column can be taken out again, by subtracting
    the hashes of that column alone with `first_slot` set to its place.
    """
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    rows, width = matrix.shape
    salts = np.arange(first_slot + 1, first_slot + width + 1, dtype=np.uint64) * _GOLDEN
    hashes = np.empty(rows, np.uint64)
    step = max(1, _BLOCK_CELLS // max(1, width))
    for start in range(0, rows, step):
        block = np.add(matrix[start : start + step], 0.0, dtype=np.float64)
        np.copyto(block, np.nan, where=np.isnan(block))
        bits = block.view(np.uint64)
        bits += salts
        # The finaliser of SplitMix64.
        bits ^= bits >> np.uint64(30)
        bits *= np.uint64(0xBF58476D1CE4E5B9)
        bits ^= bits >> np.uint64(27)
        bits *= np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        hashes[start : start + step] = np.einsum("ij->i", bits)
    return hashes
