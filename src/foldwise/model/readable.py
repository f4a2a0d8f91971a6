"""Readable models in the user's own column names and units."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta

import numpy as np

from foldwise.arrays import Array, Bools, Floats
from foldwise.audit.drift import Profile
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
Possible = dict[int, Bools]
"""By column, the levels that a row can have at some point of a tree, and last whether it can be blank."""


def seen_in_training(schema: Schema, profile: Profile) -> Possible:
    """A column that training never had blank is described without its blanks."""
    never_blank = set(profile.never_blank)
    return {
        place: np.append(np.ones(len(column.levels), bool), column.name not in never_blank)
        for place, column in enumerate(schema.columns)
    }


def tree_lines(
    tree: Forest, preparation: Preparation, schema: Schema, possible: Possible, answer: Answer
) -> Iterator[str]:
    """A line for each branch. A chain of tests on one category is shown as one split with many branches."""
    features = preparation.features

    def lines(node: int, indent: str, rest: Possible) -> Iterator[str]:
        branches = []
        while True:
            split = tree.nodes[node]
            feature, (left, right) = features[split["feature"]], split["children"]
            branches.append((*condition(split, False, preparation, schema, rest), right))
            words, rest = condition(split, True, preparation, schema, rest)
            following = features[tree.nodes[left]["feature"]] if left >= 0 else None
            if following is None or not (
                feature["read"] == following["read"] == Read.EQUALS
                and feature["column"] == following["column"]
            ):
                break
            node = left
        branches.insert(len(branches) if len(branches) > 1 else 0, (words, rest, left))
        for words, within, child in branches:
            leaf = f" {answer(tree.base + tree.leaves[~child])}" if child < 0 else ""
            yield f"{indent}if {words}:{leaf}"
            if child >= 0:
                yield from lines(child, indent + "    ", within)

    (root,) = tree.roots
    if root < 0:
        return iter([f"always: {answer(tree.base + tree.leaves[~root])}"])
    return lines(root, "", possible)


def rule_lines(
    rules: Committee, preparation: Preparation, schema: Schema, possible: Possible, answer: Answer
) -> Iterator[str]:
    (tests,) = rules.members
    assert isinstance(tests, Forest)
    for place, (node, values) in enumerate(zip(tests.roots, rules.mixing[0], strict=True)):
        conditions, within = [], possible
        while node >= 0:
            left, right = tests.nodes[node]["children"]
            goes_left = left >= 0 or (right < 0 and tests.leaves[~left, 0] > 0)
            words, within = condition(tests.nodes[node], goes_left, preparation, schema, within)
            conditions.append(words)
            node = left if goes_left else right
        start = f"{'else if' if place else 'if'} {' and '.join(conditions)}" if conditions else "otherwise"
        yield f"{start}: {answer(rules.bias + values)}"


def condition(
    split: Array, left: bool, preparation: Preparation, schema: Schema, possible: Possible
) -> tuple[str, Possible]:
    """What holds for the rows on one side of a split, and what is still possible there."""
    feature, threshold = preparation.features[split["feature"]], float(split["threshold"])
    place, read = int(feature["column"]), feature["read"]
    column, before = schema.columns[place], possible[place]
    takes_missing = bool(split["flags"] & MISSING_RIGHT) != left
    if column.kind == "category":
        values = probe(preparation, [int(split["feature"])], [*range(len(column.levels)), np.nan])[:, 0]
        here = np.where(np.isnan(values), takes_missing, (values <= threshold) == left)
        labels = np.array([*map(repr, column.levels), "blank"], object)
        inside, outside = labels[before & here].tolist(), labels[before & ~here].tolist()
        # The shorter list reads better.
        negated = not inside or 0 < len(outside) < len(inside)
        words = f"{column.name} is {'not ' * negated}{_either(outside if negated else inside)}"
        return words, possible | {place: before & here}
    after = possible | {place: before & takes_missing}
    if not abs(threshold) < 1e30:
        return f"{column.name} is {'not ' * left}blank", after
    name, limit = f"{_PARTS[read]} {column.name}" if read in _PARTS else column.name, f"{threshold:.6g}"
    if read == Read.WEEKDAY:
        limit = WEEKDAYS[int(threshold)]
    elif read == Read.VALUE and column.kind == "date":
        limit = str(date(1970, 1, 1) + timedelta(days=threshold))
    blank = " (or blank)" if after[place][-1] and read not in (Read.WORDS, Read.WORD_COUNT) else ""
    return f"{name} {'<=' if left else '>'} {limit}{blank}", after


def probe(preparation: Preparation, places: Sequence[int], values: Sequence[float] | Floats) -> Floats:
    """Some features of one column, at each of its values."""
    features = preparation.features[list(places)]
    features["slot"] = 0
    return Preparation(1, features, preparation.tables).apply(np.array(values, float)[:, None])


def _either(labels: list[str]) -> str:
    if len(labels) > _MOST_LEVELS:
        return f"one of {', '.join(labels[:_MOST_LEVELS])} and {len(labels) - _MOST_LEVELS} more"
    return labels[0] if len(labels) == 1 else f"one of {', '.join(labels)}"
