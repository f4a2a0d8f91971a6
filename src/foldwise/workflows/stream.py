"""Learn from a stream: read, score, learn, and now and then write a checkpoint."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from foldwise import archive
from foldwise.arrays import Floats
from foldwise.data.findings import counted
from foldwise.data.options import Reading
from foldwise.data.table import folded
from foldwise.data.task import Names
from foldwise.errors import FoldwiseError
from foldwise.learners.learner import Learner, Outline
from foldwise.model.folder import RunFolder, name_for, open_run
from foldwise.model.streamed import StreamModel
from foldwise.streams.bookmark import Bookmark
from foldwise.streams.choices import StreamChoices
from foldwise.streams.course import Course
from foldwise.streams.live import Live
from foldwise.streams.notes import Notes
from foldwise.streams.outcome import model_of
from foldwise.streams.parsing import Batch
from foldwise.streams.source import OPENING_ROWS, Feed
from foldwise.streams.survey import survey

CHECKPOINT = "checkpoint.zip"
_MOST_SOURCES = 1000


def stream(
    table: Any,
    target: str,
    *,
    out: str | os.PathLike[str] | None = None,
    learner: str | Learner = "linear",
    approach: str | None = None,
    window: int | None = None,
    every: int | None = None,
    drift: str = "scan",
    checkpoint: float = 10.0,
    task: str | None = None,
    positive: Any = None,
    ignore: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    sheet: str | int | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> StreamModel:
    """Learn from any number of rows in constant memory, scoring each before learning it.

    `table` is a path, "-" for standard input, a table, or an iterator of dicts or of tables. `learner` is
    "linear", "naive-bayes", "mlp" or "hoeffding-tree", which learn as rows come. Or it is any learner of the
    catalogue, which is refitted on `window` rows after `every` more: with `approach` "window" the latest,
    and with "reservoir" a random sample. `drift` is "scan", "adwin", "page-hinkley" or "none".

    With `out`, a checkpoint is written every `checkpoint` seconds and another call goes on from it. Ctrl-C
    ends the stream and gives the model so far. Its `stream` holds the prequential scores and the drifts.

    >>> rows = ({"x": n % 7, "large": n % 7 > 3} for n in range(2000))
    >>> stream(rows, "large").predict({"x": [1, 6]}).tolist()
    [False, True]
    """
    choices = StreamChoices.of(learner, approach, window, every, drift, seed)
    kinds = {"ignore": ignore, "categorical": categorical, "numeric": numeric}
    session = Session(target, {"task": task, "positive": positive} | kinds, choices, checkpoint, progress)
    return session.run(table, Reading(sheet, dates, decimal), out)


class Session:
    """One reading of one source, into a new folder or on from a folder's checkpoint."""

    def __init__(
        self, target: str, about: dict[str, Any], choices: StreamChoices, seconds: float, shown: bool | None
    ) -> None:
        if not seconds >= 0:
            raise FoldwiseError(f"--checkpoint is a number of seconds from zero up, not {seconds!r}.")
        for option in "ignore", "categorical", "numeric":
            about[option] = sorted([about[option]] if isinstance(about[option], str) else about[option] or ())
        self._target, self._about, self._choices, self._seconds = target, about, choices, seconds
        told = {
            "target": folded(str(target)),
            "positive": None if (p := about["positive"]) is None else str(p),
        }
        self._identity = {"command": "stream"} | about | told | asdict(choices)
        self._live, self._stop = Live(shown), threading.Event()
        self._new_rows = self._known_rows = 0
        self._started = time.monotonic()
        self.folder: Path | None = None

    def run(self, table: Any, reading: Reading, out: Any, runs: Path | None = None) -> StreamModel:
        """Without `out`, the folder is one in `runs` that is named after the options and the first rows."""
        with ExitStack() as stack:
            stack.enter_context(_stopping_gently(self._stop))
            stack.enter_context(threadpool_limits(1))
            stack.enter_context(self._live)
            self._feed = feed = stack.enter_context(closing(Feed(table, reading, self._stop.is_set)))
            self.folder = None if out is None else Path(out).expanduser()
            if self.folder is None and runs is not None:
                self.folder = runs / name_for(feed.name, self._identity | {"rows": Bookmark.of(feed).opening})
            # A new folder is made only once the rows have proved sound, so that a slip leaves none behind.
            opening = open_run(self.folder, self._identity)
            used = self.folder is not None and (self.folder / CHECKPOINT).exists()
            run = stack.enter_context(opening) if used else None
            self._bookmark = Bookmark.of(feed)
            course = self._resume(run.path / CHECKPOINT) if run else self._begin()
            run = run or stack.enter_context(opening)
            if not used and (run.path / CHECKPOINT).exists():
                raise FoldwiseError(f"another stream has just written to {run.path}. Repeat the command.")
            model = self._follow(course, run)
            if run.kept:
                model.report(run.report)
            return model

    def _begin(self) -> Course:
        notes = Notes()

        def pass_over(batch: Batch) -> None:
            self._bookmark.advance(batch)
            notes.bad(self._feed.name, batch.bad)
            notes.passed_over += len(batch.table)

        try:
            task, findings = survey(self._feed, self._target, self._about, pass_over)
        except FoldwiseError:
            if self._stop.is_set():
                raise KeyboardInterrupt from None
            raise
        self._choices.check(Outline.of(task))
        for finding in findings:
            notes.note(finding)
            self._live.say(str(finding))
        course = Course.of(task, self._about["task"] is not None, self._choices, notes)
        course.bookmarks = (self._bookmark,)
        return course

    def _resume(self, path: Path) -> Course:
        """A source that was read before is skipped as far as it was learned. Any other is new rows."""
        course, feed, here = archive.load(path), self._feed, self._bookmark
        if not isinstance(course, Course):
            raise FoldwiseError(f"{path} holds no checkpoint of a stream. Restore it, or use another --out.")
        alike = [each for each in course.bookmarks if each.begins(feed)]
        before = max(alike, key=lambda each: each.rows, default=None)
        if before:
            self._live.say(f"Skipping the {counted(before.rows, 'row')} that {feed.name} gave before.")
            while here.rows < before.rows and not feed.exhausted:
                if batch := feed.take(before.rows - here.rows):
                    here.advance(batch)
            self._known_rows, here.line = here.rows, before.line
            if here.rows < before.rows:
                return course
            if not before.agrees_with(here):
                raise FoldwiseError(
                    f"{feed.name} begins as it did before, but its first {before.rows:,} rows have "
                    "changed since they were learned. Give only new rows, or start again in another --out."
                )
        elif here.first:
            self._live.say(f"Going on from row {course.rows:,}, with {feed.name} as new rows.")
        if here.first:
            course.bookmarks = (*(each for each in course.bookmarks if each is not before), here)[
                -_MOST_SOURCES:
            ]
        return course

    def _follow(self, course: Course, run: RunFolder) -> StreamModel:
        saved, due = course.rows, time.monotonic() + self._seconds
        self._live.show(course)
        while not self._feed.exhausted:
            try:
                batch = self._feed.take()
                rows = batch and self._encode(course, batch)
            except Exception:
                if course.rows > saved:  # a pipe cannot give those rows again
                    self._save(course, run)
                raise
            if rows:
                course.learn(*rows)
                self._new_rows += len(rows[1])
            self._live.show(course)
            if run.kept and course.rows > saved and time.monotonic() >= due:
                self._save(course, run)
                saved, due = course.rows, time.monotonic() + self._seconds
        if model := self._save(course, run):
            return model
        if self._stop.is_set():
            raise KeyboardInterrupt
        raise FoldwiseError(
            f"{self._feed.name} ended after {counted(course.rows, 'row')} with a target, and a stream "
            f"learns from {OPENING_ROWS} before it scores one. For a small table, use `foldwise fit`."
        )

    def _encode(self, course: Course, batch: Batch) -> tuple[Floats, Floats] | None:
        """The rows that have a target. Faults are noted, unless an earlier run passed their lines."""
        notes, table, line, rows = course.notes, batch.table, self._bookmark.line, None
        bad = [each for each in batch.bad if each[0] > line]
        if len(table):
            grown = replace(course.vocabulary)  # a batch that is refused must leave no class behind
            X, y, refused = grown.encode(table, notes.note)
            course.vocabulary, labelled, bad = grown, ~np.isnan(y), sorted(bad + refused)
            notes.unlabelled += int(np.count_nonzero(~labelled))
            rows = X[labelled], y[labelled]
        for finding in table.findings:
            if max(finding.evidence.get("lines", ()), default=line + 1) > line:
                notes.note(finding)
        for clause in notes.bad(table.name, bad):
            self._live.say(f"Skipped: {clause}.")
        self._bookmark.advance(batch)
        return rows

    def _save(self, course: Course, run: RunFolder) -> StreamModel | None:
        """The checkpoint goes first, since the model can always be made again from it."""
        model = None
        if course.timeline.rows:
            rows, seconds = (self._new_rows, self._known_rows), time.monotonic() - self._started
            model = model_of(course, self._feed.name, rows, round(seconds, 2), self._stop.is_set())
        if run.kept:
            with archive.replacing(run.path / CHECKPOINT) as file:
                archive.dump(course, file)
        if model:
            run.save(model)
        return model


@contextmanager
def _stopping_gently(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C or a request to terminate sets `stop`, and a second one interrupts at once."""

    def handle(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
