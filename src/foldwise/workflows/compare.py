"""Say which learners differ, by the test that suits the design."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from foldwise.data.cells import is_text
from foldwise.data.memory import library_of
from foldwise.data.reading import Reading, Table, open_table
from foldwise.errors import FoldwiseError
from foldwise.evaluation.comparison.design import judge_scores
from foldwise.evaluation.comparison.pairs import Question
from foldwise.evaluation.comparison.prediction_columns import judge_predictions
from foldwise.evaluation.comparison.score_layouts import Layout, read_entries
from foldwise.evaluation.comparison.score_sheet import gather
from foldwise.evaluation.comparison.verdict import Verdict
from foldwise.workflows.experiment.result import Benchmark, load_benchmark


def compare(
    scores: Any,
    *,
    higher_is_better: bool | None = None,
    test: str | None = None,
    control: str | None = None,
    alpha: float = 0.05,
    rope: float | None = None,
    relative: bool | None = None,
    missing: str | None = None,
    learners: str | Sequence[str] | None = None,
    metric: Any = None,
    seed: int = 0,
    **about_table: Any,
) -> Verdict:
    """Judge a benchmark, its folder, or any table of scores. A bare table needs `higher_is_better`.

    A wide table has a row for each data set and a column for each learner. A long one has a row for each
    score. The design chooses the test, unless `test` names another. With a `control`, only its pairs are
    tested. `rope` is the largest difference that does not matter, and adds the Bayesian tests. `relative`
    takes differences as shares of the scores. `missing` is "worst" or "drop". `learners` and `metric` choose
    what is compared.

    The other options describe the table. `dataset`, `learner`, `score` and `fold` name columns that their
    headers do not give away, `test_share` is what each split held out, and `sheet` and `decimal` are as for
    `read_table`. With `target`, the other columns are predictions for one test set, and `task`, `positive`,
    `group`, `time` and `weight` are as for `evaluate`.

    >>> wins = {"new": [0.9, 0.8, 0.7, 0.95, 0.85, 0.6], "old": [0.8, 0.75, 0.68, 0.92, 0.81, 0.59]}
    >>> compare(wins, higher_is_better=True).comparisons[0].p_value
    0.03125
    """
    question = Question(test, control, alpha, rope, seed)
    reading = Reading(**_taken(about_table, "sheet", "decimal"))
    about_rows = _taken(about_table, "target", "task", "positive", "group", "time", "weight")
    columns = _taken(about_table, "dataset", "learner", "score", "fold", "test_share")
    if about_table:
        raise TypeError(f"compare() got an unexpected keyword argument {next(iter(about_table))!r}")
    names = [name.strip() for name in learners.split(",")] if isinstance(learners, str) else learners
    layout = Layout(**columns, metric=metric, learners=names and list(dict.fromkeys(names)))

    if isinstance(scores, str | os.PathLike) and os.path.isdir(folder := Path(scores).expanduser()):  # noqa: PTH112
        scores = load_benchmark(folder)
    if isinstance(scores, Benchmark):
        _refuse(about_rows | columns, "a benchmark already says what its scores are")
        verdict = scores.judged(question, layout.learners, metric, missing, relative)
    elif about_rows["target"] is not None:
        _refuse(
            columns | {"missing": missing, "relative": relative}, "with --target the columns are predictions"
        )
        verdict = judge_predictions(scores, about_rows, layout, question, reading)
    else:
        _refuse(about_rows, "without --target the table holds scores")
        table = _with_row_names(scores, reading)
        entries, notes = read_entries(table, layout, higher_is_better)
        verdict = judge_scores(gather(entries, table.name, missing, notes), question, relative)
    verdict.scores.confirm(higher_is_better)
    return verdict


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name, None) for name in names}


def _refuse(options: dict[str, Any], why: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise FoldwiseError(f"--{name.replace('_', '-')} does not apply, since {why}. Leave it out.")


def _with_row_names(scores: Any, reading: Reading) -> Table:
    """The index of a data frame often names its data sets or its folds."""
    if library_of(scores) == "pandas" and scores.ndim == 2:
        index = scores.index
        if (any(index.names) or index.dtype.kind == "O") and not set(index.names) & set(scores.columns):
            scores = scores.reset_index()
    table = open_table(scores, reading)
    worded = [name for name in table.hidden if name.startswith("__index") and is_text(table.cells(name))]
    first = {name: table.columns[name] for name in worded}
    return replace(table, columns=first | table.columns, hidden=table.hidden - set(worded))
