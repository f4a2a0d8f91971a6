"""Something about the data that its owner should know."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from foldwise.archive import stored
from foldwise.plain import picked


@stored
@dataclass(frozen=True)
class Finding:
    """What was seen and where, the figures behind it, and what to do about it."""

    code: str
    columns: tuple[str, ...]
    message: str
    evidence: dict[str, Any]
    remedy: str

    def to_dict(self) -> dict[str, Any]:
        return picked(self)

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


class DataWarning(UserWarning):
    """A finding from a call that has no other way to return one."""


def warn(finding: Finding) -> None:
    warnings.warn(str(finding), DataWarning, stacklevel=3)


def listed(items: Iterable[object], most: int = 5) -> str:
    """`'a', 'b' and 3 more`, short enough for a sentence."""
    shown = [repr(item[:57] + "..." if isinstance(item, str) and len(item) > 60 else item) for item in items]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
