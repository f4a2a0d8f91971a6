"""Test, then train. All the state of a stream is here, as plain data, and a checkpoint is a copy of it."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints
from foldwise.data.task import Task
from foldwise.model.streamed import Recovery
from foldwise.streams.bookmark import Bookmark
from foldwise.streams.choices import Pupil, StreamChoices
from foldwise.streams.drift import Detector
from foldwise.streams.notes import Notes
from foldwise.streams.online.learner import padded
from foldwise.streams.past import STEP, Past, answers
from foldwise.streams.ring import Ring
from foldwise.streams.rivals import Rivals
from foldwise.streams.scores import Timeline, row_losses
from foldwise.streams.source import OPENING_ROWS
from foldwise.streams.vocabulary import Vocabulary

MOST_RECOVERIES = 200
# A challenger takes over on leading by this many standard errors. Each step, its past fades to this share.
_CLEAR_LEAD, _FADING = 2.0, 0.8


@stored
@dataclass(eq=False)
class Challenger:
    """A pupil that knows only the rows since the errors rose. It is scored beside the one in office."""

    pupil: Pupil
    noticed: int
    lead: float = 0.0
    squares: float = 0.0


@stored
@dataclass(eq=False)
class Course:
    """`window`, `values` and `losses` hold the latest rows, what was predicted for them, and at what cost."""

    choices: StreamChoices
    vocabulary: Vocabulary
    notes: Notes
    window: Ring
    values: Ring
    losses: Ring
    timeline: Timeline
    detector: Detector
    #: The rows of each class that the pupils know, or none for regression.
    class_rows: Ints
    #: The size of a numeric error that the detector counts as one half.
    scale: float
    rivals: Rivals = field(default_factory=Rivals)
    pupil: Pupil | None = None
    challenger: Challenger | None = None
    alarms: int = 0
    #: How many there have been, and the latest of them.
    recovered: int = 0
    recoveries: tuple[Recovery, ...] = ()
    #: The row at which each late class came.
    arrivals: tuple[int, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()

    @classmethod
    def of(cls, task: Task, asked: bool, choices: StreamChoices, notes: Notes) -> Self:
        """Ready for the first row. The `task` shows only what the columns and the classes are."""
        classes, width = len(task.target.classes), task.schema.width
        size, timeline = choices.window_for(width), Timeline.of(classes)
        rings = Ring.of(size, width + 1), Ring.of(size, classes or 1), Ring.of(size, *timeline.sums.shape[1:])
        watching = Detector(choices.drift), np.zeros(classes, np.int64), float(task.y.std()) / 2 or 1.0
        return cls(choices, Vocabulary.of(task, asked), notes, *rings, timeline, *watching)

    @property
    def rows(self) -> int:
        return self.window.count

    @property
    def classes(self) -> int:
        return len(self.class_rows)

    @property
    def past(self) -> Past:
        return Past(self.vocabulary.schema, self.window, self.classes, self.choices.seed)

    def learn(self, X: Floats, y: Floats) -> None:
        """Score each row and then learn it. The first few of a stream are only learned."""
        y, scored, at = y.astype(np.int64) if self.classes else y, [], 0
        while at < len(y):
            stop = min(max(1 << self.rows.bit_length(), OPENING_ROWS), (self.rows // STEP + 1) * STEP)
            end = min(len(y), at + stop - self.rows)
            if self.classes and (late := y[at:end] >= self.classes).any():
                end = at + max(1, int(late.argmax()))
            scored += self._step(X[at:end], y[at:end])
            if self.rows == stop:
                self._review()
            at = end
        theirs = self.rivals.losses(y, self.classes)
        if scored:
            ours = np.concatenate(scored)
            losses = np.concatenate([ours[:, None], theirs[-len(ours) :]], axis=1)
            self.losses.add(losses)
            self.timeline.add(losses)

    def _step(self, X: Floats, y: Array) -> list[Floats]:
        """The losses of rows that are all of known classes, or of one row of a new class."""
        pupils = [each for each in (self.pupil, self.challenger and self.challenger.pupil) if each]
        if self.classes and y[0] >= self.classes:
            found = self._first_of_its_class(X, y, pupils)
        else:
            past = self.past
            found = [each.test_then_train(X, y, past) for each in pupils]
            self.window.add(np.column_stack([X, y]))
        if self.classes:
            self.class_rows += np.bincount(y, minlength=self.classes)
        losses = [row_losses(values, y, self.classes) for values in found]
        if losses:
            self.values.add(found[0])
            first, second = losses[0].T
            self.detector.errors.add(-np.expm1(-first) if self.classes else second / (second + self.scale))
        if self.challenger:
            gains = losses[0][:, 0] - losses[1][:, 0]
            self.challenger.lead += float(gains.sum())
            self.challenger.squares += float(gains @ gains)
        return losses[:1]

    def _first_of_its_class(self, X: Floats, y: Array, pupils: list[Pupil]) -> list[Floats]:
        """No pupil gave the class any chance, and the row is scored as such."""
        count = int(y[0]) + 1
        found = [padded(answers(each.fitted().scores(X), self.classes).T, count).T for each in pupils]
        self.arrivals += (self.rows + 1,) * (count - self.classes)
        self.class_rows = padded(self.class_rows, count)
        self.values.cells = np.ascontiguousarray(padded(self.values.cells.T, count).T)
        self.window.add(np.column_stack([X, y]))
        for each in pupils:
            each.add_class(X, y, self.past)
        return found

    def _review(self) -> None:
        past, rival = self.past, self.challenger
        if self.pupil is None:
            self.pupil = self.choices.pupil(0, past)
            return
        if rival and rival.lead > _CLEAR_LEAD * math.sqrt(rival.squares):
            recovery = Recovery(rival.pupil.since + 1, rival.noticed, self.rows)
            self.recovered, self.recoveries = (
                self.recovered + 1,
                (*self.recoveries, recovery)[-MOST_RECOVERIES:],
            )
            self.pupil, self.challenger, self.detector = rival.pupil, None, Detector(self.choices.drift)
        elif (rows := self.detector.check()) is not None:
            self.alarms, self.detector = self.alarms + 1, Detector(self.choices.drift)
            since = self.rows - min(rows, len(self.window))
            self.challenger = Challenger(self.choices.pupil(since, past), self.rows)
        elif rival and self.rows - rival.noticed > len(self.window.cells):
            self.challenger = None
        elif rival:
            rival.lead, rival.squares = _FADING * rival.lead, _FADING**2 * rival.squares
            rival.pupil.review(past)
        self.pupil.review(past)
