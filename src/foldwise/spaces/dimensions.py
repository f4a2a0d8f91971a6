"""The ranges that a setting may take."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, spread evenly over its logarithm if `log`."""

    low: float
    high: float
    log: bool = False

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + ", on a log scale" * self.log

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

    def __str__(self) -> str:
        return ", ".join(str(option).lower() for option in self.options)

    def near(self, value: Any, rng: np.random.Generator, reach: float = 0.25) -> Any:
        """`value`, or with probability `reach` a fresh draw."""
        return self.options[rng.integers(len(self.options))] if rng.random() < reach else value


@dataclass(frozen=True)
class When:
    """A `span` that matters only while another `setting` has one of some `values`."""

    setting: str
    values: tuple[Any, ...]
    span: Real | Choice

    def __str__(self) -> str:
        return f"{self.span}, when {self.setting} is {' or '.join(map(str, self.values))}"


Space = dict[str, Real | Choice | When]


def active(space: Space, settings: dict[str, Any]) -> Iterator[tuple[str, Real | Choice]]:
    """The spans that matter under `settings`, which may change as they are given."""
    for name, span in space.items():
        if not isinstance(span, When):
            yield name, span
        elif settings[span.setting] in span.values:
            yield name, span.span


def near(space: Space, settings: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """A random step from `settings`. A dependent setting comes after the one it depends on."""
    settings = dict(settings)
    for name, span in active(space, settings):
        settings[name] = span.near(settings[name], rng)
    return settings
