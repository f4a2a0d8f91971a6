"""Readable models in the user's own column names and units."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.data.schema import Schema
from foldwise.forms.committee import Committee
from foldwise.forms.forest import Forest
from foldwise.forms.nodes import MISSING_RIGHT
from foldwise.prepare.preparation import Preparation, Read

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PARTS = {
    Read.WORDS: "the score of the words in",
    Read.WORD_COUNT: "the number of words in",
    Read.WEEKDAY: "the weekday of",
    Read.HOUR: "the hour of",
    Read.MONTH: "the month of",
    Read.DAY: "the day of the month of",
    Read.YEAR_PHASE: "the share of the year gone by at",
}
_MOST_LEVELS = 8
Answer = Callable[[Floats], str]
"""Words for what a form gives for one row."""


def tree_lines(tree: Forest, preparation: Preparation, schema: Schema, answer: Answer) -> Iterator[str]:
    """A line for each branch. A chain of tests on one category is shown as one split with many branches."""
    features = preparation.features

    def lines(node: int, indent: str) -> Iterator[str]:
        branches = []
        while True:
            split = tree.nodes[node]
            feature, (left, right) = features[split["feature"]], split["children"]
            branches.append((condition(split, False, preparation, schema), right))
            following = features[tree.nodes[left]["feature"]] if left >= 0 else None
            if following is None or not (
                feature["read"] == following["read"] == Read.EQUALS
                and feature["column"] == following["column"]
            ):
                break
            node = left
        if len(branches) > 1:
            branches.append((f"{schema.names[feature['column']]} is anything else", left))
        else:
            branches.insert(0, (condition(split, True, preparation, schema), left))
        for words, child in branches:
            yield f"{indent}if {words}:" + (
                f" {answer(tree.base + tree.leaves[~child])}" if child < 0 else ""
            )
            if child >= 0:
                yield from lines(child, indent + "    ")

    (root,) = tree.roots
    return lines(root, "") if root >= 0 else iter([f"always: {answer(tree.base + tree.leaves[~root])}"])


def rule_lines(rules: Committee, preparation: Preparation, schema: Schema, answer: Answer) -> Iterator[str]:
    (tests,) = rules.members
    assert isinstance(tests, Forest)
    for place, (node, values) in enumerate(zip(tests.roots, rules.mixing[0], strict=True)):
        conditions = []
        while node >= 0:
            left, right = tests.nodes[node]["children"]
            goes_left = left >= 0 or (right < 0 and tests.leaves[~left, 0] > 0)
            conditions.append(condition(tests.nodes[node], goes_left, preparation, schema))
            node = left if goes_left else right
        start = f"{'else if' if place else 'if'} {' and '.join(conditions)}" if conditions else "otherwise"
        yield f"{start}: {answer(rules.bias + values)}"


def condition(split: Array, left: bool, preparation: Preparation, schema: Schema) -> str:
    """What holds for the rows on one side of a split."""
    feature, threshold = preparation.features[split["feature"]], float(split["threshold"])
    column, read = schema.columns[feature["column"]], feature["read"]
    takes_missing = bool(split["flags"] & MISSING_RIGHT) != left
    if column.kind == "category":
        values = probe(preparation, [int(split["feature"])], [*range(len(column.levels)), np.nan])[:, 0]
        here = np.where(np.isnan(values), takes_missing, (values <= threshold) == left)
        labels = [*map(repr, column.levels), "blank"]
        # The shorter list reads better, and an unseen level goes where a blank does.
        named = [labels[at] for at in np.flatnonzero(here != here[-1])]
        return f"{column.name} is {'not ' * bool(here[-1])}{_either(named)}"
    if not abs(threshold) < 1e30:
        return f"{column.name} is {'not ' * left}blank"
    name, limit = f"{_PARTS[read]} {column.name}" if read in _PARTS else column.name, f"{threshold:.6g}"
    if read == Read.WEEKDAY:
        limit = WEEKDAYS[int(threshold)]
    elif read == Read.VALUE and column.kind == "date":
        limit = str(date(1970, 1, 1) + timedelta(days=threshold))
    blank = " or blank" if takes_missing and read not in (Read.WORDS, Read.WORD_COUNT) else ""
    return f"{name} {'<=' if left else '>'} {limit}{blank}"


def probe(preparation: Preparation, places: Sequence[int], values: Sequence[float] | Floats) -> Floats:
    """Some features of one column, at each of its values."""
    features = preparation.features[list(places)]
    features["slot"] = 0
    return Preparation(1, features, preparation.tables).apply(np.array(values, float)[:, None])


def _either(labels: list[str]) -> str:
    if len(labels) > _MOST_LEVELS:
        return f"one of {', '.join(labels[:_MOST_LEVELS])} and {len(labels) - _MOST_LEVELS} more"
    return labels[0] if len(labels) == 1 else f"one of {', '.join(labels)}"
