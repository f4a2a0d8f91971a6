"""The graph's inputs: what each must hold, and the encoded table that they become."""

from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.data.cells import as_text
from foldwise.data.column import Column
from foldwise.data.dates import MICROSECONDS_A_DAY
from foldwise.data.findings import listed, warn
from foldwise.data.reading import open_table
from foldwise.data.schema import Schema
from foldwise.errors import FoldwiseError
from foldwise.export.categories import levels_of
from foldwise.export.graph import Graph, Value, joined

_MATCHING = {
    "loose": "in any letter case",
    "yes-no": "in any letter case, with any spelling of yes and no",
    "case": "in the letter case of training",
    "exact": "spelled exactly as in training",
}


def dtype_of(column: Column) -> np.dtype[Any]:
    return np.dtype(object if column.kind == "category" else float)


def expected(column: Column) -> str:
    """What the column's input must hold."""
    if column.kind == "date":
        return "Seconds since 1970-01-01 00:00 UTC; NaN if missing"
    if column.kind == "category":
        example = f" such as {listed([column.levels[0][:30]])}" if column.levels else ""
        return f'A category{example}, {_MATCHING[column.match]}; "" if missing'
    return f"A number{f', with 12 for 12 {column.unit}' if column.unit else ''}; NaN if missing"


def encoded(graph: Graph, schema: Schema) -> Value:
    """Declare an input for each column, and give what `Schema.encode` does."""
    if texts := [column.name for column in schema.columns if column.kind == "text"]:
        raise FoldwiseError(
            f"this model hashes the words of the free text in {listed(texts)}, and ONNX has no operator "
            "for that. Fit again with --ignore or --categorical for each such column."
        )
    lines = []
    for column in schema.columns:
        cells = graph.input(column.name, dtype_of(column), ["rows"], expected(column))
        if column.kind == "category":
            cells = levels_of(column, cells)
        elif column.kind == "date":
            # By way of whole microseconds, which gives the days to the same bit as `predict` has them.
            cells = (cells * 1e6).op("Round") / MICROSECONDS_A_DAY
        lines.append(cells)
    X = joined(lines).reshape(len(lines), -1)
    return X.unless(X.op("IsInf", dtype=bool), np.nan)


def selected(X: Value, schema: Schema, names: tuple[str, ...]) -> Value:
    places = {name: place for place, name in enumerate(schema.names)}
    return X if names == schema.names else X[[places[name] for name in names]]


def feed(schema: Schema, rows: Any) -> dict[str, Array]:
    """A table as the graph's inputs. Categories are passed on as they are spelled."""
    table, inputs = open_table(rows), {}
    for finding in table.findings:
        warn(finding)
    for column, name in zip(schema.columns, table.find_all(schema.names), strict=True):
        if column.kind == "category":
            cells = as_text(table.cells(name)).fill_null("").to_numpy(zero_copy_only=False)
        else:
            cells = column.encode(table, name, warn)
        inputs[column.name] = np.round(cells * MICROSECONDS_A_DAY) / 1e6 if column.kind == "date" else cells
    return inputs
