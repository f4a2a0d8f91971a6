"""New rows whose columns are far from what training saw."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.data.findings import Finding, listed
from foldwise.data.schema import Column, Schema

BINS = 10
#: The share of rows that must have moved, over and above what sampling explains.
LEAST_SHIFT = 0.25
MOST_ROWS = 20_000
_MOST_FINDINGS = 10
_FALSE_ALARM = 1e-3
_FAR_RANGES = 3
_UNSEEN, _MISSING = BINS, BINS + 1


@stored
@dataclass(frozen=True)
class Profile:
    """Each column's training distribution in ten bins, with one for unseen levels and one for blanks."""

    schema: Schema
    rows: int
    #: For a number its deciles. For a category, the level codes that cut it into tenths.
    edges: Floats
    shares: Floats
    #: Values beyond these lie several whole training ranges outside the training range.
    fences: Floats

    @classmethod
    def of(cls, schema: Schema, X: Floats) -> "Profile":
        count = len(schema.columns)
        edges, shares = np.zeros((count, BINS - 1)), np.zeros((count, BINS + 2))
        fences = np.tile([-np.inf, np.inf], (count, 1))
        low, high = (extreme.reduce(X, axis=0, initial=np.nan) for extreme in (np.fmin, np.fmax))
        sample = _columns(schema, X)
        for at, (column, values, start) in enumerate(zip(schema.columns, sample, schema.starts, strict=True)):
            ordered = np.sort(values[~np.isnan(values)])
            if ordered.size:
                edges[at] = ordered[np.arange(1, BINS) * len(ordered) // BINS]
            shares[at] = np.bincount(_bins(column, values, edges[at]), minlength=BINS + 2) / len(values)
            if column.kind == "category":
                # Good and Turing: new levels turn up about as often as levels that were seen once.
                novel = np.count_nonzero(np.bincount(ordered.astype(np.int64)) == 1) / max(1, len(ordered))
                shares[at, _UNSEEN] += novel * shares[at, :BINS].sum()
                shares[at, :BINS] *= 1 - novel
            elif column.kind == "number" and len(np.unique(ordered)) > 1:
                reach = _FAR_RANGES * (float(high[start]) - float(low[start]))
                fences[at] = float(low[start]) - reach, float(high[start]) + reach
        return cls(schema, sample.shape[1], edges, shares, fences)

    @property
    def never_blank(self) -> list[str]:
        """The columns with no blank cell. Of a table that was sampled, that is not known."""
        complete = (self.shares[:, _MISSING] == 0) & (self.rows < MOST_ROWS)
        return list(compress(self.schema.names, complete))

    def drift(self, X: Floats) -> tuple[Finding, ...]:
        """A finding for each column that has moved, the furthest first. Few rows need a larger move."""
        if not len(X) or not self.schema.columns:
            return ()
        sample = _columns(self.schema, X)
        rows = sample.shape[1]
        # The Dvoretzky-Kiefer-Wolfowitz bound on the gap between two samples, over all the columns.
        noise = np.sqrt(np.log(2 * len(sample) / _FALSE_ALARM) / 2 * (1 / rows + 1 / self.rows))
        far = ((sample < self.fences[:, :1]) | (sample > self.fences[:, 1:])).mean(axis=1)
        found = []
        for at in range(len(sample)) if noise < 1 else np.flatnonzero(far):
            column = self.schema.columns[at]
            now = np.bincount(_bins(column, sample[at], self.edges[at]), minlength=BINS + 2) / rows
            shift, seen = _largest_move(column, self.shares[at], now, sample[at], self.edges[at])
            if far[at] >= min(0.05 + 1 / rows, 1):
                shift, seen = (
                    max(shift, far[at]),
                    f"{far[at]:.0%} of its values lie far outside the range seen there",
                )
            elif shift < max(LEAST_SHIFT + noise / 2, noise):
                continue
            found.append((shift, _finding(column.name, seen, float(shift), rows)))
        found.sort(key=lambda entry: -entry[0])
        findings = [finding for _, finding in found]
        if rest := tuple(finding.columns[0] for finding in findings[_MOST_FINDINGS:]):
            message = f"Also far from the training values: {listed(rest, 20)}."
            findings[_MOST_FINDINGS:] = [replace(findings[_MOST_FINDINGS], columns=rest, message=message)]
        return tuple(findings)


def _columns(schema: Schema, X: Floats) -> Floats:
    """The first slot of each column, as a row, for an even spread of the rows."""
    rows = X if len(X) <= MOST_ROWS else X[np.linspace(0, len(X) - 1, MOST_ROWS).astype(np.int64)]
    return rows.T[list(schema.starts)]


def _bins(column: Column, values: Floats, edges: Floats) -> Ints:
    if column.kind in ("date", "text"):
        # New rows are always later, and a word's hash has no order, so only blanks can tell.
        return np.where(np.isnan(values), _MISSING, 0)
    # A value on an edge is counted midway, so that a column of two values shows a move either way.
    below, up_to = (
        passes(values, edges[:, None]).sum(0, np.int8) for passes in (np.greater, np.greater_equal)
    )
    bins = (below + up_to + 1) // 2
    if column.kind == "category":
        bins = np.where(values == len(column.levels), _UNSEEN, bins)
    return np.where(np.isnan(values), _MISSING, bins)


def _largest_move(
    column: Column, then: Floats, now: Floats, values: Floats, edges: Floats
) -> tuple[float, str]:
    moves = [
        (abs(now[_MISSING] - then[_MISSING]), f"{now[_MISSING]:.0%} is blank, against {then[_MISSING]:.0%}"),
        (now[_UNSEEN] - then[_UNSEEN], f"{now[_UNSEEN]:.0%} of its values were never seen there"),
    ]
    if then[:BINS].any() and now[:BINS].any():
        gaps = (now[:BINS] / now[:BINS].sum() - then[:BINS] / then[:BINS].sum()) * min(
            now[:BINS].sum(), then[:BINS].sum()
        )
        if column.kind == "category":
            moves.append((np.abs(gaps).sum() / 2, "its levels come in other proportions"))
        else:
            median = np.nanquantile(values, 0.5, method="lower")
            medians = f"its median is {median:.4g}, against {edges[BINS // 2 - 1]:.4g}"
            moves.append((np.abs(np.cumsum(gaps)).max(), medians))
    return max(moves)


def _finding(name: str, seen: str, shift: float, rows: int) -> Finding:
    return Finding(
        "drift",
        (name,),
        f"{name!r} is far from its training values: {seen}.",
        {"shift": shift, "rows": rows},
        "Check its units and coding. If the change is real, fit again on newer rows.",
    )
