"""Cut a recording into one row for each window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.findings import warn
from foldwise.data.inference import Inferred, infer
from foldwise.data.options import Reading
from foldwise.data.reading import Table, open_table
from foldwise.data.roles import group_codes, time_values
from foldwise.data.signals import normalised
from foldwise.errors import FoldwiseError

if TYPE_CHECKING:
    import pandas as pd

# A window with a stretch this many usual steps long and no reading in it is left out.
_LONGEST_GAP = 3.0
# A reading within this share of a step is taken as it is: times held as floats are seldom exact.
_ON_TIME = 1e-3
_MOST_CELLS = 500_000_000
_CACHED_CELLS = 2**16


def windows(
    table: Any,
    *,
    time: str,
    length: float | str,
    step: float | str | None = None,
    group: str | None = None,
    target: str | None = None,
    signal: str | Sequence[str] | None = None,
    raw: bool = False,
    normalise: bool = False,
    sheet: str | int | None = None,
    dates: str | None = None,
    decimal: str | None = None,
) -> "pd.DataFrame":
    """One row for each window of each `group`, with its first time and its `target`.

    `length` and `step` are in the units of `time`, or like "2s" if that holds dates. By default windows do
    not overlap. Each signal is read at even steps through the window, and given as its mean, spread, least
    and greatest value, slope and roughness, or if `raw`, as those readings. `normalise` first gives each
    signal in each window a mean of zero and a spread of one. A window with a gap is left out.
    The target is its commonest value in the window, or its mean if it has fractions. Skipped lines and
    unreadable cells raise a `DataWarning`.

    >>> recording = {"t": range(6), "x": [1, 2, 3, 7, 8, 9]}
    >>> windows(recording, time="t", length=3)["x_mean"].tolist()
    [2.0, 8.0]
    """
    import pandas as pd

    table = open_table(table, Reading(sheet, dates, decimal))
    time, group, target = (name and table.find(name) for name in (time, group, target))  # type: ignore[assignment]
    times, dated = time_values(table, time), infer(table, time, "time").column.kind == "date"
    span, stride = (_duration(value, dated) for value in (length, length if step is None else step))
    asked = [signal] if isinstance(signal, str) else signal
    others = [name for name in table.names if name not in (time, group, target)]
    found = [infer(table, table.find(name), "number" if asked else None) for name in asked or others]
    outcome = infer(table, target) if target else None
    for source in filter(None, (table, *found, outcome)):
        for finding in source.findings:
            warn(finding)
    found = [each for each in found if each.column.kind == "number"]
    if not found:
        raise FoldwiseError(f"{table.name} has no column of numbers to cut into windows.")
    people = group_codes(table, group) if group else np.zeros(len(table), np.int64)
    order = np.lexsort((times, people))
    steps = np.diff(times[order])[np.diff(people[order]) == 0]
    if not len(steps) or (steps == 0).mean() > 0.25:
        raise FoldwiseError(
            f"{time!r} does not advance from row to row. Name the person or device with --group."
        )
    usual = float(np.median(steps))
    if (points := round(span / usual)) < 2 or len(table) * usual / stride * points * len(found) > _MOST_CELLS:
        raise FoldwiseError(f"a length of {length} holds {points:,} readings. Choose another length or step.")

    spans, blocks = [], []
    for rows in np.split(order, np.flatnonzero(np.diff(people[order])) + 1):
        for stretch in np.split(rows, np.flatnonzero(np.diff(times[rows]) > _LONGEST_GAP * usual) + 1):
            clock = times[stretch] - times[stretch[0]]
            starts = np.arange(0, clock[-1] + 1.5 * usual - span, stride)
            grid = starts[:, None] + np.arange(points) * span / points
            spans.append(stretch[np.searchsorted(clock, grid - usual / 2).clip(max=len(stretch) - 1)])
            blocks.append(_read(grid, clock, np.array([each.values[stretch] for each in found]), usual))
    if not len(nearest := np.concatenate(spans)):
        raise FoldwiseError(f"no unbroken stretch of {table.name} is as long as {length}.")
    kept = {name: table.original(name).take(nearest[:, 0]).to_pandas() for name in (group, time) if name}
    if outcome:
        kept[outcome.column.name] = _outcomes(table, outcome, nearest)
    for at, each in enumerate(found):
        readings = np.concatenate([block[at] for block in blocks])
        # With a line for each point of a window, every summary runs along all the windows at once.
        readings = np.ascontiguousarray((normalised(readings) if normalise else readings).T)
        parts = enumerate(readings) if raw else _summaries(readings).items()
        kept |= {f"{each.column.name}_{part}": values for part, values in parts}
    return pd.DataFrame(kept)


def normalise_rows(table: Any, columns: Sequence[str]) -> "pd.DataFrame":
    """The table with those columns of each row, a signal or an image, at a mean of zero and a
    spread of one.
    """
    import pandas as pd

    table = open_table(table)
    names = [table.find(name) for name in columns]
    values = np.array([infer(table, name, "number").values for name in names])
    for block in np.array_split(values, 1 + values.size // _CACHED_CELLS, axis=1):
        block[:] = normalised(block.T).T
    made = dict(zip(names, values, strict=True))
    kept = {name: table.original(name).to_pandas().copy() for name in table.names if name not in made}
    return pd.DataFrame(dict.fromkeys(table.names) | kept | made, copy=False)


def _duration(value: float | str, dated: bool) -> float:
    """In the units that times are held in, which for dates is days."""
    import pandas as pd

    try:
        if dated and not any(character.isalpha() for character in str(value)):
            raise ValueError(value)
        amount = pd.Timedelta(value) / pd.Timedelta(days=1) if dated else float(value)
        if not 0 < amount < np.inf:
            raise ValueError(value)
    except ValueError:
        wanted = (
            "a time with its unit, such as 2s or 5min"
            if dated
            else "a number above zero, in the time's own units"
        )
        raise FoldwiseError(f"the length or step of a window is {wanted}, not {value!r}.") from None
    return amount


def _read(grid: Floats, clock: Floats, signals: Floats, usual: float) -> Floats:
    """Each of the signals at the grid's times. It is missing where no reading lies near."""
    known = ~np.isnan(signals)
    if len(signals) > 1 and (known != known[0]).any():
        return np.concatenate([_read(grid, clock, each[None], usual) for each in signals])
    if not known.any():
        return np.full((len(signals), *grid.shape), np.nan)
    if not known.all():
        clock, signals = clock[known[0]], signals[:, known[0]]
    after = np.searchsorted(clock, grid).clip(max=len(clock) - 1)
    before = np.maximum(after - 1, 0)
    nearest = np.where(np.abs(clock[after] - grid) <= np.abs(clock[before] - grid), after, before)
    distance = np.abs(clock[nearest] - grid) / usual
    readings, late = signals.take(nearest, axis=1), distance > _ON_TIME
    if late.any():
        between = [np.interp(grid[late], clock, each) for each in signals]
        readings[:, late] = np.where(distance[late] <= _LONGEST_GAP / 2, between, np.nan)
    return readings


def _outcomes(table: Table, outcome: Inferred, rows: Ints) -> "pd.Series":
    """`rows` holds each window's rows. Blank cells do not count."""
    import pandas as pd

    if outcome.column.kind == "number" and np.nan_to_num(outcome.values % 1).any():
        return pd.DataFrame(outcome.values[rows]).mean(axis=1)
    return table.original(outcome.column.name).take(_commonest(rows, outcome.values)).to_pandas()


def _commonest(rows: Ints, labels: Floats) -> Ints:
    """For each window, a row with its commonest label. Of labels that tie, it takes the last to be seen."""
    moments = np.argsort(labels[rows], axis=1, kind="stable")
    rows = np.take_along_axis(rows, moments, axis=1)
    places, ordered = np.arange(rows.shape[1]), labels[rows]
    fresh = np.column_stack([np.ones(len(rows), bool), ordered[:, 1:] != ordered[:, :-1]])
    run = places - np.maximum.accumulate(places * fresh, axis=1)
    merits = np.where(np.isnan(ordered), -1, run * len(places) + moments)
    return rows[np.arange(len(rows)), merits.argmax(axis=1)]


def _summaries(readings: Floats) -> dict[str, Floats]:
    """Of one signal. The slope is the rise over the whole window, and roughness the mean size of a step."""
    ramp = np.linspace(-0.5, 0.5, len(readings))
    return {
        "mean": readings.mean(axis=0),
        "sd": readings.std(axis=0),
        "min": readings.min(axis=0),
        "max": readings.max(axis=0),
        "slope": np.einsum("p,pw->w", ramp / (ramp @ ramp), readings),
        "roughness": np.abs(np.diff(readings, axis=0)).mean(axis=0),
    }
