import json
import math
from dataclasses import dataclass

import numpy as np

from foldwise.metrics.costs import Costs
from foldwise.plain import plain


def test_nested_parts_become_strict_json():
    @dataclass
    class Result:
        grid: np.ndarray
        parts: dict

    result = Result(
        np.array([[1.5, np.nan]], np.float32), {"ends": (np.int64(2), math.inf), "costs": [Costs(1, 5)]}
    )
    assert json.dumps(plain(result), allow_nan=False) == (
        '{"grid": [[1.5, null]], "parts": {"ends": [2, null], "costs": [{"fp": 1, "fn": 5}]}}'
    )
