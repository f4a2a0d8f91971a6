"""What a page is made of. Every string is text, never markup. `templates/blocks.html` draws each part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Tone = Literal["good", "care", "stop", "plain"]


@dataclass(frozen=True)
class Banner:
    """The short answer to a section's question."""

    tone: Tone
    headline: str
    text: str = ""


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["lead", "body", "aside", "heading", "code"] = "body"


@dataclass(frozen=True)
class Tile:
    """One score. `meter` places its low end, itself, its high end and the baseline, in percent."""

    label: str
    value: str
    interval: str
    baseline: str
    meaning: str
    meter: tuple[float, float, float, float | None] | None


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Notice:
    tone: Tone
    title: str
    message: str
    remedy: str = ""


@dataclass(frozen=True)
class Notices:
    notices: Sequence[Notice]


@dataclass(frozen=True)
class Listing:
    """A table. Rows past `shown` are folded away, `right` holds the columns of numbers, and `best` cells."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Sequence[int] = ()
    note: str = ""
    shown: int = 10
    best: frozenset[tuple[int, int]] = frozenset()
    wide: bool = True


@dataclass(frozen=True)
class Facts:
    facts: dict[str, str]


@dataclass(frozen=True)
class Figure:
    """An Altair chart, with one sentence on how to read it.

    It scrolls rather than get narrower than `least` pixels. `follows` names two of the slider's ratios, where
    a ring is drawn.
    """

    chart: Any
    reading: str
    title: str = ""
    wide: bool = False
    least: int = 0
    follows: tuple[str, str] | None = None


@dataclass(frozen=True)
class Missing:
    """What could not be computed, and why."""

    title: str
    reason: str
    wide: bool = False


@dataclass(frozen=True)
class Outcome:
    """How many rows end this way at each threshold. The reader can price one that has a `cost`."""

    label: str
    meaning: str
    counts: Sequence[float]
    cost: float | None = None


@dataclass(frozen=True)
class Ratio:
    """Some outcomes' share of some others, each given by its place. One without a label is not shown."""

    label: str
    part: Sequence[int]
    whole: Sequence[int]


@dataclass(frozen=True)
class Slider:
    title: str
    label: str
    thresholds: Sequence[float]
    start: int
    outcomes: Sequence[Outcome]
    ratios: dict[str, Ratio]
    note: str
    wide: bool = False


@dataclass(frozen=True)
class Picker:
    """Shows one of its `choices` at a time. Pickers with the same label and `linked` move together."""

    label: str
    choices: Mapping[str, Sequence["Block"]]
    linked: bool = False
    wide: bool = True


Block = Banner | Text | Tiles | Notices | Listing | Facts | Figure | Missing | Slider | Picker


@dataclass(frozen=True)
class Section:
    """`name` is a word or two for the menu."""

    name: str
    question: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    about: Sequence[str]
    sections: Sequence[Section]
    promise: str = "It holds no rows of the table, and pools categories seen in fewer than five rows."
