"""A handful of rows as plain Python values. Going through Arrow would cost more than the prediction."""

from typing import Any

import numpy as np

from foldwise.data.memory import is_column, library_of

FEW = 16
_SCALARS = frozenset({str, int, float, bool, type(None)})

Rows = tuple[tuple[Any, ...], list[Any]]


def few_rows(source: Any) -> Rows | None:
    """The headers, and a sequence of cells for each row. None unless the source is small and familiar."""
    kind = type(source)
    if kind is dict:
        cells = list(source.values())
        if _SCALARS.issuperset(map(type, cells)) or not any(map(is_column, cells)):
            return tuple(source), [cells]
    elif kind is list:
        if 0 < len(source) <= FEW and all(type(row) is dict for row in source):
            headers = tuple(source[0])
            if all(tuple(row) == headers for row in source):
                return headers, [list(row.values()) for row in source]
    elif kind.__name__ == "DataFrame" and 0 < len(source) <= FEW:
        if library_of(source) == "polars":
            return tuple(source.columns), source.rows()
        try:
            return _pandas_rows(source)
        except AttributeError:
            # The route below uses pandas' internals. Should they move, the general path still works.
            return None
    return None


def _pandas_rows(frame: Any) -> Rows:
    """Read the frame's blocks directly: its public accessors take 10 to 30 microseconds a column."""
    headers = tuple(_cells(frame.columns._values))
    columns: list[Any] = [None] * len(headers)
    for block in frame._mgr.blocks:
        values = block.values
        if values.ndim == 1:
            columns[block.mgr_locs.as_array.item()] = _cells(values)
        else:
            for position, cells in zip(block.mgr_locs.as_array.tolist(), _cells(values), strict=True):
                columns[position] = cells
    return headers, list(zip(*columns, strict=True))


def _cells(values: Any) -> list[Any]:
    if type(values) is np.ndarray:
        return values.tolist()
    kind = type(values).__name__
    if kind == "Categorical":
        levels = values._dtype._categories._values
        arrow = getattr(levels, "_pa_array", None)
        if arrow is None:
            return [None if code < 0 else levels[code] for code in values._ndarray.tolist()]
        return [None if code < 0 else arrow[code].as_py() for code in values._ndarray.tolist()]
    if kind == "ArrowStringArray":
        return values._pa_array.to_pylist()
    if kind == "DatetimeArray":
        return values._ndarray.astype("M8[us]").tolist()
    return list(values) if values.ndim == 1 else [list(column) for column in values]
