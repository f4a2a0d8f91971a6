"""The error that a user can put right."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class FoldwiseError(ValueError):
    """Bad input or a bad option. The message gives the place, the evidence and the remedy."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the right one, or lists the choices."""
    by_folded = {name.casefold(): name for name in known}
    if close := get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = list(by_folded.values())
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return f"Choose from {', '.join(map(repr, names[:12]))}{more}."


def check_choice(what: str, given: object, known: Collection[str]) -> None:
    if given not in known:
        raise FoldwiseError(f"there is no {what} {given!r}. {suggest(str(given), known)}")
