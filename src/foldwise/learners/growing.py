"""Growing one decision tree, with two branches at each split or one for each category, and pruning it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.forms.from_trees import Tree, for_float32_inputs
from foldwise.learners.learner import Lesson, Settings
from foldwise.prepare.preparation import Read


@dataclass(frozen=True)
class Grown:
    """A tree whose every node has its mean target, the weight of its rows, and its `risk` were it a leaf.

    The risk is weight times impurity. A node comes before its children.
    """

    tree: Tree
    mass: Floats
    risk: Floats

    def pruned(self, price: float) -> "Grown":
        """The subtree with the least risk plus `price` for each leaf (Breiman's cost-complexity pruning)."""
        tree, least = self.tree, self.risk + price
        splits, levels = tree.left >= 0, _levels(tree, tree.left >= 0)
        for level in reversed(levels):
            parents = level[splits[level]]
            below = least[tree.left[parents]] + least[tree.right[parents]]
            splits[parents] = below < least[parents]
            least[parents] = np.minimum(below, least[parents])
        kept = np.concatenate(_levels(tree, splits))
        renamed = np.zeros(len(splits), np.int64)
        renamed[kept] = np.arange(len(kept))
        left, right = (np.where(splits, renamed[side], -1)[kept] for side in (tree.left, tree.right))
        rest = (part[kept] for part in (tree.feature, tree.threshold, tree.missing_left, tree.values))
        return Grown(Tree(left, right, *rest), self.mass[kept], self.risk[kept])

    def smoothed(self, rows: float) -> Tree:
        """Each node's mean, drawn towards the root's as if by this many more rows."""
        values, mass = self.tree.values, self.mass[:, None]
        return replace(self.tree, values=(mass * values + rows * values[0]) / (mass + rows))


def _levels(tree: Tree, splits: Bools) -> list[Ints]:
    levels: list[Ints] = [np.zeros(1, np.int64)]
    while len(parents := levels[-1][splits[levels[-1]]]):
        levels.append(np.concatenate([tree.left[parents], tree.right[parents]]))
    return levels


def library_tree(lesson: Lesson, criterion: str = "gini", random_cuts: bool = False, **options: Any) -> Any:
    """scikit-learn's tree for this lesson's task, not yet fitted."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    options = {"random_state": lesson.seed, "splitter": "random" if random_cuts else "best"} | options
    return (
        DecisionTreeClassifier(criterion=criterion, **options)
        if lesson.classes
        else DecisionTreeRegressor(**options)
    )


def grow(lesson: Lesson, settings: Settings) -> Grown:
    """Two branches at each split, by scikit-learn."""
    from sklearn import config_context

    criterion = "entropy" if settings["split"] == "information" else "gini"
    options = {"max_depth": settings["depth"] or None, "min_samples_leaf": max(settings["leaf_rows"], 1)}
    with config_context(skip_parameter_validation=True):
        nodes = library_tree(lesson, criterion, **options).fit(lesson.X, lesson.y, lesson.weights).tree_
    values, mass = (
        nodes.value.reshape(nodes.node_count, -1)[:, -lesson.outputs :],
        nodes.weighted_n_node_samples,
    )
    threshold, missing_left = for_float32_inputs(nodes.threshold), nodes.missing_go_to_left.astype(bool)
    tree = Tree(nodes.children_left, nodes.children_right, nodes.feature, threshold, missing_left, values)
    return Grown(tree, mass, mass * nodes.impurity)


def grow_multiway(lesson: Lesson, settings: Settings) -> Grown:
    """One branch for each category, as in ID3, stored as a chain of splits from the commonest level on."""
    flags, targets = lesson.features["read"] == Read.EQUALS, lesson.targets
    columns = lesson.features["column"]
    categories = [np.flatnonzero(flags & (columns == column)) for column in np.unique(columns[flags])]
    numbers, nodes = np.flatnonzero(~flags), []
    # Each entry is a node to be: its rows, its depth, and the rest of the chain that it lies on.
    queue: list[tuple[Ints, int, list[int]]] = [(np.arange(len(targets)), 0, [])]

    def risk(rows: Ints) -> float:
        return _risk(targets[rows], lesson.weights[rows], settings["split"] if lesson.classes else "")

    def best_split(rows: Ints) -> tuple[list[int], float, bool]:
        """The features to test in turn, their threshold, and where a missing value goes."""
        least, best = risk(rows) - 1e-9, (list[int](), 0.5, True)
        for features in categories:
            on = lesson.X[np.ix_(rows, features)] > 0.5
            large = [at for at in np.argsort(-on.sum(axis=0), kind="stable") if on[:, at].sum() >= fewest]
            branches = [*(rows[on[:, at]] for at in large), rows[~on[:, large].any(axis=1)]]
            if large and (left := sum(risk(some) for some in branches if len(some))) < least:
                least, best = (
                    left,
                    (features[large[: len(large) - (not len(branches[-1]))]].tolist(), 0.5, True),
                )
        if len(numbers):
            part = replace(
                lesson, X=lesson.X[np.ix_(rows, numbers)], y=lesson.y[rows], weights=lesson.weights[rows]
            )
            stump = grow(part, settings | {"depth": 1})
            if len(stump.risk) > 1 and stump.risk[1:].sum() < least:
                best = [numbers[stump.tree.feature[0]]], stump.tree.threshold[0], stump.tree.missing_left[0]
        return best

    fewest = max(settings["leaf_rows"], 1)
    for rows, depth, chain in queue:  # the list grows as it is read, breadth first
        threshold, missing_left, weights, left = 0.5, True, lesson.weights[rows], -1
        if (
            not chain
            and len(rows) >= 2 * fewest
            and depth < (settings["depth"] or np.inf)
            and risk(rows) > 1e-9
        ):
            chain, threshold, missing_left = best_split(rows)
        if chain:
            values, left = lesson.X[rows, chain[0]], len(queue)
            goes_left = (values <= threshold) | (np.isnan(values) & missing_left)
            queue += [
                (rows[goes_left], depth + (len(chain) == 1), chain[1:]),
                (rows[~goes_left], depth + 1, []),
            ]
        mean = np.average(targets[rows], axis=0, weights=weights)
        nodes.append(
            (left, chain[0] if chain else 0, threshold, missing_left, mean, weights.sum(), risk(rows))
        )
    lefts, tested, thresholds, missing, means, mass, risks = map(np.array, zip(*nodes, strict=True))
    return Grown(
        Tree(lefts, np.where(lefts < 0, -1, lefts + 1), tested, thresholds, missing, means), mass, risks
    )


def _risk(targets: Floats, weights: Floats, split: str) -> float:
    """In scikit-learn's units: weight times the variance, the Gini impurity, or the entropy in bits."""
    mean = weights @ targets / weights.sum()
    if not split:
        return float(weights @ np.square(targets[:, 0] - mean))
    shares = mean if len(mean) > 1 else np.append(mean, 1 - mean)
    shares = shares[shares > 0]
    return float(weights.sum() * (shares @ (1 - shares) if split == "gini" else -shares @ np.log2(shares)))
