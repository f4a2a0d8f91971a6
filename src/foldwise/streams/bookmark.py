"""How far each source has been read, so that a restart neither loses rows nor counts them twice."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise.archive import stored
from foldwise.data.cells import as_text, bytes_of, floats, is_number, is_text, simplified, spell
from foldwise.data.table import Table
from foldwise.streams.parsing import Batch
from foldwise.streams.source import OPENING_ROWS, Feed

#: A checksum of each column's cells. It does not depend on how the rows were cut into batches.
Digest = dict[str, int]
_NUMBERS = {int, float, np.float64, np.int64}


@stored
@dataclass(eq=False)
class Bookmark:
    """A source is known by the `opening` of its `first` rows. `rows` have been read, up to `line`."""

    first: int
    opening: Digest
    digest: Digest
    rows: int = 0
    line: int = 0

    @classmethod
    def of(cls, feed: Feed, first: int = OPENING_ROWS) -> Self:
        """At the start of a feed."""
        tables = feed.peek(first)
        blank = {name: 0 for table in tables for name in table.columns}
        return cls(sum(map(len, tables)), _with_rows(blank, tables), blank)

    def advance(self, batch: Batch) -> None:
        table = batch.table
        self.digest, self.rows = _with_rows(self.digest, [table]), self.rows + len(table)
        self.line = max(self.line, table.line(len(table) - 1) if len(table) else 0, *dict(batch.bad[-1:]))

    def begins(self, feed: Feed) -> bool:
        """Whether this is the feed's own bookmark."""
        found = Bookmark.of(feed, self.first)
        return found.first == self.first and found.opening == self.opening

    def agrees_with(self, other: "Bookmark") -> bool:
        return all(other.digest.get(name) == checksum for name, checksum in self.digest.items())


def _with_rows(digest: Digest, tables: Sequence[Table]) -> Digest:
    """The upper half of a checksum is of the numbers, and the lower of the other cells."""
    digest = dict(digest)
    for table in tables:
        for name in digest.keys() & table.columns.keys():
            (numbers, text), (upper, lower) = _as_bytes(table.columns[name]), divmod(digest[name], 2**32)
            digest[name] = zlib.crc32(numbers, upper) << 32 | zlib.crc32(text, lower)
    return digest


def _as_bytes(cells: Any) -> tuple[bytes, bytes]:
    if isinstance(cells, list):
        # Arrow gives a mixed list one type, which would depend on the cells that share its batch.
        if set(map(type, cells)) <= _NUMBERS:
            return np.array(cells, np.float64).tobytes(), b""
        numbers = np.array([cell for cell in cells if type(cell) in _NUMBERS], np.float64)
        others = (spell(cell) for cell in cells if type(cell) not in _NUMBERS)
        return numbers.tobytes(), "".join(filter(None, others)).encode()
    if is_number(cells := simplified(cells)):
        return floats(cells).tobytes(), b""
    return b"", bytes_of(cells if is_text(cells) else as_text(cells)).tobytes()
