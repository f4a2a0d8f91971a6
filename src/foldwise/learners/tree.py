"""One decision tree, from the most heavily pruned to the whole of it."""

from collections.abc import Iterator

import numpy as np

from foldwise.forms.from_trees import join_trees
from foldwise.learners.growing import grow, grow_multiway
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.prepare.encoding import Encoding
from foldwise.spaces.dimensions import Choice, Integer

# What a leaf must take off the risk to stay, as a share of the root's.
_PRICES = np.append(10.0 ** np.arange(-1.2, -4.3, -0.2), 0.0)


def _train(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    grown = (grow_multiway if settings["branches"] == "each" else grow)(lesson, settings)
    for step, price in enumerate(_PRICES if settings["pruning"] is None else [settings["pruning"]], start=1):
        tree = (grown.pruned(price * grown.risk[0]) if price else grown).smoothed(settings["smoothing"])
        yield Checkpoint.of(step, join_trees([tree], lesson.X.shape[1], np.zeros(lesson.outputs)), lesson)


TREE = Learner(
    name="tree",
    about="One decision tree, pruned by cost and complexity",
    train=_train,
    encoding=lambda settings: Encoding(one_hot=settings["branches"] == "each"),
    defaults={
        "split": "gini",
        "branches": "two",
        "depth": 0,
        "leaf_rows": 5,
        "pruning": None,
        "smoothing": 1.0,
    },
    choices={"split": ("gini", "information"), "branches": ("two", "each")},
    space={"split": Choice("gini", "information"), "leaf_rows": Integer(1, 60, log=True)},
    patience=5,
    form="forest",
    capacity=("pruning", (0.1, 0.03, 0.01, 0.003, 0.001, 0.0001)),
    fidelity="pruning steps",
    gives="shares",
    readable=True,
)
