"""Support vector machines and the perceptron, trained by scikit-learn's stochastic gradient descent."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from foldwise.forms.expanded import Expanded, Products
from foldwise.forms.linear import Linear
from foldwise.learners.learner import CLASSES, Checkpoint, Learner, Lesson, Settings
from foldwise.learners.linear import linear_form, penalties, unconverged
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice, Real

# For classes, and for numbers.
_LOSSES = {
    "hinge": ("hinge", "epsilon_insensitive"),
    "squared-hinge": ("squared_hinge", "squared_epsilon_insensitive"),
    "huber-hinge": ("modified_huber", "huber"),
}
_PATH = 10.0 ** np.arange(0, -6.0, -1)
_UPDATES = 100_000
_MOST_TERMS = 5000
_MOST_CELLS = 30_000_000


def sgd_path(lesson: Lesson, settings: Settings) -> Iterator[Linear]:
    """Averaged SGD under ever weaker penalties, with a step that suits the rows' length."""
    from sklearn.linear_model import SGDClassifier, SGDRegressor

    rate = settings["rate"] / (1 + np.einsum("ri,ri->", lesson.X, lesson.X) / len(lesson.X))
    epochs = int(np.clip(_UPDATES // len(lesson.X), 5, 100))
    options = {
        "learning_rate": "constant",
        "eta0": rate,
        "average": len(lesson.X),
        "tol": None,
        "max_iter": epochs,
    }
    loss = _LOSSES[settings["loss"]][not lesson.classes]
    machine = (
        SGDClassifier(loss) if lesson.classes else SGDRegressor(loss, epsilon=1.0 if loss == "huber" else 0.1)
    )
    machine.set_params(random_state=lesson.seed, **options)
    for penalty in penalties(settings, _PATH):
        with unconverged():
            machine.set_params(alpha=penalty).fit(lesson.X, lesson.y, sample_weight=lesson.weights)
        yield linear_form(machine)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    inputs, degree = lesson.X.shape[1], max(settings["degree"], 1)
    if degree == 1:
        for step, line in enumerate(sgd_path(lesson, settings), start=1):
            yield Checkpoint.of(step, line, lesson, partial(_margins, line))
        return
    if (count := math.comb(inputs + degree, degree) - 1) > _MOST_TERMS:
        raise ArithmeticError(f"degree {degree} makes {count:,} terms, over the limit of {_MOST_TERMS:,}")
    products = Products(np.array(list(combinations_with_replacement(range(-1, inputs), degree))[1:]))
    lesson = lesson.at_most(_MOST_CELLS // count)
    for step, line in enumerate(sgd_path(replace(lesson, X=products.apply(lesson.X)), settings), start=1):
        yield Checkpoint.of(step, Expanded(inputs, products, line), lesson, partial(_margins, line))


def _margins(line: Linear) -> Settings:
    with np.errstate(divide="ignore"):
        return {"margins": 1 / np.linalg.norm(line.weights, axis=0)}


def _train_perceptron(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    from sklearn.linear_model import SGDClassifier

    machine = SGDClassifier("perceptron", penalty=None, learning_rate="constant", eta0=1.0)
    machine.set_params(average=settings["averaged"], random_state=np.random.RandomState(lesson.seed))
    for epoch in range(1, max(settings["epochs"], 1) + 1):
        machine.partial_fit(lesson.X, lesson.y, np.arange(lesson.classes), lesson.weights)
        line = linear_form(machine)
        # Only its direction means anything.
        length = np.linalg.norm(line.weights) / math.sqrt(line.outputs) or 1.0
        yield Checkpoint.of(epoch, Linear(line.weights / length, line.bias / length), lesson)


SVM_PRIMAL = Learner(
    name="svm-primal",
    about="A linear support vector machine trained by SGD, on polynomial features if asked",
    train=_train,
    encoding=lambda settings: Encoding("robust"),
    defaults={"loss": "hinge", "penalty": None, "degree": 1, "rate": 0.1},
    choices={"loss": tuple(_LOSSES)},
    space={"loss": Choice(*_LOSSES), "rate": Real(0.01, 0.3, log=True)},
    patience=2,
    form="linear",
    fidelity="penalties",
    capacity=("penalty", (1, 0.1, 0.01, 0.001, 0.00001)),
    gives="margins",
)
PERCEPTRON = Learner(
    name="perceptron",
    about="Rosenblatt's perceptron, with its weights averaged over the steps",
    tasks=CLASSES,
    train=_train_perceptron,
    encoding=lambda settings: Encoding("standard"),
    defaults={"epochs": 30, "averaged": True},
    patience=4,
    form="linear",
    fidelity="epochs",
    gives="margins",
)
