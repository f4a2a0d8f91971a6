"""A small tree that imitates a model's answers, read out as rules in the user's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field
from foldwise.explain.grids import grid_for

_FOLDS = 5
_LARGEST = 1e30
Step = tuple[int, bool]  # a node, and whether the way goes left


@dataclass(frozen=True)
class Rule:
    """Where all the `conditions` hold, which is in `share` of the rows, the tree answers `values`."""

    conditions: tuple[str, ...]
    values: tuple[float, ...]
    share: float
    columns: frozenset[str]

    @property
    def text(self) -> str:
        return " and ".join(self.conditions) or "always"


class Rules:
    """A tree of at most `leaves` leaves. It splits on numbers, dates and common levels."""

    def __init__(self, fields: Sequence[Field], X: Floats, answers: Floats, leaves: int) -> None:
        from sklearn.tree import DecisionTreeRegressor

        if leaves < 2:
            raise FoldwiseError(f"a tree needs at least 2 leaves, not {leaves}.")
        self._inputs: list[tuple[Field, float]] = [(each, 0.0) for each in fields if each.on_a_scale]
        self._opposites: dict[Field, float] = {}
        for each in (each for each in fields if each.kind == "category"):
            levels = grid_for(each, X, 2).tolist()
            self._opposites |= {each: levels[0]} if len(levels) == 2 else {}
            self._inputs += [(each, level) for level in levels[len(levels) == 2 :]]
        if not self._inputs:
            raise FoldwiseError("a tree needs a column of numbers, dates or categories to split on.")
        self._design, self._answers, self._gaps = self._inputs_of(X), answers, np.isnan(X).sum(axis=0) > 0
        self._settings = {
            "max_leaf_nodes": leaves,
            "min_samples_leaf": max(5, len(X) // 100),
            "random_state": 0,
        }
        self._model = DecisionTreeRegressor(**self._settings).fit(self._design, answers)
        self.by_leaf = dict(self._below(0, []))

    def rule_for(self, row: Floats) -> Rule:
        return self.by_leaf[int(self._model.apply(self._inputs_of(row[None]))[0])]

    def held_out(self, rng: np.random.Generator) -> Floats:
        """For each row, the answer of a like tree that was grown without it."""
        part: Ints = rng.permutation(len(self._design)) % _FOLDS
        guesses = np.empty_like(self._answers)
        for fold in np.unique(part):
            tree = type(self._model)(**self._settings).fit(
                self._design[part != fold], self._answers[part != fold]
            )
            guesses[part == fold] = tree.predict(self._design[part == fold]).reshape(-1, guesses.shape[1])
        return guesses

    def _inputs_of(self, X: Floats) -> Floats:
        design = np.empty((len(X), len(self._inputs)), np.float32, order="F")
        for at, (each, level) in enumerate(self._inputs):
            cells = X[:, each.slot]
            if each.on_a_scale:
                design[:, at] = cells.clip(-_LARGEST, _LARGEST)
            else:
                design[:, at] = cells == level if level == level else np.isnan(cells)
        return design

    def _below(self, node: int, way: list[Step]) -> list[tuple[int, Rule]]:
        tree = self._model.tree_
        if (left := int(tree.children_left[node])) >= 0:
            right = int(tree.children_right[node])
            return self._below(left, [*way, (node, True)]) + self._below(right, [*way, (node, False)])
        by_field: dict[Field, list[Step]] = {}
        for step in way:
            by_field.setdefault(self._inputs[tree.feature[step[0]]][0], []).append(step)
        conditions = [
            (self._range if f.on_a_scale else self._levels)(f, steps) for f, steps in by_field.items()
        ]
        share = float(tree.n_node_samples[node] / tree.n_node_samples[0])
        values, names = tuple(tree.value[node].ravel().tolist()), frozenset(each.name for each in by_field)
        return [(node, Rule(tuple(conditions), values, share, names))]

    def _range(self, field: Field, steps: list[Step]) -> str:
        tree = self._model.tree_
        low = max((tree.threshold[node] for node, left in steps if not left), default=-np.inf)
        high = min((tree.threshold[node] for node, left in steps if left), default=np.inf)
        if low == np.inf or (low, high) == (-np.inf, np.inf):
            return f"{field.name} is {'missing' if low == np.inf else 'not missing'}"
        above, below = (field.spelled(float(end)) if np.isfinite(end) else "" for end in (low, high))
        if above and below:
            text = f"{above} < {field.name} <= {below}"
        else:
            text = f"{field.name} > {above}" if above else f"{field.name} <= {below}"
        missing = self._gaps[field.slot] and all(
            tree.missing_go_to_left[node] == left for node, left in steps
        )
        return f"({text} or missing)" if missing else text

    def _levels(self, field: Field, steps: list[Step]) -> str:
        tested: dict[bool, list[str]] = {False: [], True: []}
        for node, left in steps:
            tested[left].append(field.spelled(self._inputs[self._model.tree_.feature[node]][1]))
        if tested[False]:
            return f"{field.name} is {tested[False][0]}"
        if field in self._opposites:
            return f"{field.name} is {field.spelled(self._opposites[field])}"
        return f"{field.name} is {'none of' if tested[True][1:] else 'not'} {', '.join(tested[True])}"


def r_squared(answers: Floats, guesses: Floats) -> float:
    spread = float(np.square(answers - answers.mean(axis=0)).sum())
    return 1 - float(np.square(answers - guesses).sum()) / spread if np.ptp(answers, axis=0).any() else 1.0
