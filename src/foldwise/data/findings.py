"""Something about the data that its owner should know."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise.archive import stored
from foldwise.plain import picked

# These put the whole result in doubt, the gravest first.
_URGENT = ("leak", "no_skill")


@stored
@dataclass(frozen=True)
class Finding:
    """What was seen and where, the figures behind it, and what to do about it."""

    code: str
    columns: tuple[str, ...]
    message: str
    evidence: dict[str, Any]
    remedy: str

    @property
    def urgent(self) -> bool:
        return self.code in _URGENT

    def to_dict(self) -> dict[str, Any]:
        return picked(self)

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}"


def urgent_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda each: (*_URGENT, each.code).index(each.code)))


class DataWarning(UserWarning):
    """A finding from a call that has no other way to return one."""


def warn(finding: Finding) -> None:
    warnings.warn(str(finding), DataWarning, stacklevel=3)


def listed(items: Iterable[object], most: int = 5) -> str:
    """`'a', 'b' and 3 more`, short enough for a sentence."""
    shown = [repr(item[:57] + "..." if isinstance(item, str) and len(item) > 60 else item) for item in items]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return joined(shown)


def joined(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
