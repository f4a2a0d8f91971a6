"""Many classes from learners of two: one against the rest, one against one, and error-correcting codes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Ints
from foldwise.forms.committee import LINKS, both_sides, committee, pairs_book
from foldwise.forms.form import Form
from foldwise.learners.code_books import climbed_book, usual_length
from foldwise.learners.ensembles import built_on
from foldwise.learners.learner import CLASSES, Checkpoint, Computed, Learner, Lesson, Outline, Settings
from foldwise.learners.linear import LINEAR

_MOST_PROBLEMS = 500
Book = Callable[[int, Settings], Ints]


def _train(make_book: Book, base: Learner, lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    """A class scores the log-likelihood of its code word. The members advance in step."""
    book = make_book(lesson.classes, settings)
    members = []
    for place, column in enumerate(book.T):
        sides = column[lesson.y]
        halves = replace(
            lesson, y=(sides > 0).astype(np.int64), classes=2, seed=(lesson.seed + place) % 2**31
        )
        halves = halves if sides.all() else halves.take(np.flatnonzero(sides))
        members.append(base.train(replace(halves, seconds=lesson.seconds / book.shape[1]), settings))
    link = "log-shares" if base.gives == "shares" else "log-odds"
    mixing = np.array([both_sides(column[:, None]) for column in book.T])
    mixing = mixing if lesson.classes > 2 else np.diff(mixing)

    def form(reached: tuple[Checkpoint, ...]) -> Form:
        return committee([each.form() for each in reached], link, mixing)

    for reached in zip(*members, strict=False):
        scores: Any = None
        if base.patience is not None:
            scores = sum(
                LINKS[link](np.asarray(each.scores)) @ mix for each, mix in zip(reached, mixing, strict=True)
            )
        upkeep = sum(each.upkeep for each in reached)
        yield Checkpoint(
            reached[0].iterations, scores, partial(form, reached), upkeep, partial(dict, code_book=book)
        )


def _coded(name: str, about: str, make_book: Book, defaults: Settings, base: Learner) -> Learner:
    def refuses(outline: Outline, settings: Settings) -> str | None:
        if name == "one-vs-one" and (pairs := outline.classes * (outline.classes - 1) // 2) > _MOST_PROBLEMS:
            return f"would fit {pairs:,} models, over the limit of {_MOST_PROBLEMS}. Try ecoc"
        if name == "ecoc" and not outline.classes <= 2 ** settings["code_length"] <= 2**_MOST_PROBLEMS:
            return f"needs a code_length that tells {outline.classes} classes apart, up to {_MOST_PROBLEMS}"
        if "classification" not in base.tasks:
            return f"needs a base learner that predicts classes, which {base.name} does not"
        return base.refuses(replace(outline, classes=2), settings)

    around = partial(_coded, name, about, make_book, defaults)
    declared = {"name": name, "about": about, "tasks": CLASSES, "gives": "margins", "refuses": refuses}
    return built_on(base, partial(_train, make_book), around, defaults, {}, **declared)


def _climbed(classes: int, settings: Settings) -> Ints:
    """The same book on every fold."""
    return climbed_book(classes, int(settings["code_length"]), np.random.default_rng(0))


ONE_VS_REST = _coded(
    "one-vs-rest",
    "Any learner, logistic regression by default, on each class against the rest",
    lambda classes, settings: (2 * np.eye(classes, dtype=np.int64) - 1)[:, classes == 2 :],
    {},
    LINEAR,
)
ONE_VS_ONE = _coded(
    "one-vs-one",
    "Any learner, logistic regression by default, on each pair of classes",
    lambda classes, settings: pairs_book(classes),
    {},
    LINEAR,
)
ECOC = _coded(
    "ecoc",
    "Any learner, logistic regression by default, on error-correcting output codes",
    _climbed,
    {"code_length": Computed("5 log₂ of the classes", lambda outline: usual_length(max(outline.classes, 2)))},
    LINEAR,
)
