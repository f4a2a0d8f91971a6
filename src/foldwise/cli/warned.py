"""Warnings as a command's own messages."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from foldwise.cli.printing import say


@contextmanager
def telling_warnings() -> Iterator[None]:
    """Each is said once, afterwards, and without the line of source that raised it."""
    from foldwise.data.findings import DataWarning

    with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught or ()):
        say(message, "yellow", stderr=True)
