"""The layout of a forest's splits."""

import numpy as np

# `children` holds the left and right node. A negative child c is the leaf ~c.
# A numeric split sends x <= threshold left. A categorical split sends the codes in its set left, and its
# `threshold` is the set's place in `sets`: a count of 32-bit words, then the words.
NODE = np.dtype([("threshold", "<f8"), ("feature", "<i4"), ("flags", "<i4"), ("children", "<i4", (2,))])

MISSING_RIGHT = 1
CATEGORICAL = 2
