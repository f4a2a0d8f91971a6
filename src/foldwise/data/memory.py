"""Tables that are already in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.data.limits import check_columns
from foldwise.data.table import Table, unique_names
from foldwise.errors import FoldwiseError

UNNAMED = "the table"


def from_memory(source: Any, name: str = UNNAMED) -> Table:
    headers, columns, size = _parts(source)
    check_columns(name, len(headers))
    names = unique_names(headers)
    hidden = frozenset(name for name in names if name.startswith("__index_level_"))
    return Table(name, dict(zip(names, columns, strict=True)), size, hidden=hidden)


def library_of(source: Any) -> str:
    """The package that a value's class, or a base of it, comes from. Asking this way imports nothing."""
    packages = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), "")


def as_grid(source: Any) -> Any:
    """A source whose columns have positions but no names, as a 2-D array. None for any other source."""
    if isinstance(source, list | tuple) and source and isinstance(source[0], list | tuple | np.ndarray):
        source = np.array(source, dtype=object)
    if not isinstance(source, np.ndarray) or source.dtype.names:
        return None
    if source.ndim != 2:
        raise FoldwiseError(
            f"a table needs rows and columns of equal length, but this array has shape {source.shape}. "
            "For one row, use reshape(1, -1)."
        )
    if isinstance(source, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(source), np.array(None), source.data)
    return np.asarray(source)


def _parts(source: Any) -> tuple[Sequence[Any], Iterable[Any], int]:
    library = library_of(source)
    if isinstance(source, pa.Table | pa.RecordBatch):
        return source.column_names, source.columns, source.num_rows
    if library == "pandas" and source.ndim == 2:
        return list(source.columns), (column for _, column in source.items()), len(source)
    if library == "pandas":
        return _parts(source.to_dict())
    if library == "polars" and hasattr(source, "collect"):
        return _parts(source.collect())
    if library == "polars" and hasattr(source, "get_columns"):
        return source.columns, source.get_columns(), source.height
    if (grid := as_grid(source)) is not None:
        return [f"x{position}" for position in range(grid.shape[1])], grid.T, len(grid)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return source.dtype.names, (source[name] for name in source.dtype.names), len(source)
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        keys = list(dict.fromkeys(key for row in source for key in row))
        return keys, ([row.get(key) for row in source] for key in keys), len(source)
    if hasattr(source, "__arrow_c_stream__") and not library:
        return _parts(pa.table(source))
    raise FoldwiseError(
        f"a {type(source).__name__} is not a table. Pass a path, a pandas, Polars or Arrow table, "
        "a 2-D array, a dict or a list of dicts."
    )


def _from_mapping(source: Mapping[Any, Any]) -> tuple[Sequence[Any], Iterable[Any], int]:
    lengths = {key: len(value) for key, value in source.items() if is_column(value)}
    if len(lengths) < len(source):
        return list(source), ([value] for value in source.values()), 1
    if len(set(lengths.values())) > 1:
        short, *_, long = sorted(lengths, key=lengths.__getitem__)
        raise FoldwiseError(
            f"columns must be equally long, but {short!r} has {lengths[short]} cells "
            f"and {long!r} has {lengths[long]}."
        )
    return list(source), source.values(), max(lengths.values(), default=0)


def is_column(value: Any) -> bool:
    sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return sized and not isinstance(value, str | bytes | Mapping)
