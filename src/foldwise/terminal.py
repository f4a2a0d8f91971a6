"""Messages for a terminal. Users' text is never read as markup or as terminal commands."""

import re
import sys

from rich.console import Console


def inert(text: str) -> str:
    """With its control characters spelled out, apart from line feeds."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


class Messages:
    """What a job says on standard error. With `shown` as None, only a terminal or a notebook shows it."""

    def __init__(self, shown: bool | None) -> None:
        self._console = Console(stderr=True, force_jupyter=False, markup=False, highlight=False, emoji=False)
        self._shown = (self._console.is_terminal or "ipykernel" in sys.modules) if shown is None else shown

    def say(self, message: str) -> None:
        if self._shown:
            self._console.print(inert(message), soft_wrap=True)
