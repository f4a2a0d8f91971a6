"""How far each source has been read, so that a restart neither loses rows nor counts them twice."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from foldwise.archive import stored
from foldwise.data.cells import as_text, bytes_of, floats, is_number, is_text, simplified, spell, to_arrow
from foldwise.data.table import Table
from foldwise.streams.parsing import Batch
from foldwise.streams.source import OPENING_ROWS, Feed

#: A checksum of each column's cells. It does not depend on how the rows were cut into batches.
Digest = dict[str, int]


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
    digest = dict(digest)
    for table in tables:
        for name in digest.keys() & table.columns.keys():
            if isinstance(cells := table.columns[name], list):
                data = "".join(filter(None, map(spell, cells))).encode()
            elif is_number(cells := simplified(to_arrow(cells))):
                data = floats(cells).tobytes()
            else:
                data = bytes_of(cells if is_text(cells) else as_text(cells)).tobytes()
            digest[name] = zlib.crc32(data, digest[name])
    return digest
