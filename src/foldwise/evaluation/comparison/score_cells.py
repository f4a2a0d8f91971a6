"""The cells of a table of scores, as labels or as numbers."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Floats
from foldwise.data.cells import as_text, is_text, matches
from foldwise.data.findings import listed
from foldwise.data.inference import infer
from foldwise.data.numbers import parse_numbers, shared_unit
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError

# A score with its spread or its rank, as papers print them.
_WITH_SPREAD = r"^\s*([-+]?[\d.,]+%?)\s*((±|\+/?-)\s*[\d.,]+%?|\(\s*±?\s*[\d.,]+%?\s*\))\s*$"


def labels_in(table: Table, name: str, required: bool = True) -> list[str]:
    labels = [" ".join((cell or "").split()) for cell in as_text(table.cells(name)).to_pylist()]
    if required and "" in labels:
        raise FoldwiseError(
            f"{name!r} is blank at {table.place(labels.index(''))} of {table.name}. Fill it in."
        )
    return labels


def numbers_in(table: Table, name: str, notes: list[str]) -> Floats:
    found = infer(table, name, "number")
    notes += [finding.message for finding in found.findings]
    return found.values


def has_numbers(table: Table, name: str) -> bool:
    """Whether most of a column's different cells are numbers. A learner may have "failed" many times."""
    cells = as_text(table.cells(name)).unique()
    strays = parse_numbers(cells, shared_unit(cells)).strays
    return bool(2 * strays.sum() <= len(cells))


def is_varying_text(table: Table, name: str) -> bool:
    return not has_numbers(table, name) and len(set(labels_in(table, name, required=False))) > 1


def counts_rows(table: Table, name: str) -> bool:
    values = infer(table, name, "number").values
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def without_spreads(table: Table, notes: list[str]) -> Table:
    texts = {name: cells for name in table.names if is_text(cells := table.cells(name))}
    found = {name: cells for name, cells in texts.items() if matches(cells, _WITH_SPREAD).any()}
    if found:
        notes.append(f"Only the first number of each cell is read in {listed(found)}.")
    bare = {name: pc.replace_substring_regex(cells, _WITH_SPREAD, r"\1") for name, cells in found.items()}
    return replace(table, columns=table.columns | bare)


def refuse_numbered_labels(table: Table, columns: list[str]) -> None:
    """Whole numbers that lie apart from scores with fractions are likelier to be folds or identifiers."""
    values = {name: (found := numbers_in(table, name, []))[~np.isnan(found)] for name in columns}
    if not (fractional := [each for each in values.values() if (each % 1).any()]):
        return
    low, high = min(map(np.min, fractional)), max(map(np.max, fractional))
    for name, own in values.items():
        if len(set(own)) > 1 and not (own % 1).any() and np.mean((own < low) | (own > high)) >= 0.5:
            raise FoldwiseError(
                f"{name!r} in {table.name} holds whole numbers that are unlike the scores. "
                "Give it to --dataset or --fold, or choose the columns to compare with --learners."
            )
