"""What the answers to the questions of an assessment share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.metrics.estimate import Estimate
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

BLIND = "ignoring the features"


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Tabular):
    """`verdict` is a word for a program to test. `reading` gives it in sentences, and then its limits."""

    title: str
    verdict: str
    reading: tuple[str, ...]

    @abstractmethod
    def plot(self) -> "alt.LayerChart": ...

    def to_dict(self) -> dict[str, Any]:
        single = [name for name, part in vars(self).items() if isinstance(part, Estimate | str | int | float)]
        return picked(self, *single, "reading") | super().to_dict()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.title!r}, {self.verdict})"


def figure(value: float) -> str:
    """Four significant digits, without an exponent at everyday sizes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def in_words(found: Estimate) -> str:
    return f"{figure(found.value)} ({figure(found.low)} to {figure(found.high)})"
