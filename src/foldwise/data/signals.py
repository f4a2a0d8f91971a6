"""Rows that are signals or images."""

import numpy as np

from foldwise.arrays import Floats


def normalised(signals: Floats) -> Floats:
    """Each signal along the last axis, with a mean of zero and, unless it is flat, a spread of one."""
    centred = signals - signals.mean(axis=-1, keepdims=True)
    spread = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
    return np.divide(centred, np.where(spread > 0, spread, 1), out=centred)
