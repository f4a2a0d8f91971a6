"""Someone else's table as a matrix of numbers, and back again in the form that their model was fitted on."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from foldwise.arrays import Array, Floats
from foldwise.data.dates import MICROSECONDS_A_DAY
from foldwise.data.memory import is_column
from foldwise.data.reading import read_table
from foldwise.data.table import match_names, unique_names
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field, days_since_1970, find_fields


class Frame:
    """Remembers a table's library, headers and types. A level met in later rows joins its field.

    If the table has all the columns that the model was `fitted_on`, just those are kept, in that order.
    """

    def __init__(self, table: Any, categorical: Collection[Any] = (), fitted_on: Sequence[str] = ()) -> None:
        self._library = _library(table)
        frame = as_pandas(table) if self._library == "numpy" else _only(as_pandas(table), fitted_on)
        self._headers, self._dtypes = frame.columns, list(frame.dtypes)
        self._common = np.asarray(frame.iloc[:0]).dtype if self._library == "numpy" else None
        names = unique_names(frame.columns)
        if self._library == "numpy":
            names = [f"x{place}" for place in range(len(names))]
        self.fields = [Field(name, _kind(self._dtypes[at]), at) for at, name in enumerate(names)]
        named = find_fields(self.fields, categorical) if len(categorical) else []
        for at, each in enumerate(self.fields):
            if each.kind == "category" or each in named:
                kind = self._dtypes[at]
                known = isinstance(kind, pd.CategoricalDtype)
                levels = kind.categories if known else pd.factorize(frame.iloc[:, at], sort=True)[1]
                self.fields[at] = Field(each.name, "category", at, levels.tolist(), known and kind.ordered)
        self._numbers = all(each.kind == "number" for each in self.fields)
        self._floats = self._numbers and set(self._dtypes) == {np.dtype(np.float64)}
        self.X = self.encode(frame)

    def encode(self, rows: Any) -> Floats:
        """Columns go by name, or by position where either table has no names."""
        frame = as_pandas(rows)
        if "numpy" not in (self._library, _library(rows)) and not frame.columns.equals(self._headers):
            places = {name: at for at, name in enumerate(unique_names(frame.columns))}
            found = match_names([each.name for each in self.fields], places, "the table")
            frame = frame.iloc[:, [places[name] for name in found]]
        if frame.shape[1] != len(self.fields):
            raise FoldwiseError(f"the model takes {len(self.fields)} columns, not {frame.shape[1]}.")
        if self._numbers and all(isinstance(t, np.dtype) and t.kind in "fiu" for t in frame.dtypes):
            return np.array(frame.to_numpy(np.float64), order="C")
        X = np.empty(frame.shape)
        for each, (_, column) in zip(self.fields, frame.items(), strict=True):
            X[:, each.slot] = _cells(each, column)
        return X

    def rebuild(self, X: Floats) -> Any:
        if self._library == "numpy" and self._numbers and self._common is not None:
            return _numbers(X, self._common)
        if self._floats:
            frame = pd.DataFrame(X, columns=self._headers, copy=False)
        else:
            columns = map(_column, self.fields, self._dtypes, X.T)
            frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
            frame.columns = self._headers
        if self._library == "polars":
            import polars

            return polars.from_pandas(frame)
        if self._library == "pyarrow":
            import pyarrow

            return pyarrow.Table.from_pandas(frame, preserve_index=False)
        return frame.to_numpy() if self._library == "numpy" else frame


def as_pandas(table: Any) -> pd.DataFrame:
    """Any table, or one row of it."""
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        return read_table(table)
    if isinstance(table, pd.Series):
        return table.to_frame().T.infer_objects()
    if hasattr(table, "to_pandas"):
        return table.to_pandas()
    if isinstance(table, Mapping):
        return pd.DataFrame(table if all(map(is_column, table.values())) else [table])
    if _library(table) != "numpy":
        return pd.DataFrame(table)
    if hasattr(table, "toarray"):
        table = table.toarray()
    grid = table if isinstance(table, np.ndarray) else np.array(table, object)
    if grid.ndim not in (1, 2):
        raise FoldwiseError(f"a table needs rows and columns, but this one has the shape {grid.shape}.")
    frame = pd.DataFrame(np.atleast_2d(grid), copy=False)
    return frame.infer_objects() if grid.dtype == object else frame


def _only(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    given = list(map(str, frame.columns))
    # LightGBM stores names with their spaces turned into underscores.
    places = {name.replace(" ", "_"): at for at, name in enumerate(given)} | {
        n: at for at, n in enumerate(given)
    }
    if not names or list(names) == given or not places.keys() >= set(names):
        return frame
    return frame.iloc[:, [places[name] for name in names]]


def _library(table: Any) -> str:
    library = type(table).__module__.partition(".")[0]
    if library in ("polars", "pyarrow"):
        return library
    records = isinstance(table, list | tuple) and len(table) and isinstance(table[0], Mapping)
    named = records or isinstance(table, pd.DataFrame | pd.Series | Mapping | str | os.PathLike)
    return "pandas" if named else "numpy"


def _kind(dtype: Any) -> str:
    if types.is_datetime64_any_dtype(dtype):
        return "date"
    return "number" if types.is_numeric_dtype(dtype) and not types.is_bool_dtype(dtype) else "category"


def _cells(field: Field, column: pd.Series) -> Floats:
    if field.kind == "date":
        return field.cells(column) if column.dtype.kind != "M" else days_since_1970(column)
    if field.kind == "number":
        return field.cells(column.to_numpy(object, na_value=np.nan) if column.dtype.kind != "f" else column)
    codes, present = pd.factorize(column)
    places = {level: at for at, level in enumerate(field.levels)}
    found = [places.setdefault(level, len(places)) for level in present.tolist()]
    field.levels[:] = places
    return np.array([*found, np.nan])[codes]


def _numbers(cells: Floats, dtype: Any) -> Array:
    """In their first type, unless a value between two whole numbers would be lost in it."""
    if dtype.kind in "iu":
        with np.errstate(invalid="ignore"):
            whole = cells.astype(dtype)
        return whole if (whole == cells).all() else cells
    return cells.astype(dtype, copy=False)


def _column(field: Field, dtype: Any, cells: Floats) -> Any:
    if field.kind == "number":
        return _numbers(cells, dtype) if isinstance(dtype, np.dtype) else cells
    if field.kind == "date":
        moments = pd.DatetimeIndex(np.rint(cells * MICROSECONDS_A_DAY).astype("datetime64[us]"))
        zone = getattr(dtype, "tz", None)
        return moments.tz_localize("UTC").tz_convert(zone) if zone else moments
    codes = np.nan_to_num(cells, nan=-1).astype(np.intp)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical.from_codes(codes, field.levels, dtype.ordered, validate=False)
    levels = pd.Series(field.levels, dtype=dtype).array
    taken = levels.take(codes, allow_fill=bool((codes < 0).any()))
    return pd.Series(taken, dtype=object if types.is_object_dtype(dtype) else None, copy=False)
