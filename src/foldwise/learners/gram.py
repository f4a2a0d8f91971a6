"""A table of similarities under the user's own kernel, for `svm-gram`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def gram(
    objects: Iterable[Any], kernel: Callable[[Any, Any], float], against: Iterable[Any] | None = None
) -> "pd.DataFrame":
    """A row for each object, with its similarity to each training object in the columns `k0`, `k1` and so on.

    For new objects, pass the training objects as `against`, in their original order.

    >>> gram(["ab", "bc"], lambda a, b: len(set(a) & set(b))).to_numpy().tolist()
    [[2.0, 1.0], [1.0, 2.0]]
    """
    import pandas as pd

    objects = list(objects)
    others = objects if against is None else list(against)
    matrix = np.empty((len(objects), len(others)))
    for row, each in enumerate(objects):
        # Among the training objects the matrix is symmetric, so half of it is already known.
        known = row if against is None else 0
        matrix[row, :known] = matrix[:known, row] if known else ()
        matrix[row, known:] = [kernel(each, other) for other in others[known:]]
    return pd.DataFrame(matrix).add_prefix("k")
