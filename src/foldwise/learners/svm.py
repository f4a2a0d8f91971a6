"""Support vector machines in the dual, by libsvm's SMO, and by the Nyström approximation on large tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.committee import both_sides, committee, pairs_book
from foldwise.forms.expanded import Expanded, Spectrum
from foldwise.forms.form import Form
from foldwise.forms.kernel import KernelSum, dual_weights, from_sklearn_svm
from foldwise.forms.linear import Linear
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Outline, Settings
from foldwise.learners.linear import linear_form, unconverged
from foldwise.prepare.encoding import Encoding
from foldwise.prepare.preparation import Shape
from foldwise.spaces.dimensions import Choice, Integer, Real, When

_COSTS = (0.1, 0.4, 1.5, 6.0, 25.0, 100.0)
_HARD_COST = 1e6
MOST_EXACT_ROWS = 6000
_LANDMARKS = 600
_MOST_NYSTROM_ROWS = 40_000
_MOST_CLASSES = 60


def sigest(X: Floats, rng: np.random.Generator, quantile: float = 0.5) -> float:
    """An RBF kernel's gamma: one over a quantile of the squared distances between random pairs of rows."""
    first, second = rng.integers(len(X), size=(2, 2000))
    squares = np.square(X[first] - X[second]).sum(axis=1)
    return float(1 / np.quantile(squares[squares > 0], quantile)) if squares.any() else 1.0


def _costs(settings: Settings) -> tuple[float, ...]:
    return (
        (_HARD_COST,)
        if settings["margin"] == "hard"
        else _COSTS
        if settings["cost"] is None
        else (settings["cost"],)
    )


def _smo(
    lesson: Lesson, settings: Settings, X: Any, convert: Callable[[Any], Form], **kernel: Any
) -> Iterator[Checkpoint]:
    """`X` is what libsvm is given, and `convert` makes the form of the machine that it fits."""
    from sklearn.svm import SVC, SVR

    machine = SVC(decision_function_shape="ovo") if lesson.classes else SVR(epsilon=settings["tube"])
    machine.set_params(max_iter=max(200 * len(lesson.y), 10**6), **kernel)
    for step, cost in enumerate(_costs(settings), start=1):
        with unconverged():
            machine.set_params(C=cost).fit(X, lesson.y, lesson.weights)
        if settings["margin"] == "hard" and not _is_hard(machine, X, lesson):
            raise ArithmeticError("no hard margin parts these rows, so use margin=soft")
        form = planes = convert(machine)
        if lesson.classes > 2:
            form = committee([planes], "log-odds", both_sides(pairs_book(lesson.classes))[None])
        details = partial(_details, lesson, planes, machine.support_, dual_weights(machine), cost)
        yield Checkpoint.of(step, form, lesson, details)


def _is_hard(machine: Any, X: Any, lesson: Lesson) -> bool:
    """Where rows cannot be parted their weights grow to the cost, but libsvm may run out of steps first."""
    if np.abs(machine.dual_coef_).max() >= _HARD_COST / 2:
        return False
    return not machine.fit_status_ or bool(lesson.classes and (machine.predict(X) == lesson.y).all())


def _details(
    lesson: Lesson, planes: Form, support: Any, duals: tuple[Floats, Floats], cost: float
) -> Settings:
    """The margin is 1 / |w|, and |w|² is the sum over support vectors of weight times decision less bias."""
    squares = (duals[0] * (planes.predict(lesson.X[support]) - duals[1])).sum(axis=0)
    return {
        "cost": cost,
        "support_rows": lesson.rows[support],
        "margins": np.maximum(squares, 1e-300) ** -0.5,
    }


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    rng, kind = np.random.default_rng(lesson.seed), settings["kernel"]
    gamma = settings["gamma"] or sigest(lesson.X, rng, min(settings["width"], 1.0))
    if not lesson.pace.setdefault("nystrom", len(lesson.y) > MOST_EXACT_ROWS):
        kernel = {"kernel": kind, "gamma": gamma, "degree": settings["degree"], "coef0": 1.0}
        yield from _smo(lesson, settings, lesson.X, from_sklearn_svm, **kernel)
        return
    from sklearn.svm import LinearSVC, LinearSVR

    lesson = lesson.at_most(_MOST_NYSTROM_ROWS)
    X, basis, whitening = lesson.X, None, np.eye(0)
    if kind != "linear":
        landmarks = X[rng.choice(len(X), min(_LANDMARKS, len(X)), replace=False)]
        degree = settings["degree"] if kind == "poly" else None
        basis = KernelSum(landmarks, np.zeros((len(landmarks), 1)), np.zeros(1), gamma, degree, 1.0)
        values, vectors = np.linalg.eigh(basis.similarities(landmarks))
        whitening = vectors[:, (kept := values > 1e-6 * values[-1])] / np.sqrt(values[kept])
        X = basis.similarities(X) @ whitening
    options = {"max_iter": 30, "tol": 1e-2, "dual": True, "random_state": lesson.seed}
    machine = LinearSVC(**options) if lesson.classes else LinearSVR(epsilon=settings["tube"], **options)
    for step, cost in enumerate(_costs(settings), start=1):
        with unconverged():
            line = linear_form(machine.set_params(C=cost).fit(X, lesson.y, lesson.weights))
        form = line if basis is None else replace(basis, weights=whitening @ line.weights, bias=line.bias)
        details = {"cost": cost, "margins": 1 / np.linalg.norm(line.weights, axis=0)}
        yield Checkpoint.of(step, form, lesson, details.copy)


def _train_on_gram(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    """Column i holds the similarity to row i, and only the columns of this fold's training rows are read."""
    gram = lesson.X[:, lesson.rows]
    size = np.abs(gram.diagonal()).mean() or 1.0

    def convert(machine: Any) -> Linear:
        duals, bias = dual_weights(machine)
        weights = np.zeros((lesson.X.shape[1], len(bias)))
        np.add.at(weights, lesson.rows[machine.support_], duals / size)
        return Linear(weights, bias)

    return _smo(lesson, settings, gram / size, convert, kernel="precomputed")


def _train_on_strings(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    lesson, features = lesson.at_most(MOST_EXACT_ROWS), lesson.features
    words = (features["shape"] == Shape.RAW) & (features["read"] == 0)
    spectrum = Spectrum(np.where(words, features["column"], -1), max(settings["length"], 1))
    X = spectrum.apply(lesson.X)

    def convert(machine: Any) -> Expanded:
        duals, bias = dual_weights(machine)
        return Expanded(
            len(features), spectrum, Linear(np.ascontiguousarray(X[machine.support_].T @ duals), bias)
        )

    return _smo(lesson, settings, (X @ X.T).toarray(), convert, kernel="precomputed")


def _refuses(outline: Outline, settings: Settings) -> str | None:
    if zero := [name for name in ("cost", "degree") if settings.get(name) == 0]:
        return f"needs a {zero[0]} above zero"
    if outline.classes > _MOST_CLASSES:
        return f"fits a machine for each pair of classes, and takes at most {_MOST_CLASSES}. Try svm-primal"
    return None


def _not_a_gram(outline: Outline, settings: Settings) -> str | None:
    if outline.columns < outline.rows or any(column.kind != "number" for column in outline.schema.columns):
        return f"needs a column of similarities for each of the {outline.rows:,} rows, as foldwise.gram makes"
    return _refuses(outline, settings)


def _no_text(outline: Outline, settings: Settings) -> str | None:
    if all(column.kind != "text" for column in outline.schema.columns):
        return "needs a column of free text, and this table has none"
    return _refuses(outline, settings)


_SHARED = {"cost": None, "margin": "soft", "tube": 0.1}
SVM = Learner(
    name="svm",
    about="A support vector machine with an RBF, polynomial or linear kernel",
    train=_train,
    encoding=lambda settings: Encoding("standard"),
    defaults=_SHARED | {"kernel": "rbf", "width": 0.5, "gamma": 0.0, "degree": 3},
    choices={"kernel": ("rbf", "poly", "linear"), "margin": ("soft", "hard")},
    space={
        "kernel": Choice("rbf", "poly"),
        "width": When("kernel", ("rbf", "poly"), Real(0.02, 0.98)),
        "degree": When("kernel", ("poly",), Integer(2, 4)),
    },
    patience=1,
    form="kernel",
    capacity=("cost", (0.01, 0.1, 1, 10, 100)),
    fidelity="costs",
    gives="margins",
    refuses=_refuses,
)
SVM_GRAM = replace(
    SVM,
    name="svm-gram",
    about="A support vector machine on your own kernel, given as a Gram matrix",
    train=_train_on_gram,
    encoding=lambda settings: Encoding(unscaled=True),
    defaults=_SHARED,
    space={},
    form="linear",
    refuses=_not_a_gram,
    positional=True,
)
SVM_STRING = replace(
    SVM,
    name="svm-string",
    about="A support vector machine with a spectrum kernel on the words of text columns",
    train=_train_on_strings,
    encoding=lambda settings: Encoding("standard", words=True),
    defaults=_SHARED | {"length": 2},
    space={"length": Choice(1, 2, 3)},
    form="expanded",
    refuses=_no_text,
)
