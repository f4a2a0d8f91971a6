"""A decision list by sequential covering: the best leaf of a short tree becomes a rule, and its rows go."""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.committee import Committee
from foldwise.forms.from_trees import Tree, join_trees
from foldwise.learners.growing import Grown, grow
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Integer

_SMOOTHING_ROWS = 2.0


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    inputs, targets, left = lesson.X.shape[1], lesson.targets, np.arange(len(lesson.y))
    overall = np.average(targets, axis=0, weights=lesson.weights)
    options = {
        "split": "information",
        "depth": max(settings["conditions"], 1),
        "leaf_rows": settings["leaf_rows"],
    }
    rules: list[Tree] = []
    answers: list[Floats] = []

    def answer(rows: np.ndarray) -> Floats:
        weights = lesson.weights[rows]
        return (weights @ targets[rows] + _SMOOTHING_ROWS * overall) / (weights.sum() + _SMOOTHING_ROWS)

    # Every fold yields as often, so that one which runs out of rows does not end the others.
    for step in range(1, max(settings["rules"], 1) + 1):
        if (
            len(left) >= 2 * settings["leaf_rows"]
            and len((grown := grow(lesson.take(left), options)).risk) > 1
        ):
            rule = _best_rule(grown, len(rules))
            covered = join_trees([rule], inputs, np.zeros(len(rules) + 1)).predict(lesson.X[left])[:, -1] > 0
            if covered.any() and not covered.all():
                rules, answers, left = [*rules, rule], [*answers, answer(left[covered])], left[~covered]
        always = Tree(
            np.full(1, -1),
            np.full(1, -1),
            np.zeros(1, int),
            np.zeros(1),
            np.ones(1, bool),
            np.ones((1, 1)),
            len(rules),
        )
        tests = join_trees([*rules, always], inputs, np.zeros(len(rules) + 1))
        mixing = np.array([[*answers, answer(left)]])
        form = Committee(inputs, (tests,), (np.arange(inputs),), "largest", mixing, np.zeros(lesson.outputs))
        yield Checkpoint.of(step, form, lesson)


def _best_rule(grown: Grown, column: int) -> Tree:
    """The leaf whose rows are most alike, allowing for few rows, as a tree that gives 1 there and else 0."""
    tree, leaves = grown.tree, np.flatnonzero(grown.tree.left < 0)
    doubt = 0.1 * grown.mass[0]
    impurity = (grown.risk[leaves] + doubt * grown.risk[0] / grown.mass[0]) / (grown.mass[leaves] + doubt)
    best = leaves[impurity.argmin()]
    # A price that only the best leaf's forebears can pay prunes every other branch.
    forebears, node = np.zeros(len(tree.left)), best
    while node:
        node = int(np.flatnonzero((tree.left == node) | (tree.right == node))[0])
        forebears[node] = 2.0 * len(tree.left)
    marked = Tree(
        tree.left,
        tree.right,
        tree.feature,
        tree.threshold,
        tree.missing_left,
        np.eye(len(tree.left))[:, [best]],
    )
    path = Grown(marked, grown.mass, forebears).pruned(1.0).tree
    return Tree(path.left, path.right, path.feature, path.threshold, path.missing_left, path.values, column)


RULES = Learner(
    name="rules",
    about="An ordered list of if-then rules",
    train=_train,
    encoding=lambda settings: Encoding(),
    defaults={"rules": 30, "conditions": 3, "leaf_rows": 8},
    space={"conditions": Integer(1, 4), "leaf_rows": Integer(3, 60, log=True)},
    patience=5,
    form="committee",
    capacity=("conditions", (1, 2, 3, 4, 6)),
    fidelity="rules",
    gives="shares",
    readable=True,
)
