"""The column to predict: which task it sets, and its classes in their own type and spelling."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.archive import stored
from foldwise.arrays import Array, Floats
from foldwise.data.cells import TEXT, blanked, is_flag, is_number, is_text
from foldwise.data.column import Column, Report
from foldwise.data.findings import Finding, counted, listed, warn
from foldwise.data.inference import Inferred, as_category, infer
from foldwise.data.levels import NO, YES
from foldwise.data.limits import MAX_CLASSES, MAX_TARGET
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError, suggest

TASKS = ("classification", "regression")
FEW_VALUES = 10
_CLASS_NAMES = ("class", "label", "category")
_YES_LIKE = YES | {"positive", "pos", "+", "+1", "1.0"}
_NO_LIKE = NO | {"negative", "neg", "-", "-1", "0.0", "-1.0"}


@stored
@dataclass(frozen=True)
class Target:
    """What is predicted. `positive` is an index into `classes`, and only two classes have one."""

    name: str
    task: str
    classes: tuple[Any, ...] = ()
    positive: int | None = None
    reason: str = ""
    column: Column | None = None
    dtype: str = ""

    @cached_property
    def labels(self) -> Array:
        textual = any(isinstance(label, str) for label in self.classes)
        return np.array(self.classes, dtype=self.dtype or (object if textual else None))

    def encode(self, table: Table, column: str | None = None, report: Report = warn) -> Floats:
        """Each row's class index or value: NaN where missing, and -1 for a class that training lacked."""
        assert self.column is not None
        values = self.column.encode(table, table.find(column or self.name), report)
        return np.where(values == len(self.classes), -1.0, values) if self.classes else values.copy()

    def unseen(self, table: Table, column: str | None = None) -> dict[Any, int]:
        """The labels that training never saw, with their counts."""
        if not self.classes:
            return {}
        cells = table.cells(column or self.name).filter(self.encode(table, column) == -1)
        return {entry["values"]: entry["counts"] for entry in pc.value_counts(cells).to_pylist()}


def learn_target(
    table: Table, name: str, task: str | None, positive: Any = None, kind: str | None = None
) -> tuple[Target, Floats, tuple[Finding, ...]]:
    """The target, its value in each row, and what came up in reading it."""
    if task not in (None, *TASKS):
        raise FoldwiseError(f"there is no task {task!r}. {suggest(str(task), TASKS)}")
    cells = table.cells(name)
    if task == "classification":
        # Labels in memory that the caller declares categorical must come back exactly as they are.
        exact = kind == "category" and table.lines is None
        found, reason = as_category(name, cells, exact), "as asked"
    else:
        found = infer(table, name, "number" if task == "regression" else kind)
        task, reason = (task, "as asked") if task else _choose_task(found, table, kind)
    if np.isnan(found.values).all():
        raise FoldwiseError(f"the target {name!r} is empty in every row of {table.name}.")
    if task == "regression":
        if np.nanmin(found.values) == np.nanmax(found.values):
            only = np.nanmax(found.values)
            raise FoldwiseError(
                f"the target {name!r} is {only:g} in every row, so there is nothing to learn."
            )
        if not 1 / MAX_TARGET < (size := np.nanmax(np.abs(found.values))) < MAX_TARGET:
            place = table.place(int(np.nanargmax(np.abs(found.values))))
            raise FoldwiseError(
                f"the target {name!r} reaches {size:g} at {place}, and its errors could not be squared. "
                f"Keep its size from {1 / MAX_TARGET:g} to {MAX_TARGET:g}, and leave a missing value blank."
            )
        if positive is not None:
            raise FoldwiseError(f"--positive is for two classes, but {name!r} is a number to predict.")
        return Target(name, task, reason=reason, column=found.column), found.values, found.findings
    findings = found.findings
    if found.column.kind != "category":
        found = as_category(name, blanked(cells, np.isnan(found.values)))
    if found.column.match == "case":
        findings += (_letter_case(found.column),)
    target, y = _with_classes(found, cells, table, reason)
    return replace(target, positive=_positive(target, y, positive)), y, findings


def _letter_case(column: Column) -> Finding:
    counts = Counter(level.lower() for level in column.levels)
    alike = sorted((level for level in column.levels if counts[level.lower()] > 1), key=str.lower)
    return Finding(
        "letter_case",
        (column.name,),
        f"In {column.name!r}, {listed(alike, 4)} are separate classes: case counts in a short code.",
        {"labels": tuple(alike[:20])},
        "If they mean the same, spell them alike.",
    )


def _choose_task(found: Inferred, table: Table, kind: str | None) -> tuple[str, str]:
    name, values = found.column.name, found.values[~np.isnan(found.values)]
    if found.column.kind in ("date", "text"):
        held = "dates" if found.column.kind == "date" else "free text"
        raise FoldwiseError(
            f"the target {name!r} in {table.name} holds {held}. Predict a number or a label instead, "
            "or pass --task classification to make each value a class."
        )
    different = np.unique(values)
    if found.column.kind == "category":
        if len(values) >= 20 and len(different) > 0.9 * len(values):
            raise FoldwiseError(
                f"the target {name!r} has {len(different):,} different labels in {len(values):,} rows "
                f"({listed(found.column.levels[:3])}), so no class can be learned. Is it the right column?"
            )
        return "classification", f"{name!r} holds {counted(len(different), 'label')}"
    if kind == "number":
        return "regression", "as asked"
    if len(different) <= 2:
        return "classification", f"{name!r} has only two values"
    if (different != np.round(different)).any():
        return "regression", f"{name!r} holds numbers with fractions"
    held = f"{name!r} holds {len(different):,} different whole numbers"
    if name.strip().lower() in _CLASS_NAMES and len(different) <= min(MAX_CLASSES, len(values) / 3):
        return "classification", f"{held} and is named as a class; --task regression makes them amounts"
    if len(different) > FEW_VALUES:
        return "regression", f"{held}, more than {FEW_VALUES}; --task classification makes them classes"
    if len(values) < 3 * len(different):
        return "regression", f"{held} that seldom repeat; --task classification makes them classes"
    return "classification", f"{held}, at most {FEW_VALUES}; --task regression makes them amounts"


def _with_classes(found: Inferred, cells: pa.Array, table: Table, reason: str) -> tuple[Target, Floats]:
    column = found.column
    if len(column.levels) > MAX_CLASSES or (found.values == len(column.levels)).any():
        raise FoldwiseError(
            f"the target {column.name!r} has {len(cells.unique()):,} classes, and the limit is "
            f"{MAX_CLASSES:,}. Merge the rare ones, or pass --task regression if it is an amount."
        )
    if len(column.levels) == 1:
        raise FoldwiseError(
            f"the target {column.name!r} has only one class, {column.levels[0]!r}, "
            "so there is nothing to learn."
        )
    labels: list[Any] = list(column.levels)
    dtype = ""
    codes = np.fmin(found.values, len(labels)).astype(np.int64)
    if is_number(cells) or is_flag(cells):
        examples = np.zeros(len(labels) + 1, np.int64)
        examples[codes] = np.arange(len(codes))
        native = cells.take(examples[:-1]).to_numpy(zero_copy_only=False)
        labels, dtype = native.tolist(), native.dtype.name
    elif is_text(cells) and table.lines is not None:
        labels = typed_labels(column.levels)
    order = sorted(range(len(labels)), key=labels.__getitem__)
    rank = np.append(np.argsort(order), np.nan)
    column = replace(column, levels=tuple(column.levels[at] for at in order))
    classes = tuple(labels[at] for at in order)
    y = rank[codes]
    return Target(column.name, "classification", classes, None, reason, column, dtype), y


def typed_labels(levels: tuple[str, ...]) -> list[Any]:
    """A file's labels are numbers if writing the numbers out gives the same labels back."""
    with suppress(ValueError):
        if all(str(int(level)) == level and len(level) < 19 for level in levels):
            return [int(level) for level in levels]
    pointed = [re.sub(r",(?=\d\d?$)", ".", level) for level in levels]
    with suppress(ValueError):
        if all(level in (repr(float(level)), repr(float(level)).removesuffix(".0")) for level in pointed):
            numbers = [float(level) for level in pointed]
            return numbers if len(set(numbers)) == len(numbers) else list(levels)
    return list(levels)


def _positive(target: Target, y: Floats, asked: Any) -> int | None:
    assert target.column is not None
    levels = target.column.levels
    if asked is not None:
        if len(levels) > 2:
            raise FoldwiseError(f"--positive is for two classes, but {target.name!r} has {len(levels)}.")
        for match in target.column.match, "loose":
            found = replace(target.column, match=match).lookup(pa.array([str(asked)], TEXT))[0]
            if found < 2:
                return int(found)
        raise FoldwiseError(f"{target.name!r} has no class {asked!r}. {suggest(str(asked), levels)}")
    if len(levels) > 2:
        return None
    words = [str(label).strip().lower() for label in target.classes]
    for at in 1, 0:
        # 1 means yes beside 0 or -1, but not beside 2. T means true beside F, but not beside C.
        if words[at] in _YES_LIKE and (words[1 - at] in _NO_LIKE or words[at] in ("yes", "true", "positive")):
            return at
    return int(np.count_nonzero(y == 1) <= np.count_nonzero(y == 0))
