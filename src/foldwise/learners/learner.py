"""What a learner declares, what it is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.form import Form
from foldwise.metrics.inner import InnerLoss
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Space

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Lesson:
    """One fold's prepared training rows. A numeric target is standardised, and every class has a row.

    `X_check` holds the features of the held-out rows, whose targets a learner never gets. `seconds` is this
    fold's share of the candidate's time. Whatever a learner decides from the clock goes in `pace`, which the
    folds share and a refit is handed, so that all of them train alike.
    """

    X: Floats
    y: np.ndarray
    weights: Floats
    classes: int
    loss: InnerLoss
    categorical: list[int]
    X_check: Floats
    seed: int
    seconds: float = float("inf")
    pace: Settings = field(default_factory=dict)

    @property
    def outputs(self) -> int:
        return outputs_for(self.classes)


def outputs_for(classes: int) -> int:
    """Raw scores per row: one for a number or for the log-odds of two classes, else one for each class."""
    return classes if classes > 2 else 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Training so far: raw scores for `X_check`, and how to get the form, at a cost of about `upkeep` seconds."""

    iterations: int
    scores: Floats | None
    form: Callable[[], Form]
    upkeep: float = 0.0


@dataclass(frozen=True, eq=False)
class Learner:
    """A family of models.

    `train` yields checkpoints until it is done or no more are wanted, which is after `patience` of them bring
    no gain; with no patience it gives no scores, and the last is kept. `shares` says that its form gives class
    shares where others give log-odds. `lacks` names what is missing from this machine, if anything.
    """

    name: str
    train: Callable[[Lesson, Settings], Iterator[Checkpoint]]
    encoding: Callable[[Settings], Encoding]
    defaults: Settings = field(default_factory=dict)
    space: Space = field(default_factory=dict)
    patience: int | None = None
    shares: bool = False
    lacks: Callable[[], str | None] = lambda: None
    capacity: tuple[str, tuple[float, ...]] | None = None


@dataclass(frozen=True, eq=False)
class Candidate:
    """A learner with all its settings. It may use `time_share` of the workers' time."""

    name: str
    learner: Learner
    changes: Settings = field(default_factory=dict)
    time_share: float = 0.15

    @property
    def settings(self) -> Settings:
        return self.learner.defaults | self.changes
