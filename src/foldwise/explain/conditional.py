"""Subgroups of like rows, within which a column can be shuffled realistically (Molnar and others, 2023)."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise.arrays import Ints
from foldwise.explain.association import Associations, coordinates
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe

_PARTNERS, _LEAF_ROWS, _MOST_LEAVES = 6, 10, 256


def subgroups(probe: Probe, rng: np.random.Generator) -> Callable[[Sequence[Field]], Ints]:
    """For a group of columns, each row's leaf in a tree that predicts them from the columns they go with."""
    from sklearn.tree import DecisionTreeRegressor

    X, associations = probe.X, Associations(probe.fields, probe.X)
    half = rng.permutation(len(X)) % 2 == 0

    def leaves(group: Sequence[Field]) -> Ints:
        strengths = np.max([associations.of(each) for each in group], axis=0)
        closest = [probe.fields[at] for at in np.argsort(-strengths, kind="stable") if strengths[at] > 0]
        partners = [each for each in closest if each not in group][:_PARTNERS]
        if not partners:
            return np.zeros(len(X), np.intp)
        known, wanted = (np.vstack([coordinates(each, X) for each in some]).T for some in (partners, group))
        tree = DecisionTreeRegressor(min_samples_leaf=_LEAF_ROWS, max_leaf_nodes=_MOST_LEAVES, random_state=0)
        # Each half is sorted by the other's tree. A tree would learn its own rows' values, and shuffle too
        # little.
        cells = np.empty(len(X), np.intp)
        for side, rows in enumerate([half, ~half]):
            cells[rows] = 2 * tree.fit(known[~rows], wanted[~rows]).apply(known[rows]) + side
        return cells

    return leaves
