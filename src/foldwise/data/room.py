"""The memory that a fit may use, and how it is shared out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from foldwise.errors import FoldwiseError

_UNITS = {"m": 1e6, "g": 1e9, "t": 1e12, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([mgt]i?)b?)?")
_LEAST, _MOST = 1e9, 1e14
# Of the whole memory and not of what is free, so that a command takes the same sample when it resumes.
_USUAL_SHARE = 0.6
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
# Python and its libraries, in the coordinator and in each worker.
_COORDINATOR, WORKER = 0.45e9, 0.3e9
# Beside a row's features: its target, weight, line, hashes and folds. And what parsing its cells borrows.
_ROW, _PARSING = 100, 130
# The candidates get the rest.
_TABLE_SHARE = 0.45
#: A sample grows by this much before it is thinned again.
SLACK = 1.25


@dataclass(frozen=True)
class Room:
    """`cap` bytes for the coordinator and its workers together.

    The rows that are kept, and what a candidate may use, follow from the cap alone. So the model does not
    depend on the number of workers.
    """

    cap: float
    #: A cap that was not `given` leaves the machine room for any number of idle workers.
    given: bool = True

    @classmethod
    def of(cls, memory: str | float | None) -> Self:
        """From a size such as "8GB", or a number of gigabytes."""
        if memory is None:
            return cls(max(_USUAL_SHARE * _installed(), _LEAST), given=False)
        size = _SIZE.fullmatch(str(memory).strip().lower())
        if not size or (cap := float(size[1]) * _UNITS[size[2] or "g"]) > _MOST:
            raise FoldwiseError(f"--memory is a size such as 8GB, or a number of gigabytes, not {memory!r}.")
        if cap < _LEAST:
            raise FoldwiseError(
                f"--memory {memory} is too little for the libraries alone. Give at least 1GB."
            )
        return cls(cap)

    def __str__(self) -> str:
        return f"{self.cap / 1e9:.3g} GB"

    @property
    def most_workers(self) -> int | None:
        return self._workers if self.given else None

    @property
    def usable(self) -> float:
        return self.cap - _COORDINATOR - WORKER * self._workers

    def most_rows(self, as_read: float, slots: float) -> int:
        """For rows of so many bytes `as_read`, which become so many `slots` of the matrix."""
        reading = max(SLACK * as_read + _PARSING, 16 * slots + 2 * _ROW)
        return int(self.usable / max(reading, (8 * slots + _ROW) / _TABLE_SHARE))

    def for_candidates(self, rows: int, slots: int) -> float:
        """What a table leaves for all that train at once."""
        return max(self.usable - rows * (8 * slots + _ROW), (1 - _TABLE_SHARE) * self.usable)

    def for_candidate(self, rows: int, slots: int) -> float:
        """Two may train at once, and each may run a little over its estimate."""
        return 0.9 * self.for_candidates(rows, slots) / min(self._workers, 2)

    @property
    def _workers(self) -> int:
        return 1 if self.cap < 2e9 else max(2, int(0.15 * self.cap / WORKER))


def _installed() -> float:
    """psutil reports the host's memory even inside a container that is allowed less."""
    sizes = [psutil.virtual_memory().total]
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(limit).read_bytes()))
    return min(sizes)
