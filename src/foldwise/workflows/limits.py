"""The options that every search takes: when to stop, and the seed."""

import math
from numbers import Integral, Real

from foldwise.errors import FoldwiseError


def check_limits(budget: object, trials: object, seed: object) -> None:
    if budget is not None and trials is not None:
        raise FoldwiseError("--budget and --trials both say when to stop. Give only one.")
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        raise FoldwiseError(f"--budget is a number of seconds above zero, not {budget!r}.")
    if trials is not None and not (isinstance(trials, Integral) and int(trials) >= 1):
        raise FoldwiseError(f"--trials is a whole number from 1 up, not {trials!r}.")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise FoldwiseError(f"--seed is a whole number from 0 up, not {seed!r}.")
