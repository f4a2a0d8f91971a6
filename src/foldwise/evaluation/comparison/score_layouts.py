"""Anyone's table of scores, wide or long, read into entries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.data.findings import listed
from foldwise.data.inference import infer
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.comparison.score_cells import (
    counts_rows,
    has_numbers,
    is_varying_text,
    labels_in,
    numbers_in,
    refuse_numbered_labels,
    without_spreads,
)
from foldwise.evaluation.comparison.score_sheet import Entry

# The headers that give a column its part, without their case, spaces and punctuation.
_HEADERS = {
    "dataset": r"(data|datasets?|table|task|problem|benchmark)(name|id)?",
    "learner": r"(learner|model|algorithm|algo|method|classifier|estimator|framework)s?(name|id)?",
    "fold": r"(cv|outer|test|k)?(fold|split|resample)s?(id|idx|index|no|num|number)?|cv",
    "repeat": r"(repeat|repetition|rep|run|seed|iteration|trial)(id|index|no|number)?",
    "score": r"score|value|result",
    "metric": r"metric|measure",
    "status": r"status",
    "higher_is_better": r"higherisbetter",
    "train_rows": r"trainrows|ntrain",
    "test_rows": r"testrows|ntest",
}
_SUMMARY = r"(mean|average|avg|median|std|sd|total|overall|sum|wins)(ranks?|score|value)?|ranks?"
_ABOUT_THE_DATA = r"id|index|no|n|size|(n|num)?(rows|samples|instances|features|attributes|classes)"
# The end of a label such as "Fold 3", "iris_fold3" or "Fold03.Rep1".
_SPLIT = re.compile(
    r"((^|[\W_]+)(cv[\W_]*)?(fold|split|resample|run|seed|rep|repeat)[\W_]*\d+)+\W*$", re.IGNORECASE
)
_SPREAD_HEADER = re.compile(r"[\W_](std|stdev|stderr|sd|se|sem)\W*$|^(std|sd)[\W_]", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns that the headers do not give away, and the `learners` and `metric` to keep."""

    dataset: str | None = None
    learner: str | None = None
    score: str | None = None
    fold: str | None = None
    metric: str | None = None
    learners: Sequence[str] | None = None
    test_share: float | None = None

    def __post_init__(self) -> None:
        if self.test_share is not None and not 0 < self.test_share < 1:
            raise FoldwiseError(f"--test-share lies between 0 and 1, as 0.1 does, not at {self.test_share}.")


def read_entries(
    table: Table, layout: Layout, higher_is_better: bool | None
) -> tuple[list[Entry], list[str]]:
    """The entries, and notes on how the table was understood."""
    if not len(table):
        raise FoldwiseError(f"{table.name} has no rows of scores.")
    notes = [finding.message for finding in table.findings]
    table = without_spreads(table, notes)
    parts = _parts(table, layout)
    if layout.metric and "metric" in parts:
        table = table.take(_chosen(labels_in(table, parts["metric"]), [layout.metric], "metric", table))
    spare = [name for name in table.names if name not in parts.values()]
    if "learner" in parts:
        parts["score"] = parts.get("score") or _score_column(table, spare, layout, parts["learner"])
        if layout.learners:
            table = table.take(_chosen(labels_in(table, parts["learner"]), layout.learners, "learner", table))
        spare = [name for name in spare if name != parts["score"]]
        unnamed = not parts.keys() & {"dataset", "fold", "repeat"}
        others = [name for name in spare if is_varying_text(table, name)]
        if unnamed and len(others) == 1:
            parts["dataset"] = others[0]
        elif "dataset" not in parts and (unclear := others or spare * (unnamed and not layout.test_share)):
            raise FoldwiseError(
                f"{unclear[0]!r} in {table.name} may name the data sets or the folds. "
                "Give it to --dataset or --fold, or remove it."
            )
        columns = [parts["score"]]
    else:
        columns = _learner_columns(table, parts, spare, layout, notes)
    for part in {"dataset", "fold"} & parts.keys():
        names = labels_in(table, parts[part])
        if summaries := sorted({name for name in names if _is(_SUMMARY, name)}):
            table = table.take([name not in summaries for name in names])
            notes.append(f"Rows that sum up the others are left out: {listed(summaries)}.")
    entries = _entries(table, parts, columns, layout, _directions(table, parts, higher_is_better), notes)
    return entries, notes


def _entries(
    table: Table, parts: dict[str, str], columns: list[str], layout: Layout, up: list[bool], notes: list[str]
) -> list[Entry]:
    def labels(part: str, default: str = "") -> list[str]:
        return labels_in(table, parts[part]) if part in parts else [default] * len(table)

    datasets, shares = labels("dataset", table.name), np.full(len(table), layout.test_share or np.nan)
    folds = labels("fold")
    if "dataset" in parts and "fold" not in parts and all(map(_SPLIT.search, datasets)):
        datasets, folds = [_SPLIT.sub("", name) or table.name for name in datasets], datasets
        notes.append(f"The labels in {parts['dataset']!r} are taken to name splits, which are not data sets.")
    if not (parts.keys() & {"dataset", "fold", "repeat", "learner"} or layout.test_share):
        datasets = [table.place(row) for row in range(len(table))]
        notes.append("Each row is taken to be a separate data set. If they are folds, give --test-share.")
    if {"train_rows", "test_rows"} <= parts.keys() and not layout.test_share:
        train, test = (numbers_in(table, parts[part], notes) for part in ("train_rows", "test_rows"))
        shares = test / (train + test)
    status = labels_in(table, parts["status"], required=False) if "status" in parts else labels("status")
    failed = [word.lower().startswith(("fail", "error", "timeout")) for word in status]
    rest = labels("repeat"), folds, labels("metric"), failed, shares.tolist()
    return [
        Entry(*cells)
        for column in columns
        for cells in zip(
            datasets,
            labels("learner", column),
            numbers_in(table, column, notes).tolist(),
            up,
            *rest,
            strict=True,
        )
    ]


def _parts(table: Table, layout: Layout) -> dict[str, str]:
    asked = {part: getattr(layout, part) for part in ("dataset", "learner", "score", "fold")}
    parts = {part: table.find(name) for part, name in asked.items() if name is not None}
    for part, pattern in _HEADERS.items():
        headed = [name for name in table.names if _is(pattern, name) and name not in parts.values()]
        if part not in parts and (fitting := [name for name in headed if not _mistaken(table, part, name)]):
            parts[part] = _finest(table, part, fitting) if part in ("dataset", "learner") else fitting[0]
    if "learner" not in parts and "score" in parts:
        if layout.score:
            raise FoldwiseError("--score is for a long table. Name its column of learners with --learner.")
        del parts["score"]
    return parts


def _finest(table: Table, part: str, names: list[str]) -> str:
    """Of columns such as "task" and "dataset", the one that tells apart all that the others do."""
    labels = {name: labels_in(table, name, required=False) for name in names}
    finest = max(names, key=lambda name: len(set(labels[name])))
    if len(set(labels[finest])) < len(set(zip(*labels.values(), strict=True))):
        raise FoldwiseError(
            f"{listed(names)} in {table.name} could each be the {part}. Choose with --{part}."
        )
    return finest


def _mistaken(table: Table, part: str, name: str) -> bool:
    """A column of scores may well be headed "model"."""
    if part not in ("learner", "dataset") or (found := infer(table, name)).column.kind != "number":
        return False
    return part == "learner" or bool((np.nan_to_num(found.values) % 1).any())


def likely_learners(names: Sequence[str], notes: list[str]) -> list[str]:
    """The columns whose headers do not mark them as summaries, or as facts about the data."""
    others = [n for n in names if _is(_SUMMARY, n) or _is(_ABOUT_THE_DATA, n) or _SPREAD_HEADER.search(n)]
    if others:
        notes.append(f"Not taken for learners: {listed(others)}. To compare such a column, use --learners.")
    return [name for name in names if name not in others]


def _learner_columns(
    table: Table, parts: dict[str, str], spare: list[str], layout: Layout, notes: list[str]
) -> list[str]:
    chosen = table.find_all(layout.learners) if layout.learners else None
    if "dataset" not in parts and spare and spare[0] not in (chosen or ()):
        if not has_numbers(table, spare[0]):
            parts["dataset"] = spare.pop(0)
        elif not parts.keys() & {"fold", "repeat"} and counts_rows(table, spare[0]):
            notes.append(f"{spare.pop(0)!r} only counts the rows, so it is not taken for a learner.")
    if chosen:
        return chosen
    columns = likely_learners(spare, notes)
    if worded := [name for name in columns if not has_numbers(table, name)]:
        # Where each row already has a label of its own, more text cannot be naming learners.
        keys = [
            labels_in(table, parts[part], False) for part in ("dataset", "fold", "repeat") if part in parts
        ]
        if len(set(zip(*keys, strict=True))) < len(table) or len(columns) - len(worded) < 2:
            raise FoldwiseError(
                f"{worded[0]!r} in {table.name} holds {labels_in(table, worded[0], False)[0]!r}, not scores. "
                "If it names the learners, give it to --learner, or else choose with --learners."
            )
        notes.append(f"Left out, since they hold text and no scores: {listed(worded)}.")
        columns = [name for name in columns if name not in worded]
    refuse_numbered_labels(table, columns)
    return columns


def _score_column(table: Table, spare: list[str], layout: Layout, learner: str) -> str:
    if layout.metric and table.has(layout.metric):
        return table.find(layout.metric)
    numeric = [name for name in spare if has_numbers(table, name)]
    if len(numeric) != 1:
        raise FoldwiseError(
            f"{table.name} names its learners in {learner!r}, so one column must hold the scores, and it has "
            f"{listed(numeric) or 'no numbers'}. Name it with --score. If those columns are data sets, "
            "turn the table so that each row is one."
        )
    return numeric[0]


def _directions(table: Table, parts: dict[str, str], given: bool | None) -> list[bool]:
    if given not in (None, True, False):
        raise FoldwiseError(f"higher_is_better is True or False, not {given!r}.")
    if "higher_is_better" not in parts:
        if given is None:
            raise FoldwiseError(
                f"{table.name} does not say which way is better. Give --higher-is-better or "
                "--lower-is-better (in Python, higher_is_better=True or False)."
            )
        return [bool(given)] * len(table)
    stated = infer(table, parts["higher_is_better"], "number").values
    if not np.isin(stated, (0, 1) if given is None else (given,)).all():
        raise FoldwiseError(
            f"{parts['higher_is_better']!r} in {table.name} must be true or false in every row, and agree "
            "with any direction that is given. Correct the column, or leave out the option."
        )
    return (stated == 1).tolist()


def _chosen(labels: list[str], wanted: Sequence[str], what: str, table: Table) -> list[bool]:
    for name in wanted:
        if name not in labels:
            raise FoldwiseError(f"{table.name} has no {what} {name!r}. {suggest(name, labels)}")
    return [label in wanted for label in labels]


def _is(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]+", "", text.casefold())))
