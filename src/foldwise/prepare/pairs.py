"""Features made from two columns, picked by how much of a quick model's residuals they explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.prepare.preparation import FEATURE, Preparation, Read
from foldwise.prepare.sample import Sample

# Pairs are drawn from this many of the columns that the quick model leans on most.
_LEADERS = 10
_BINS = 12
_BINNED_ROWS = 8000
_PRIOR_ROWS = 8
_MOST_CELLS = 250_000
MOST_CROSSES = 4
# A cross must explain this many standard deviations more than noise would.
_CROSS_EVIDENCE = 5.0


@dataclass(frozen=True)
class Arithmetic:
    """A product, a ratio, or the first column plus `factor` times the second."""

    first: int
    second: int
    read: Read
    factor: float = 0.0

    def values(self, sample: Sample, X: Floats) -> Floats:
        feature, starts = np.zeros(1, FEATURE), sample.schema.starts
        feature["read"], feature["key"] = self.read, self.factor
        feature["slot"], feature["second_slot"] = starts[self.first], starts[self.second]
        return Preparation(X.shape[1], feature, np.empty(0, np.float32)).apply(X)[:, 0]


@dataclass(frozen=True, eq=False)
class Steps:
    """A column of whole numbers, levels or days, as `size` codes from `low`. The last code is for none."""

    column: int
    low: float
    size: int
    codes: Ints


def arithmetic(sample: Sample, leaders: list[int], residuals: Floats, count: int) -> list[Arithmetic]:
    """The best `count`, and no two from one pair of columns."""
    some = slice(None, None, -(-len(sample.X) // _BINNED_ROWS))
    X, residuals, schema = np.ascontiguousarray(sample.X[some]), residuals[some], sample.schema
    spreads = {}
    for place in leaders:
        values = X[:, schema.starts[place]]
        values = values[~np.isnan(values)].clip(-1e30, 1e30)
        if schema.columns[place].kind in ("number", "date") and len(np.unique(values)) > 3:
            spreads[place] = float(values.std())

    def gain(made: Arithmetic) -> float:
        values = made.values(sample, X)
        ordered = np.sort(values[:: -(-len(values) // 1000)])
        edges = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
        return _explained(np.searchsorted(edges, values), residuals)

    def ways(first: int, second: int) -> Iterator[Arithmetic]:
        # Columns of like spread probably share a unit, so their plain sum and difference mean something.
        ratio, dates = spreads[first] / spreads[second], {schema.columns[at].kind for at in (first, second)}
        factor = 1.0 if 1 / 3 < ratio < 3 or dates == {"date"} else ratio
        yield from (Arithmetic(first, second, Read.SUM, sign * factor) for sign in (-1, 1))
        if "date" not in dates:
            yield from (Arithmetic(first, second, read) for read in (Read.RATIO, Read.PRODUCT))

    usable = [place for place, spread in spreads.items() if spread > 0][:_LEADERS]
    bests = [
        max(((gain(made), made) for made in ways(second, first)), key=lambda scored: scored[0])
        for first, second in combinations(usable, 2)
    ]
    return [made for _, made in sorted(bests, key=lambda scored: -scored[0])[:count]]


def crosses(sample: Sample, leaders: list[int], residuals: Floats) -> list[tuple[Steps, Steps]]:
    """Pairs of discrete columns whose cells explain clearly more than either column alone."""
    columns = [steps for place in leaders[: 2 * _LEADERS] if (steps := _steps(sample, place))][:_LEADERS]
    alone = {steps: max(_explained(steps.codes, residuals), 0.0) for steps in columns}
    found = []
    for first, second in combinations(columns, 2):
        if first.size * second.size <= _MOST_CELLS:
            cells = first.codes * second.size + second.codes
            filled = np.count_nonzero(np.bincount(cells))
            excess = _explained(cells, residuals) - alone[first] - alone[second]
            if filled <= len(cells) / 4 and excess > _CROSS_EVIDENCE * np.sqrt(2 * filled):
                found.append((excess, first, second))
    return [(first, second) for _, first, second in sorted(found, key=lambda each: -each[0])[:MOST_CROSSES]]


def _steps(sample: Sample, place: int) -> Steps | None:
    kind, values = sample.schema.columns[place].kind, sample.X[:, sample.schema.starts[place]]
    if kind == "text" or (kind == "number" and (np.nan_to_num(values) % 1).any()):
        return None
    values = np.floor(values)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not 0 < high - low < _MOST_CELLS / 2:
        return None
    size = int(high - low) + 2
    return Steps(place, float(low), size, np.nan_to_num(values - low, nan=size - 1).astype(np.intp))


def _explained(codes: Ints, residuals: Floats) -> float:
    """The sum of squares that shrunken means by code explain, in variances, less what noise would give."""
    counts = np.bincount(codes)
    squares = sum((np.bincount(codes, column) ** 2 / (counts + _PRIOR_ROWS)).sum() for column in residuals.T)
    return float(squares - (counts / (counts + _PRIOR_ROWS)).sum())
