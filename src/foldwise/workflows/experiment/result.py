"""The result of a benchmark, as tidy tables, as a verdict and on disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from foldwise import archive
from foldwise.charts.style import Columns
from foldwise.data.findings import counted
from foldwise.data.writing import write_chunks
from foldwise.errors import FoldwiseError, suggest
from foldwise.evaluation.comparison.design import judge_scores
from foldwise.evaluation.comparison.exports import FILES as VERDICT_FILES
from foldwise.evaluation.comparison.one_test_set import one_test_set
from foldwise.evaluation.comparison.pairs import Question
from foldwise.evaluation.comparison.score_sheet import Entry, gather
from foldwise.evaluation.comparison.verdict import Scores, Verdict
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import find_measure
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked, plain, records
from foldwise.stats.units import Units
from foldwise.workflows.experiment.table_result import TableResult

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

    from foldwise.report.parts import Page

_RESULT, _SCORES, _PREDICTIONS = "result.zip", "scores.csv", "predictions"
_CELL = ["dataset", "learner", "repeat", "fold"]


@archive.stored
@dataclass(frozen=True, eq=False, repr=False)
class Benchmark(Tabular):
    """Every learner on every fold of every table. `fitted` counts the fits that the ledger lacked."""

    tables: tuple[TableResult, ...]
    notes: tuple[str, ...]
    fitted: int
    seconds: float

    @property
    def learners(self) -> tuple[str, ...]:
        return tuple(self.tables[0].trials)

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each data set, learner and fold, with its status and its times."""
        import pandas as pd

        return pd.DataFrame(self._records)

    @property
    def times(self) -> "pd.DataFrame":
        """Seconds on one core, apart from any preparation that foldwise shares between learners."""
        return self.scores[[*_CELL, "fit_seconds", "predict_seconds"]]

    @property
    def fit_seconds(self) -> dict[str, float]:
        """Each learner's total, over all tables and folds."""
        return {
            name: sum(t.seconds for table in self.tables for t in table.trials[name])
            for name in self.learners
        }

    @property
    def predictions(self) -> "pd.DataFrame":
        """A row for each held-out prediction. `row` is its place in the input, from zero."""
        import pandas as pd

        parts = [pd.DataFrame(columns) for table in self.tables for columns in table.predictions()]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*_CELL, "row"])

    @property
    def failures(self) -> list[dict[str, Any]]:
        """For each learner and data set with any: how many folds failed, and the first error."""
        return [
            {"dataset": table.name, "learner": name, "folds": len(errors), "error": errors[0]}
            for table in self.tables
            for name, trials in table.trials.items()
            if (errors := [trial.error for trial in trials if trial.error])
        ]

    @cached_property
    def means(self) -> Scores:
        """Each learner's mean over the folds of each table. After any failed fold there is none."""
        means = []
        for table in self.tables:
            scores = np.array(list((table.scores or {}).values()))
            scores[[any(trial.error for trial in trials) for trials in table.trials.values()]] = np.nan
            used = scores[:, ~np.isnan(scores).all(axis=0)]
            means.append(used.mean(axis=1) if used.size else scores[:, 0])
        names, directions, metrics = zip(
            *((t.name, t.higher_is_better, t.metric) for t in self.tables), strict=True
        )
        return Scores(names, self.learners, np.array(means), directions, metrics)

    def columns(self) -> Columns:
        """A row for each data set and learner, with the mean score and the total seconds."""
        means, count = self.means, len(self.learners)
        cells = [trials for table in self.tables for trials in table.trials.values()]
        return {
            "dataset": np.repeat(means.datasets, count),
            "learner": np.tile(means.learners, len(self.tables)),
            "metric": np.repeat(means.metrics, count),
            "score": means.values.ravel(),
            "failed_folds": [sum(bool(trial.error) for trial in trials) for trials in cells],
            "fit_seconds": [round(sum(trial.seconds for trial in trials), 6) for trials in cells],
        }

    @cached_property
    def verdict(self) -> Verdict:
        """What `foldwise.compare` says by default."""
        return self.judged(Question())

    def plot(self) -> "alt.LayerChart":
        return self.verdict.plot()

    def page(self, question: Question | None = None) -> "Page":
        from foldwise.workflows.pages import benchmark_page

        return benchmark_page(self, question or Question())

    def judged(
        self,
        question: Question,
        learners: Sequence[str] | None = None,
        metric: str | Measure | None = None,
        missing: str | None = None,
        relative: bool | None = None,
    ) -> Verdict:
        """Another `metric` is computed from the stored predictions."""
        tables = [_with_learners(table, learners or self.learners) for table in self.tables]
        tables = [table.scored_by(_measure(table, metric)) if metric else table for table in tables]
        if len(tables) == 1 and len(tables[0].folds) == 1:
            return _on_one_split(tables[0], metric, question)
        entries = [_entry(record) for table in tables for record in table.records()]
        return judge_scores(gather(entries, "the benchmark", missing or "worst"), question, relative)

    def to_dict(self) -> dict[str, Any]:
        tables = [
            {"name": table.name, "target": table.target.name, "task": table.target.task}
            | picked(table, "metric", "higher_is_better", "resampling", "findings")
            for table in self.tables
        ]
        found = {"datasets": tables, "table": records(self.columns()), "scores": plain(self._records)}
        return picked(self, "learners") | found | picked(self, "failures", "notes", "fitted", "seconds")

    def save(self, folder: Path) -> None:
        """Write the tables, in place of an earlier result and of any verdict on it."""
        for path in files_in(folder):
            path.unlink()
        with archive.replacing(folder / _RESULT) as file:
            archive.dump(self, file)
        write_chunks([pa.Table.from_pylist(self._records)], folder / _SCORES)
        (folder / _PREDICTIONS).mkdir(exist_ok=True)
        for number, table in enumerate(self.tables, start=1):
            name = "-".join([f"{number:02d}", *re.findall(r"\w+", table.name[:60])])
            if chunks := [pa.table(columns) for columns in table.predictions()]:
                write_chunks(chunks, folder / _PREDICTIONS / f"{name}.parquet")

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        return [record for table in self.tables for record in table.records()]

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        learners, tables = counted(len(self.learners), "learner"), counted(len(self.tables), "table")
        return f"Benchmark({learners} on {tables}{failed})"


def files_in(folder: Path) -> list[Path]:
    """The files that saving a result there replaces."""
    named = [folder / name for name in (_RESULT, _SCORES, *VERDICT_FILES)]
    return [path for path in named if path.is_file()] + list(
        folder.glob(f"{_PREDICTIONS}/[0-9][0-9]*.parquet")
    )


def load_benchmark(folder: Path) -> Benchmark:
    if not (folder / _RESULT).is_file() or not isinstance(found := archive.load(folder / _RESULT), Benchmark):
        raise FoldwiseError(
            f"{folder} holds no finished benchmark. Give a table of scores, or a folder that "
            "`foldwise benchmark` has finished."
        )
    return found


def _with_learners(table: TableResult, learners: Sequence[str]) -> TableResult:
    for name in learners:
        if name not in table.trials:
            raise FoldwiseError(f"the benchmark has no learner {name!r}. {suggest(name, table.trials)}")
    scores = table.scores or {}
    return replace(
        table, trials={n: table.trials[n] for n in learners}, scores={n: scores[n] for n in learners}
    )


def _measure(table: TableResult, metric: str | Measure) -> Measure:
    return find_measure(metric, table.target.task, len(table.target.classes), table.costs)


def _entry(record: dict[str, Any]) -> Entry:
    share = record["test_rows"] / (record["test_rows"] + record["train_rows"])
    cell = record["dataset"], record["learner"], record["score"], record["higher_is_better"]
    return Entry(
        *cell, str(record["repeat"]), str(record["fold"]), record["metric"], bool(record["error"]), share
    )


def _on_one_split(table: TableResult, metric: str | Measure | None, question: Question) -> Verdict:
    try:
        measure = _measure(table, metric or table.metric)
    except FoldwiseError:
        raise FoldwiseError(
            f"the metric {table.metric} is a function, which a result does not keep. Pass it as metric=."
        ) from None
    (fold,) = table.folds
    field = {name: table.held(name, 0) for name in table.trials}
    notes = [
        f"{name} failed, so it ranks last and is not tested." for name, held in field.items() if held is None
    ]
    units = Units(fold.unit_kind, int(fold.units.max()) + 1, fold.units)
    return one_test_set(table.name, field, measure, units, question, notes)
