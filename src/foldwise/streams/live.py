"""What a stream shows on standard error while it runs."""

import time
from typing import Self

from rich.status import Status
from rich.text import Text

from foldwise.data.findings import counted, listed
from foldwise.streams.course import Course
from foldwise.streams.scores import best_rivals, metrics_for, scores_of
from foldwise.terminal import Messages

ROLLING_ROWS = 1000
_SECONDS_IN_A_TERMINAL, _SECONDS_IN_A_LOG = 0.2, 2.0


class Live(Messages):
    """The rolling score: one changing line in a terminal, and elsewhere a line every few seconds."""

    def __init__(self, shown: bool | None) -> None:
        super().__init__(shown)
        in_place = self._shown and self._console.is_terminal
        self._status = Status("Waiting for the first rows", console=self._console) if in_place else None
        self._due, self._rows = 0.0, 0
        #: How many recoveries and late classes have been told, once the stream is under way.
        self._told: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        if self._status:
            self._status.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._status:
            self._status.stop()

    def show(self, course: Course) -> None:
        if not self._shown:
            return
        recovered, late = self._told or (course.recovered, len(course.arrivals))
        self._told = course.recovered, len(course.arrivals)
        for each in course.recoveries[max(0, len(course.recoveries) - course.recovered + recovered) :]:
            self.say(f"Drift from about row {each.began:,}. A new model took over at row {each.replaced:,}.")
        for at in range(late - len(course.arrivals), 0):
            label = listed([course.vocabulary.target.classes[at]])
            self.say(f"A new class at row {course.arrivals[at]:,}: {label}.")
        if course.rows > self._rows and len(course.losses) and time.monotonic() >= self._due:
            self._status.update(Text(rolling(course))) if self._status else self.say(rolling(course))
            self._due = time.monotonic() + (_SECONDS_IN_A_TERMINAL if self._status else _SECONDS_IN_A_LOG)
            self._rows = course.rows


def rolling(course: Course) -> str:
    losses = course.losses.last(ROLLING_ROWS)
    scores = scores_of(losses.mean(axis=0), course.classes)
    told = [
        f"{name} {scores[0, at]:.4g} (baseline {scores[rival, at]:.4g})"
        for at, (name, rival) in enumerate(
            zip(metrics_for(course.classes), best_rivals(scores, course.classes), strict=True)
        )
    ]
    bad = f"; {counted(course.notes.bad_lines, 'bad line')}" * bool(course.notes.bad_lines)
    return f"{course.rows:,} rows; last {len(losses):,}: {', '.join(told)}{bad}"
