"""What a user may choose about a stream, checked before any row is read."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from foldwise.archive import stored
from foldwise.errors import FoldwiseError, check_choice
from foldwise.extras import needs_extra
from foldwise.learners.learner import Learner, Outline
from foldwise.learners.registry import catalogue, find_learners, usable
from foldwise.streams.drift import DETECTORS, FROM_RIVER
from foldwise.streams.incremental import ONLINE, TREE, Incremental
from foldwise.streams.past import STEP, Past
from foldwise.streams.refitted import Refitted

INCREMENTAL, WINDOW, RESERVOIR = APPROACHES = ("incremental", "window", "reservoir")
_WINDOW_ROWS, _WINDOW_CELLS, _LEAST_WINDOW = 10_000, 5_000_000, 2 * STEP

Pupil = Incremental | Refitted


@stored
@dataclass(frozen=True)
class StreamChoices:
    learner: str
    approach: str
    window: int | None
    every: int | None
    drift: str
    seed: int

    @classmethod
    def of(
        cls, learner: str | Learner, approach: str | None, window: Any, every: Any, drift: str, seed: Any
    ) -> Self:
        name = learner.name if isinstance(learner, Learner) else str(learner).strip().lower()
        if "(" not in name and "," not in name and name not in ONLINE:
            _choose("learner", name, [*ONLINE, *catalogue()])
        approach = _choose("approach", approach or (INCREMENTAL if name in ONLINE else WINDOW), APPROACHES)
        if approach == INCREMENTAL and name not in ONLINE:
            raise FoldwiseError(
                f"{name} cannot learn row by row, as {', '.join(ONLINE)} can. "
                "Use --approach window or reservoir."
            )
        if approach == INCREMENTAL and every is not None:
            raise FoldwiseError(
                f"--every is for refitting, and {name} learns row by row. Add --approach window."
            )
        if approach != INCREMENTAL:
            if name == TREE:
                raise FoldwiseError(f"{TREE} learns row by row. To refit a tree, use --learner tree.")
            if len(found := find_learners(name)) > 1:
                raise FoldwiseError(f"a stream has one learner, and {name!r} names {len(found)}.")
            if lacking := found[0].lacks():
                raise FoldwiseError(lacking)
            name = found[0].name
        drift = _choose("detector", drift, DETECTORS)
        for needy in {name, drift} & {TREE, *FROM_RIVER}:
            if lacking := needs_extra("river", "stream"):
                raise FoldwiseError(f"{needy} needs River, and {lacking}")
        window, every = _whole("window", window, _LEAST_WINDOW), _whole("every", every, STEP)
        return cls(name, approach, window, every, drift, _whole("seed", seed, 0) or 0)

    def check(self, outline: Outline) -> None:
        """Refuse a learner that cannot take these columns or this target."""
        if self.learner != TREE:
            usable(find_learners(self.learner), outline)

    def window_for(self, width: int) -> int:
        return self.window or max(_LEAST_WINDOW, min(_WINDOW_ROWS, _WINDOW_CELLS // (width + 1)))

    def pupil(self, since: int, past: Past) -> Pupil:
        """A new one, which has learned from the rows after `since`."""
        if self.approach == INCREMENTAL:
            return Incremental.start(self.learner, since, past)
        every = self.every or len(past.window.cells) // 2
        return Refitted.start(self.learner, since, every, self.approach == RESERVOIR, past)


def _choose(what: str, given: str, known: Any) -> str:
    check_choice(what, name := str(given).strip().lower(), known)
    return name


def _whole(option: str, given: Any, least: int) -> int | None:
    if given is not None and (not isinstance(given, Integral) or int(given) < least):
        raise FoldwiseError(f"--{option} is a whole number from {least} up, not {given!r}.")
    return None if given is None else int(given)
