"""A user's objective: a function of settings, which may also take a fidelity, or yield as it trains."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real
from time import time
from typing import Any

from foldwise.errors import FoldwiseError
from foldwise.search.driver import Paused
from foldwise.search.strategy import Proposal
from foldwise.trials.hopeless import hopeless

_SHARES = 1 / 27, 1.0


@dataclass(frozen=True)
class Outcome:
    """`reached` is the share of a full training that the `loss` is from."""

    loss: float
    reached: float
    hopeless: bool = False


@dataclass(eq=False)
class _Steps:
    values: Iterator[Any]
    losses: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Objective:
    """Its fidelity runs from `least` to `most`, which are equal if it has none. Its loss is `sign` times
    its value."""

    function: Callable[..., Any]
    sign: int
    least: float
    most: float
    takes_fidelity: bool

    @classmethod
    def of(cls, function: Any, fidelity: Any, higher_is_better: bool) -> "Objective":
        if not callable(function):
            raise FoldwiseError(f"the objective is a function of the settings, not {function!r}.")
        takes = _takes_fidelity(function)
        if fidelity is None and inspect.isgeneratorfunction(function):
            raise FoldwiseError(
                "the objective yields, so say how often in a full training, as in fidelity=81."
            )
        if fidelity is None:
            fidelity = _SHARES if takes else (1, 1)
        ends = tuple(fidelity) if isinstance(fidelity, tuple | list) else (1, fidelity)
        if not (
            len(ends) == 2 and all(isinstance(e, Real) for e in ends) and 0 < ends[0] <= ends[1] < math.inf
        ):
            raise FoldwiseError(
                f"fidelity is the most, as 81, or the least and the most, as (3, 81), not {fidelity!r}."
            )
        return cls(function, -1 if higher_is_better else 1, ends[0], ends[1], takes)

    def amount(self, share: float) -> float:
        """A share of a full training in the user's units. It is whole if both ends are."""
        whole = isinstance(self.least, Integral) and isinstance(self.most, Integral)
        return round(share * self.most) if whole else share * self.most

    def loss(self, value: Any) -> float:
        try:
            number = float(None if isinstance(value, str) else value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            hint = " If it yields, say how often with fidelity=." * isinstance(value, Iterator)
            raise FoldwiseError(f"it gave a {type(value).__name__}, not a number.{hint}") from None
        if not math.isfinite(number):
            raise FoldwiseError(f"it gave {number}")
        return self.sign * number


def evaluate(paused: Paused, proposal: Proposal, deadline: float) -> Outcome:
    """A worker's job. The objective gets a copy of the settings, which it may change."""
    objective: Objective = paused.subject
    settings, amount = dict(proposal.settings), objective.amount(proposal.fidelity)
    if objective.takes_fidelity:
        named = "fidelity" in inspect.signature(objective.function).parameters
        value = (
            objective.function(settings, fidelity=amount) if named else objective.function(settings, amount)
        )
        return Outcome(objective.loss(value), proposal.fidelity)
    if (steps := paused.take(proposal)) is None:
        if not isinstance(given := objective.function(settings), Iterator) or objective.most == 1:
            if objective.least < objective.most:
                raise FoldwiseError(
                    "with fidelity=, it must yield its values or take an argument `fidelity`."
                )
            return Outcome(objective.loss(given), 1.0)
        steps = _Steps(given)
    losses = steps.losses
    for value in steps.values if len(losses) < amount else ():
        losses.append(objective.loss(value))
        if len(losses) >= amount:
            break
        lost = hopeless(losses, objective.most - len(losses), proposal.bar)
        if (lost and len(losses) > objective.amount(proposal.since)) or time() > deadline:
            return Outcome(losses[-1], len(losses) / objective.most, lost)
    if not losses:
        raise FoldwiseError("it yielded no value")
    paused.keep(proposal, steps)
    return Outcome(losses[-1], proposal.fidelity)


def _takes_fidelity(function: Callable[..., Any]) -> bool:
    """By that name, or as a second argument that it cannot do without."""
    try:
        _, *rest = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    needed = [p for p in rest if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return bool(needed) or any(parameter.name == "fidelity" for parameter in rest)
