"""Columns that steer the fit instead of feeding it: groups, times, weights and folds."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from foldwise.archive import stored
from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.cells import as_text, distinct, floats
from foldwise.data.findings import counted
from foldwise.data.inference import infer
from foldwise.data.levels import keys
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError


@stored
@dataclass(frozen=True)
class Roles:
    """The column that plays each part, as the training table spelled it."""

    group: str | None = None
    time: str | None = None
    weight: str | None = None
    folds: str | None = None
    baseline: str | None = None


def _codes(table: Table, name: str) -> Floats:
    """Codes in the sorted order of the values, so that they do not hang on the order of the rows."""
    values, rows = distinct(table.cells(name))
    text = keys(as_text(values), "case")
    return floats(pc.index_in(text, text.drop_null().unique().sort()))[rows]


def group_codes(table: Table, name: str) -> Ints:
    """A code from 0 for each row's group. A row with no group is a group by itself."""
    codes = _codes(table, name).copy()
    blank = np.isnan(codes)
    if len(codes) and blank.all():
        raise FoldwiseError(f"the group column {name!r} is empty in every row of {table.name}.")
    codes[blank] = codes[~blank].max(initial=-1) + 1 + np.arange(blank.sum())
    return codes.astype(np.int64)


def fold_codes(table: Table, name: str) -> Ints:
    codes = _codes(table, name)
    _require(table, name, ~np.isnan(codes), "a fold")
    if codes.max() < 1:
        raise FoldwiseError(f"the folds column {name!r} names only one fold. It needs at least two.")
    return codes.astype(np.int64)


def time_values(table: Table, name: str) -> Floats:
    """Each row's time: days since 1970 for dates, and the number itself otherwise."""
    name = table.find(name)
    found = infer(table, name, "time")
    _require(table, name, ~np.isnan(found.values), "a time")
    return found.values.copy()


def weight_values(table: Table, name: str) -> Floats:
    name = table.find(name)
    weights = infer(table, name, "number").values
    _require(table, name, weights >= 0, "a weight of zero or more")
    if len(weights) and not weights.any():
        raise FoldwiseError(f"every weight in {name!r} is zero, so no row is left to learn from.")
    return weights.copy()


def _require(table: Table, name: str, good: Bools, what: str) -> None:
    if (bad := np.flatnonzero(~good)).size:
        cell = table.cells(name)[int(bad[0])].as_py()
        raise FoldwiseError(
            f"{name!r} must give every row {what}, but {table.place(bad[0])} of {table.name} has "
            f"{'nothing' if cell is None else repr(cell)} ({counted(len(bad), 'such row')}). "
            "Correct or remove them."
        )
