"""The ranges that a setting may take."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real as Number
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError, suggest


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, spread evenly over its logarithm if `log`."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        ends = self.low, self.high
        if not all(isinstance(end, Number) and math.isfinite(end) for end in ends) or self.low >= self.high:
            raise FoldwiseError(
                f"{self!r} needs two finite numbers, the lower first. Fix a value with Choice."
            )
        if self.log and self.low <= 0:
            raise FoldwiseError(f"{self!r} is on a log scale, so it must start above zero.")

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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low % 1 or self.high % 1:
            raise FoldwiseError(f"{self!r} needs whole numbers at both ends.")

    def near(self, value: float, rng: np.random.Generator, reach: float = 0.25) -> int:
        return round(super().near(value, rng, reach))


class Choice:
    """One of several options."""

    def __init__(self, *options: Any) -> None:
        if not options or (len(options) == 1 and isinstance(options[0], list | set | range)):
            raise FoldwiseError(
                'give Choice its options one by one, as in Choice("a", "b") or Choice(*names).'
            )
        self.options = options

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.options))})"

    def __str__(self) -> str:
        return ", ".join(str(option).lower() for option in self.options)

    def near(self, value: Any, rng: np.random.Generator, reach: float = 0.25) -> Any:
        """`value`, or with probability `reach` a fresh draw."""
        return self.options[rng.integers(len(self.options))] if rng.random() < reach else value


@dataclass(frozen=True)
class When:
    """A `span` that matters only while another `setting` has one of some `values`, or the one value."""

    setting: str
    values: Any
    span: Real | Choice

    def __post_init__(self) -> None:
        several = isinstance(self.values, tuple | list | set)
        object.__setattr__(self, "values", tuple(self.values) if several else (self.values,))

    def __str__(self) -> str:
        return f"{self.span}, when {self.setting} is {' or '.join(map(str, self.values))}"


Space = dict[str, Real | Choice | When]


def ordered(space: Any) -> Space:
    """A user's space, checked, with each dependent setting after the one it depends on."""
    if not isinstance(space, Mapping) or not space:
        raise FoldwiseError('a space names at least one setting, as in {"rate": Real(1e-4, 1, log=True)}.')
    placed: Space = {}

    def place(name: str, dependents: tuple[str, ...]) -> Real | Choice:
        span = space[name]
        inner = span.span if isinstance(span, When) else span
        if not isinstance(name, str) or not isinstance(inner, Real | Choice):
            raise FoldwiseError(
                f"a space maps names to a Real, Integer, Choice or When, not {name!r} to {inner!r}."
            )
        if name in dependents:
            raise FoldwiseError(f"{name!r} depends on itself, through {', '.join(dependents)}.")
        if isinstance(span, When):
            about = f"{name!r} depends on {span.setting!r}"
            if span.setting not in space:
                raise FoldwiseError(
                    f"{about}, which is not in the space. {suggest(str(span.setting), space)}"
                )
            if not isinstance(parent := place(span.setting, (*dependents, name)), Choice):
                raise FoldwiseError(f"{about}, so that must be a Choice.")
            if not span.values or any(value not in parent.options for value in span.values):
                raise FoldwiseError(f"{about} being one of {span.values!r}, but that is {parent!r}.")
        placed[name] = span
        return inner

    for name in space:
        place(name, ())
    return placed


def active(space: Space, settings: dict[str, Any]) -> Iterator[tuple[str, Real | Choice]]:
    """The spans that matter under `settings`, which may change as they are given."""
    for name, span in space.items():
        if not isinstance(span, When):
            yield name, span
        elif span.setting in settings and settings[span.setting] in span.values:
            yield name, span.span


def near(space: Space, settings: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """A random step from `settings`. A dependent setting comes after the one it depends on."""
    settings = dict(settings)
    for name, span in active(space, settings):
        settings[name] = span.near(settings[name], rng)
    return settings
