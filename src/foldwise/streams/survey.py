"""What the columns of a stream are, judged from its first rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.audit.run import audit
from foldwise.data.findings import Finding
from foldwise.data.levels import learn_levels
from foldwise.data.table import Table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError
from foldwise.streams.parsing import Batch
from foldwise.streams.source import OPENING_ROWS, Feed, joined

#: This many rows are looked at, or on a slow stream those that come in this many seconds.
SURVEY_ROWS, SURVEY_SECONDS = 1000, 2.0
# Counted by the stream itself as those rows go by, or not to be judged from its first rows.
_LEFT_OUT = ("stray_values", "skipped_rows", "missing_target")


def survey(
    feed: Feed, target: str, about: dict[str, Any], pass_over: Callable[[Batch], None]
) -> tuple[Task, list[Finding]]:
    """The task, without any column of keys, and what is suspect. The rows stay in the feed.

    Nothing can be learned until the target varies, so all but the latest rows before that are passed over.
    """
    tables = feed.peek(SURVEY_ROWS, OPENING_ROWS, SURVEY_SECONDS)
    while tables and not _varies(table := joined(tables), target):
        if len(table) < SURVEY_ROWS and feed.ended:
            break
        if len(table) == SURVEY_ROWS and (batch := feed.take(SURVEY_ROWS // 2)):
            pass_over(batch)
        tables = feed.peek(SURVEY_ROWS, min(len(table) + 1, SURVEY_ROWS))
    if not tables:
        raise FoldwiseError(f"{feed.name} has no rows to learn from.")
    task = Task(replace(table, lines=None) if feed.in_memory else table, target, **about)
    suspect = [each for each in audit(task).findings if each.code in ("leak", "identifier")]
    keys = [name for each in suspect if each.code == "identifier" for name in each.columns]
    if len(keys) == len(task.schema.columns):
        raise FoldwiseError(f"{feed.name} has no column to predict {target!r} from. {suspect[-1]}")
    return task.without(keys), suspect + [each for each in task.findings if each.code not in _LEFT_OUT]


def _varies(table: Table, target: str) -> bool:
    codes = learn_levels(table.cells(target))[2]
    return bool(np.fmin.reduce(codes) < np.fmax.reduce(codes))
