"""What is wrong with new rows that arrive in chunks, said once for the whole file."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Floats
from foldwise.audit.drift import MOST_ROWS, Profile
from foldwise.data.findings import Finding, counted
from foldwise.data.limits import CHUNK_CELLS
from foldwise.data.table import Table

_LEAST_ROWS = 1000


class Watch:
    """Encodes chunks by a profile's schema, and keeps a random sample of all their rows to judge drift.

    In a sorted file every chunk by itself is far from the training rows, though the file is not.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile, width = profile, profile.schema.width
        self._size = min(MOST_ROWS, max(_LEAST_ROWS, CHUNK_CELLS // max(1, width)))
        self._random = np.random.default_rng(0)
        self._sample: Floats = np.empty((0, width))
        self._lots: Floats = np.empty(0)
        #: The first finding of each kind, and the count in all the later ones.
        self._noted: dict[tuple[str, tuple[str, ...], str], tuple[Finding, int]] = {}

    def encode(self, chunk: Table) -> Floats:
        X = self._profile.schema.encode(chunk, report=self._note)
        for finding in (*chunk.findings, *_blank_rows(chunk, X)):
            self._note(finding)
        # The rows that draw the lowest lots are a uniform sample of all the rows so far.
        lots = self._random.random(len(X))
        new = np.argsort(lots)[: self._size]
        lots = np.append(self._lots, lots[new])
        kept = np.argsort(lots)[: self._size]
        self._sample, self._lots = np.vstack([self._sample, X[new]])[kept], lots[kept]
        return X

    def findings(self) -> list[Finding]:
        noted = [with_later(first, later) for first, later in self._noted.values()]
        return [*noted, *self._profile.drift(self._sample)]

    def _note(self, finding: Finding) -> None:
        kind = finding.code, finding.columns, finding.evidence.get("what", "")
        first, later = self._noted.get(kind, (finding, 0))
        self._noted[kind] = first, later + (0 if first is finding else finding.evidence.get("count", 0))


def with_later(first: Finding, later: int) -> Finding:
    if not later:
        return first
    return replace(
        first,
        message=f"{first.message} The rest of the file has {later:,} more.",
        evidence=first.evidence | {"count": first.evidence["count"] + later},
    )


def _blank_rows(chunk: Table, X: Floats) -> list[Finding]:
    rows = np.flatnonzero(np.isnan(X).all(axis=1))
    if not rows.size or not X.size:
        return []
    return [
        Finding(
            "blank_rows",
            (),
            f"{chunk.name} has {counted(len(rows), 'row')} with no value that the model uses, first at "
            f"{chunk.place(rows[0])}. Each gets a prediction, so that the output stays in step.",
            {"count": len(rows), "lines": tuple(chunk.line(row) for row in rows[:5])},
            "Ignore those predictions if the rows are only spacing.",
        )
    ]
