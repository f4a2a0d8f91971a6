"""The ranges that a setting may take."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, spread evenly over its logarithm if `log`."""

    low: float
    high: float
    log: bool = False

    def near(self, value: float, rng: np.random.Generator, reach: float = 0.25) -> float:
        """A random step from `value`, with a standard deviation of `reach` times the range."""
        there, back = (math.log, math.exp) if self.log else (float, float)
        step = rng.normal() * reach * (there(self.high) - there(self.low))
        return min(max(float(f"{back(there(max(value, self.low)) + step):.3g}"), self.low), self.high)


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    def near(self, value: float, rng: np.random.Generator, reach: float = 0.25) -> int:
        return round(super().near(value, rng, reach))


class Choice:
    """One of several options."""

    def __init__(self, *options: Any) -> None:
        self.options = options

    def near(self, value: Any, rng: np.random.Generator, reach: float = 0.25) -> Any:
        """`value`, or with probability `reach` a fresh draw."""
        return self.options[rng.integers(len(self.options))] if rng.random() < reach else value


Space = dict[str, Real | Choice]
