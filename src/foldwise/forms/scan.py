"""The nearest rows, by measuring them all.

Matrix products would let rounding, and so the batch, break ties.
"""

import numpy as np
from numba import float32, int64, uint64

from foldwise.arrays import Floats, Ints
from foldwise.kernels import filled, given, kernel

_BLOCK = 128
_FAR = 1e15


class Scan:
    """Rows laid out as blocks of (inputs, rows) in float32, so that vector instructions run along
    the rows.
    """

    def __init__(self, rows: Floats) -> None:
        self._rows, self._centre = rows, rows.mean(axis=0)
        padded = np.pad(self._narrow(rows), ((0, -len(rows) % _BLOCK), (0, 0)))
        self._blocks = np.ascontiguousarray(padded.reshape(-1, _BLOCK, padded.shape[1]).transpose(0, 2, 1))

    def query(self, X: Floats, k: int) -> tuple[Floats, Ints]:
        """Of rows at equal distance, the earliest comes first."""
        squares, places = np.full((len(X), k), np.inf, np.float32), np.zeros((len(X), k), np.int64)
        _scan.run(self._narrow(X), self._blocks, len(self._rows), squares, places)
        distances = np.column_stack([np.linalg.norm(self._rows[nth] - X, axis=1) for nth in places.T])
        return distances, places

    def _narrow(self, X: Floats) -> Floats:
        centred = (X - self._centre).clip(-_FAR, _FAR).astype(np.float32)
        return np.pad(centred, ((0, 0), (0, -X.shape[1] % 4)))


@kernel(given("f4", 2), given("f4", 3), int64, filled("f4", 2), filled("i8", 2))
def _scan(X: Floats, blocks: Floats, count: int, squares: Floats, places: Ints) -> None:
    last, sums = squares.shape[1] - 1, np.empty(_BLOCK, np.float32)
    for block in range(len(blocks)):
        for row in range(len(X)):
            for i in range(_BLOCK):
                sums[i] = float32(0)
            for first in range(0, X.shape[1], 4):
                j0, j1, j2, j3 = uint64(first), uint64(first + 1), uint64(first + 2), uint64(first + 3)
                x0, x1, x2, x3 = X[row, j0], X[row, j1], X[row, j2], X[row, j3]
                for i in range(_BLOCK):
                    a, b = blocks[block, j0, i] - x0, blocks[block, j1, i] - x1
                    c, d = blocks[block, j2, i] - x2, blocks[block, j3, i] - x3
                    sums[i] = sums[i] + a * a + b * b + c * c + d * d
            worst, nearer = squares[row, last], False
            for i in range(_BLOCK):
                nearer |= sums[i] < worst
            if nearer:
                for i in range(min(_BLOCK, count - block * _BLOCK)):
                    if sums[i] < squares[row, last]:
                        at = last
                        while at > 0 and squares[row, at - 1] > sums[i]:
                            squares[row, at], places[row, at] = squares[row, at - 1], places[row, at - 1]
                            at -= 1
                        squares[row, at], places[row, at] = sums[i], block * _BLOCK + i
