"""What a learner declares, what it is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.data.schema import Schema
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError, suggest
from foldwise.forms.form import Form
from foldwise.metrics.inner import InnerLoss
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Space
from foldwise.splits.structure import Structure

Settings = dict[str, Any]
CLASSES, NUMBERS = ("classification",), ("regression",)
#: The entry of a `pace` that says whether the clock made a learner take a rougher course.
HURRIED = "hurried"


@dataclass(frozen=True, eq=False)
class Outline:
    """What a learner may know of the whole table before it is split. `classes` is 0 for regression."""

    schema: Schema
    y: np.ndarray
    classes: int

    @classmethod
    def of(cls, task: Task) -> "Outline":
        return cls(task.schema, task.y, len(task.target.classes))

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def columns(self) -> int:
        return len(self.schema.columns)


@dataclass(frozen=True, eq=False)
class Lesson:
    """One fold's prepared training rows.

    Every class has a row, and a numeric target is `centre + spread * y`.

    `X_check` holds the features of the held-out rows, whose targets a learner never gets. `features` says how
    each was prepared, and `rows` where each row stands in the user's table. `seconds` is this fold's share of
    the candidate's time. Whatever a learner decides from the clock goes in `pace`, which the folds share and
    a refit is handed, so that all of them train alike.
    """

    X: Floats
    y: np.ndarray
    weights: Floats
    classes: int
    loss: InnerLoss
    categorical: list[int]
    X_check: Floats
    seed: int
    seconds: float
    pace: Settings
    features: Array
    structure: Structure
    rows: Ints
    centre: float = 0.0
    spread: float = 1.0

    @property
    def outputs(self) -> int:
        return outputs_for(self.classes)

    @property
    def targets(self) -> Floats:
        """The target in the shape of a form that gives shares: its value, or whether it is each class."""
        return np.eye(self.classes)[self.y] if self.classes > 2 else self.y[:, None].astype(float)

    def take(self, rows: Ints, weights: Floats | None = None, **changes: Any) -> "Lesson":
        """A lesson on some of the rows. A class that they lack keeps one row, with a faint weight."""
        weights = self.weights[rows] if weights is None else weights
        if self.classes:
            firsts = np.unique(self.y, return_index=True)[1]
            kept = firsts[np.bincount(self.y[rows], minlength=self.classes) == 0]
            rows, weights = (
                np.append(rows, kept),
                np.append(weights, np.full(len(kept), 0.01 * weights.mean())),
            )
        taken = {
            "X": self.X[rows],
            "y": self.y[rows],
            "rows": self.rows[rows],
            "weights": weights / weights.mean(),
        }
        return replace(self, structure=self.structure.take(rows), **taken | changes)

    def at_most(self, count: int) -> "Lesson":
        """This lesson, or a random sample of it."""
        if len(self.y) <= count:
            return self
        return self.take(np.sort(np.random.default_rng(self.seed).choice(len(self.y), count, replace=False)))


def outputs_for(classes: int) -> int:
    """Raw scores per row: one for a number or for the log-odds of two classes, else one for each class."""
    return classes if classes > 2 else 1


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """Training so far: what the form gives for `X_check`, and how to get it, at a cost of `upkeep` seconds.

    `details` gives whatever else a user may want to know. The form's answers times `slope`, plus `shift`, are
    raw scores.
    """

    iterations: int
    scores: Floats | None
    form: Callable[[], Form]
    upkeep: float = 0.0
    details: Callable[[], Settings] = dict
    slope: float = 1.0
    shift: Floats | float = 0.0

    @classmethod
    def of(
        cls, iterations: int, form: Form, lesson: Lesson, details: Callable[[], Settings] = dict
    ) -> "Checkpoint":
        """For a form that is already made."""
        return cls(iterations, form.predict(lesson.X_check), partial(_itself, form), details=details)


def _itself(form: Form) -> Form:
    return form


@dataclass(frozen=True)
class Computed:
    """A default that depends on the table, with its `formula` in words."""

    formula: str
    value: Callable[[Outline], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Learner:
    """A family of models.

    `train` yields checkpoints until it is done or no more are wanted, which is after `patience` of them bring
    no gain; with no patience it need give no scores, and the last is kept. `fidelity` names what they count.
    For classes, the `form` `gives` "log-odds", "shares", or "margins" on a scale of its own.

    `defaults` holds every setting. None there leaves the choice to the checkpoints. `choices` lists the
    values of those that are words, and the search varies those in `space`. `capacity` names the setting that
    governs flexibility, with values from the simplest model to the most flexible.

    `lacks` names what is missing from this machine, and `refuses` says why a table will not do, if either is
    so. An `automatic` learner is in the default search. A `readable` one can print itself. A `positional` one
    needs every column in its place. One that is built on another learner gives `around`, which builds it
    anew.

    For each cell of its features it holds `cell_bytes`, its copy and the lesson's together, and needs about
    `cell_seconds` to learn well. On a large table these set how many rows it is given.
    """

    name: str
    train: Callable[[Lesson, Settings], Iterator[Checkpoint]]
    encoding: Callable[[Settings], Encoding]
    defaults: Settings = field(default_factory=dict)
    space: Space = field(default_factory=dict)
    patience: int | None = None
    about: str = ""
    tasks: tuple[str, ...] = CLASSES + NUMBERS
    form: str = ""
    fidelity: str = ""
    gives: str = "log-odds"
    choices: dict[str, tuple[str, ...]] = field(default_factory=dict)
    lacks: Callable[[], str | None] = lambda: None
    refuses: Callable[[Outline, Settings], str | None] = lambda outline, settings: None
    capacity: tuple[str, tuple[float, ...]] | None = None
    automatic: bool = False
    readable: bool = False
    positional: bool = False
    around: "Callable[[Learner], Learner] | None" = None
    cell_bytes: float = 16
    cell_seconds: float = 1e-6

    def fixing(self, **settings: Any) -> "Learner":
        """The same learner with some settings given, which the search then leaves alone."""
        for name, value in settings.items():
            self._check(name, value)
        space = {name: span for name, span in self.space.items() if name not in settings}
        return replace(self, defaults=self.defaults | settings, space=space)

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise learners --json` prints."""
        settings = {
            name: {
                "default": value.formula if isinstance(value, Computed) else value,
                "choices": list(self.choices.get(name, ())),
                "searched": str(self.space[name]) if name in self.space else None,
            }
            for name, value in self.defaults.items()
        }
        plain = ("name", "about", "tasks", "form", "fidelity", "automatic", "readable")
        return {name: getattr(self, name) for name in plain} | {"lacks": self.lacks(), "settings": settings}

    def _check(self, name: str, value: Any) -> None:
        if name not in self.defaults:
            known = suggest(name, self.defaults) if self.defaults else "It has none."
            raise FoldwiseError(f"{self.name} has no setting {name!r}. {known}")
        default = self.defaults[name]
        if name in self.choices:
            sound, wanted = value in self.choices[name], f"one of {', '.join(self.choices[name])}"
        elif isinstance(default, bool):
            sound, wanted = isinstance(value, bool), "true or false"
        elif isinstance(default, str):
            sound, wanted = isinstance(value, str | int), "a word"
        else:
            sound = isinstance(value, Real) and not isinstance(value, bool) and 0 <= value < 1e300  # type: ignore[operator]
            sound, wanted = sound and (type(default) is not int or value % 1 == 0), "a number from zero up"
            wanted = wanted.replace("number", "whole number") if type(default) is int else wanted
        if not sound:
            raise FoldwiseError(f"the setting {name} of {self.name} is {wanted}, not {value!r}.")

    def __repr__(self) -> str:
        return f"Learner({self.name})"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A learner with all its settings. It may use `time_share` of the workers' time."""

    name: str
    learner: Learner
    changes: Settings = field(default_factory=dict)
    time_share: float = 0.15

    def settings_for(self, outline: Outline) -> Settings:
        settings = self.learner.defaults | self.changes
        return {name: v.value(outline) if isinstance(v, Computed) else v for name, v in settings.items()}

    def refusal(self, outline: Outline) -> str | None:
        """Why it cannot take this table, as a sentence, or None if it can."""
        learner = self.learner
        if ("classification" if outline.classes else "regression") not in learner.tasks:
            wanted, held = ("numbers", "classes") if outline.classes else ("classes", "numbers")
            return f"{learner.name} predicts only {wanted}, and this target holds {held}."
        reason = learner.refuses(outline, self.settings_for(outline))
        return reason and f"{learner.name} {reason}."
