"""The options that settle what a file leaves open."""

from dataclasses import dataclass

from foldwise.errors import FoldwiseError

DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class Reading:
    """Which sheet to read, what 03/04/2021 means, and what 1,234 means."""

    sheet: str | int | None = None
    dates: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for option, choices in ("dates", DATE_ORDERS), ("decimal", DECIMAL_MARKS):
            if (given := getattr(self, option)) not in (None, *choices):
                raise FoldwiseError(f"--{option} is {' or '.join(choices)}, not {given!r}.")


AS_FOUND = Reading()
