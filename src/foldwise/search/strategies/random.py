"""Random search (Bergstra and Bengio, 2012)."""

import math
from typing import Any

from foldwise.search.sampled import Sampled
from foldwise.search.strategy import Result


class Random(Sampled):
    """Independent draws."""

    lag = math.inf

    def known(self, number: int) -> list[Result]:
        return []

    def sampler(self, seed: int) -> Any:
        from optuna.samplers import RandomSampler

        return RandomSampler(seed)
