"""Anyone's table of scores, wide or long, read into entries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Floats
from foldwise.data.cells import as_text, is_text, matches, trimmed
from foldwise.data.findings import listed
from foldwise.data.inference import infer
from foldwise.data.numbers import parse_numbers, shared_unit
from foldwise.data.table import Table
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.comparison.score_sheet import Entry

# The headers that give a column its part, without their case, spaces and punctuation.
_HEADERS = {
    "dataset": r"(data|datasets?|table|task|problem|benchmark)(name|id)?",
    "learner": r"(learner|model|algorithm|algo|method|classifier|estimator|framework)s?(name|id)?",
    "fold": r"(cv)?(fold|split|resample)(id|index|no|number)?",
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
# A score with its spread or its rank, as papers print them.
_WITH_SPREAD = r"^\s*([-+]?[\d.,]+%?)\s*((±|\+/?-)\s*[\d.,]+%?|\(\s*±?\s*[\d.,]+%?\s*\))\s*$"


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
    table = _without_spreads(table, notes)
    parts = _parts(table, layout)
    if layout.metric and "metric" in parts:
        table = table.take(_chosen(_labels(table, parts["metric"]), [layout.metric], "metric", table))
    spare = [name for name in table.names if name not in parts.values()]
    if "learner" in parts:
        parts["score"] = parts.get("score") or _score_column(table, spare, layout, parts["learner"])
        if layout.learners:
            table = table.take(_chosen(_labels(table, parts["learner"]), layout.learners, "learner", table))
        spare = [name for name in spare if name != parts["score"]]
        unnamed = not parts.keys() & {"dataset", "fold", "repeat"}
        others = [name for name in spare if _varying_text(table, name)]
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
        names = _labels(table, parts[part])
        if summaries := sorted({name for name in names if _is(_SUMMARY, name)}):
            table = table.take([name not in summaries for name in names])
            notes.append(f"Rows that sum up the others are left out: {listed(summaries)}.")
    entries = _entries(table, parts, columns, layout, _directions(table, parts, higher_is_better), notes)
    return entries, notes


def _entries(
    table: Table, parts: dict[str, str], columns: list[str], layout: Layout, up: list[bool], notes: list[str]
) -> list[Entry]:
    def labels(part: str, default: str = "") -> list[str]:
        return _labels(table, parts[part]) if part in parts else [default] * len(table)

    datasets, shares = labels("dataset", table.name), np.full(len(table), layout.test_share or np.nan)
    folds = labels("fold")
    if "dataset" in parts and "fold" not in parts and all(map(_SPLIT.search, datasets)):
        datasets, folds = [_SPLIT.sub("", name) or table.name for name in datasets], datasets
        notes.append(f"The labels in {parts['dataset']!r} are taken to name splits, which are not data sets.")
    if not (parts.keys() & {"dataset", "fold", "repeat", "learner"} or layout.test_share):
        datasets = [table.place(row) for row in range(len(table))]
        notes.append("Each row is taken to be a separate data set. If they are folds, give --test-share.")
    if {"train_rows", "test_rows"} <= parts.keys() and not layout.test_share:
        train, test = (_numbers(table, parts[part], notes) for part in ("train_rows", "test_rows"))
        shares = test / (train + test)
    status = _labels(table, parts["status"], required=False) if "status" in parts else labels("status")
    failed = [word.lower().startswith(("fail", "error", "timeout")) for word in status]
    rest = labels("repeat"), folds, labels("metric"), failed, shares.tolist()
    return [
        Entry(*cells)
        for column in columns
        for cells in zip(
            datasets,
            labels("learner", column),
            _numbers(table, column, notes).tolist(),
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
    labels = {name: _labels(table, name, required=False) for name in names}
    finest = max(names, key=lambda name: len(set(labels[name])))
    if len(set(labels[finest])) < len(set(zip(*labels.values(), strict=True))):
        raise FoldwiseError(
            f"{listed(names)} in {table.name} could each be the {part}. Choose with --{part}."
        )
    return finest


def _without_spreads(table: Table, notes: list[str]) -> Table:
    texts = {name: cells for name in table.names if is_text(cells := table.cells(name))}
    found = {name: cells for name, cells in texts.items() if matches(cells, _WITH_SPREAD).any()}
    if found:
        notes.append(f"Only the first number of each cell is read in {listed(found)}.")
    bare = {name: pc.replace_substring_regex(cells, _WITH_SPREAD, r"\1") for name, cells in found.items()}
    return replace(table, columns=table.columns | bare)


def _mistaken(table: Table, part: str, name: str) -> bool:
    """A column of scores may well be headed "model"."""
    if part not in ("learner", "dataset") or (found := infer(table, name)).column.kind != "number":
        return False
    return part == "learner" or bool((np.nan_to_num(found.values) % 1).any())


def likely_learners(names: Sequence[str], notes: list[str]) -> list[str]:
    """The columns whose headers do not mark them as summaries, or as facts about the data."""
    if others := [name for name in names if _is(_SUMMARY, name) or _is(_ABOUT_THE_DATA, name)]:
        notes.append(f"Not taken for learners: {listed(others)}. To compare such a column, use --learners.")
    return [name for name in names if name not in others]


def _learner_columns(
    table: Table, parts: dict[str, str], spare: list[str], layout: Layout, notes: list[str]
) -> list[str]:
    chosen = table.find_all(layout.learners) if layout.learners else None
    if "dataset" not in parts and spare and spare[0] not in (chosen or ()):
        if not _has_numbers(table, spare[0]):
            parts["dataset"] = spare.pop(0)
        elif not parts.keys() & {"fold", "repeat"} and _counts_rows(table, spare[0]):
            notes.append(f"{spare.pop(0)!r} only counts the rows, so it is not taken for a learner.")
    if chosen:
        return chosen
    columns = likely_learners(spare, notes)
    for name in columns:
        if not _has_numbers(table, name):
            raise FoldwiseError(
                f"{name!r} in {table.name} holds {listed(_labels(table, name, required=False)[:2])}, "
                "not scores. If it names the learners, give it to --learner, or else choose with --learners."
            )
    return columns


def _counts_rows(table: Table, name: str) -> bool:
    values = infer(table, name, "number").values
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _score_column(table: Table, spare: list[str], layout: Layout, learner: str) -> str:
    if layout.metric and table.has(layout.metric):
        return table.find(layout.metric)
    numeric = [name for name in spare if _has_numbers(table, name)]
    if len(numeric) != 1:
        raise FoldwiseError(
            f"{table.name} names its learners in {learner!r}, so one column must hold the scores, and it has "
            f"{listed(numeric) or 'no numbers'}. Name it with --score. If those columns are data sets, "
            "turn the table so that each row is one."
        )
    return numeric[0]


def _directions(table: Table, parts: dict[str, str], given: bool | None) -> list[bool]:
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


def _labels(table: Table, name: str, required: bool = True) -> list[str]:
    labels = [cell or "" for cell in trimmed(as_text(table.cells(name))).to_pylist()]
    if required and "" in labels:
        raise FoldwiseError(
            f"{name!r} is blank at {table.place(labels.index(''))} of {table.name}. Fill it in."
        )
    return labels


def _numbers(table: Table, name: str, notes: list[str]) -> Floats:
    found = infer(table, name, "number")
    notes += [finding.message for finding in found.findings]
    return found.values


def _has_numbers(table: Table, name: str) -> bool:
    """Whether most of a column's different cells are numbers. A learner may have "failed" many times."""
    cells = as_text(table.cells(name)).unique()
    strays = parse_numbers(cells, shared_unit(cells)).strays
    return bool(2 * strays.sum() <= len(cells))


def _varying_text(table: Table, name: str) -> bool:
    return not _has_numbers(table, name) and len(set(_labels(table, name, required=False))) > 1


def _is(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]+", "", text.casefold())))
