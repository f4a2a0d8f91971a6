"""What each kind of mistake costs."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from foldwise.archive import stored
from foldwise.errors import FoldwiseError

_REMEDY = "Give the cost of a false positive and of a false negative, as in fp=1,fn=5."


@stored
@dataclass(frozen=True)
class Costs:
    """The cost of one false positive and of one false negative. A right answer costs nothing."""

    fp: float
    fn: float

    def __post_init__(self) -> None:
        if not (0 < self.fp < math.inf and 0 < self.fn < math.inf):
            raise FoldwiseError(f"both costs must be above zero and finite, but they are {self}. {_REMEDY}")

    @classmethod
    def parse(cls, given: "str | Mapping[str, float] | Costs") -> "Costs":
        """Read "fp=1,fn=5" or {"fp": 1, "fn": 5}."""
        if isinstance(given, Costs):
            return given
        try:
            if isinstance(given, str):
                pairs = [part.split("=") for part in re.split("[,;]", given) if part.strip()]
            else:
                pairs = [[name, str(cost)] for name, cost in given.items()]
            named = sorted((name.strip().lower(), float(cost)) for name, cost in pairs)
        except (AttributeError, ValueError):
            named = []
        if [name for name, _ in named] != ["fn", "fp"]:
            raise FoldwiseError(f"could not read the costs {given!r}. {_REMEDY}")
        return cls(**dict(named))

    @property
    def threshold(self) -> float:
        """The cheapest for true probabilities: there, either answer is expected to cost the same."""
        return self.fp / (self.fp + self.fn)

    def to_dict(self) -> dict[str, float]:
        return {"fp": self.fp, "fn": self.fn}

    def __str__(self) -> str:
        return f"fp={self.fp:g},fn={self.fn:g}"
