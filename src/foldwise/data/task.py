"""A table, the column to predict, and the part that every other column plays."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.data.findings import Finding, counted
from foldwise.data.hashing import Hashes, row_hashes
from foldwise.data.inference import infer_all
from foldwise.data.options import Reading
from foldwise.data.reading import open_table
from foldwise.data.roles import Roles, fold_codes, group_codes, time_values, weight_values
from foldwise.data.schema import Schema, side_by_side
from foldwise.data.table import Table
from foldwise.data.target import learn_target
from foldwise.errors import FoldwiseError

__all__ = ["Roles", "Task", "group_codes", "time_values", "weight_values"]

Names = str | Iterable[str] | None
_BY_ROW = ("y", "groups", "times", "weights", "fold_labels", "source_rows")


class Task:
    """A table made ready for learning: features `X` under `schema`, and outcomes `y` under `target`.

    Rows with no target or zero weight are left out, and `source_rows` says where the others stood.

    >>> task = Task({"size": [1, 2, 3, 4], "sold": ["no", "Yes", "yes ", "Yes"]}, "sold")
    >>> task.target.classes, task.y.tolist()
    (('Yes', 'no'), [1, 0, 0, 0])
    """

    def __init__(
        self,
        table: Any,
        target: str,
        *,
        task: str | None = None,
        group: str | None = None,
        time: str | None = None,
        weight: str | None = None,
        ignore: Names = (),
        categorical: Names = (),
        numeric: Names = (),
        positive: Any = None,
        folds: str | None = None,
        baseline: str | None = None,
        sheet: str | int | None = None,
        dates: str | None = None,
        decimal: str | None = None,
    ) -> None:
        whole = open_table(table, Reading(sheet, dates, decimal))
        if not len(whole):
            raise FoldwiseError(f"{whole.name} has no rows to learn from.")
        target = whole.find(target)
        roles = Roles(*(None if n is None else whole.find(n) for n in (group, time, weight, folds, baseline)))
        ignored, kinds = set(_found(whole, ignore)), _kinds(whole, categorical, numeric)
        for option, name in (*asdict(roles).items(), *(("ignore", name) for name in ignored)):
            if name == target:
                raise FoldwiseError(f"{target!r} is the target, so it cannot also be given to --{option}.")

        self.name, self.roles, self.table = whole.name, roles, whole
        self.findings: tuple[Finding, ...] = whole.findings
        self.source_rows: Ints = np.arange(len(whole)) if whole.places is None else whole.places
        #: The columns whose kind the user stated. The audit leaves them alone.
        self.typed = frozenset(kinds)
        self.target, y, findings = learn_target(whole, target, task, positive, kinds.get(target))
        self.findings += findings
        if (missing := np.isnan(y)).any():
            self.findings += (_missing_target(whole, target, missing),)
            y = y[self._keep(~missing)]
        self.weights: Floats | None = weight_values(self.table, roles.weight) if roles.weight else None
        if self.weights is not None and not self.weights.all():
            self.weights = self.weights[self._keep(self.weights > 0)]
            # A class may have gone with the rows.
            self.target, y, _ = learn_target(self.table, target, task, positive, kinds.get(target))
        self.y: Array = y.astype(np.int64 if self.target.classes else np.float64)
        self.groups: Ints | None = group_codes(self.table, roles.group) if roles.group else None
        self.times: Floats | None = time_values(self.table, roles.time) if roles.time else None
        self.fold_labels: Ints | None = fold_codes(self.table, roles.folds) if roles.folds else None

        apart = {target, roles.group, roles.weight, roles.folds, roles.baseline, *ignored}
        names = [name for name in whole.names if name not in apart]
        if not names:
            raise FoldwiseError(f"{whole.name} has no column left to predict {target!r} from.")
        features = infer_all(self.table, names, {roles.time: "time", **kinds} if roles.time else kinds)
        inputs = tuple(name for name in whole.names if name != target)
        self.schema = Schema(tuple(found.column for found in features), inputs)
        #: Each feature's part of `X`. The matrix is put together only when asked for, after any are dropped.
        self.by_column: tuple[Floats, ...] = tuple(found.values for found in features)
        self.findings += tuple(finding for found in features for finding in found.findings)
        for name in ignored - set(astuple(roles)) if whole.disposable else ():
            whole.let_go(name)

    def _keep(self, rows: Bools) -> Bools:
        self.table, self.source_rows = self.table.take(rows), self.source_rows[rows]
        return rows

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')}, {counted(len(self.schema.columns), 'feature')}"
        return f"Task({self.name!r}, {self.target.task} of {self.target.name!r}, {size})"

    @cached_property
    def X(self) -> Floats:
        matrix = side_by_side(self.by_column, len(self))
        self.by_column = self.schema.split(matrix)
        if self.table.disposable:
            pa.default_memory_pool().release_unused()
        return matrix

    @cached_property
    def hashes(self) -> Hashes:
        """`row_hashes` of `X`."""
        if "X" in vars(self):
            return row_hashes(self.X)
        parts = map(row_hashes, self.by_column, self.schema.starts)
        return sum(parts, np.zeros(len(self), np.uint64))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two tasks from which the same would be learned, whatever file each came from."""
        columns = [(column.name, column.kind, column.levels, column.width) for column in self.schema.columns]
        target = self.target.name, self.target.task, self.target.classes, self.target.positive
        digest = hashlib.sha256(json.dumps([columns, target, astuple(self.roles)]).encode())
        for array in self.hashes, self.y, self.groups, self.times, self.weights, self.fold_labels:
            digest.update(b"none" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def without(self, names: Names) -> "Task":
        """The same task with fewer features."""
        gone = set(_found(self.table, names))
        if gone.isdisjoint(self.schema.names):
            return self
        stays = [name not in gone for name in self.schema.names]
        return self.changed(
            schema=self.schema.without(gone), by_column=tuple(compress(self.by_column, stays))
        )

    def take(self, rows: Array | Sequence[int]) -> "Task":
        """Some of the rows, by position or by mask, under the same schema and target."""
        rows = np.asarray(rows) if len(rows) else np.empty(0, np.int64)
        arrays = {name: array[rows] for name in _BY_ROW if (array := getattr(self, name)) is not None}
        matrix = self.X[rows]
        return self.changed(
            table=self.table.take(rows), X=matrix, by_column=self.schema.split(matrix), **arrays
        )

    def __getstate__(self) -> dict[str, Any]:
        """Without this the matrix would be pickled twice: whole, and as its columns."""
        return {name: part for name, part in vars(self).items() if name != "by_column"} | {"X": self.X}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, by_column=state["schema"].split(state["X"]))

    def changed(self, **changes: Any) -> "Task":
        """The same task with some attributes replaced, which must agree with the others."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self))
        same_features = changes.keys().isdisjoint({"schema", "by_column"})
        for cached in ("fingerprint",) if same_features else ("X", "hashes", "fingerprint"):
            vars(changed).pop(cached, None)
        vars(changed).update(changes)
        return changed


def _found(table: Table, names: Names) -> list[str]:
    return [
        table.find(name) for name in ([names] if isinstance(names, str) else () if names is None else names)
    ]


def _kinds(table: Table, categorical: Names, numeric: Names) -> dict[str, str]:
    kinds = dict.fromkeys(_found(table, categorical), "category")
    for name in _found(table, numeric):
        if kinds.setdefault(name, "number") != "number":
            raise FoldwiseError(f"{name!r} is given to both --categorical and --numeric. Choose one.")
    return kinds


def _missing_target(table: Table, name: str, missing: Bools) -> Finding:
    rows = np.flatnonzero(missing)
    return Finding(
        "missing_target",
        (name,),
        f"{name!r} is missing in {len(rows):,} of {counted(len(table), 'row')}, first at "
        f"{table.place(rows[0])}. They are left out.",
        {"count": len(rows), "rows": len(table), "lines": tuple(table.line(row) for row in rows[:5])},
        "If a blank has a meaning, such as 'no', write it in.",
    )
