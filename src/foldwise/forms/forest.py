"""The forest form: a sum of decision trees."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints
from foldwise.forms.form import laid_out, require, within
from foldwise.forms.nodes import CATEGORICAL, MISSING_RIGHT, NODE
from foldwise.forms.sweep import Sweep
from foldwise.forms.variation import Variation
from foldwise.forms.walk import walk

if TYPE_CHECKING:
    from foldwise.forms.vary_forest import Pieces

# A sweep works on many rows at once, however few there are. Laying one out takes these nanoseconds a split.
_SWEEP_ROWS, _LAYING_OUT = 17, 60


@stored
@dataclass(frozen=True, eq=False)
class Forest:
    """`base`, plus one row of `leaves` from each tree, added from that tree's column of `columns` on."""

    inputs: int
    nodes: Array
    sets: Ints
    roots: Ints
    columns: Ints
    leaves: Floats
    base: Floats

    def __post_init__(self) -> None:
        arrays = self.nodes, self.sets, self.roots, self.columns, self.base
        require(all(map(laid_out, arrays, (NODE, "u4", "i4", "i4", "f8"))), "arrays")
        require(laid_out(self.leaves, "f8", 2) and self.leaves.shape[1], "leaves")
        require(len(self.roots) == len(self.columns), "trees")
        require(within(self.nodes["flags"], 0, (CATEGORICAL | MISSING_RIGHT) + 1), "flags")
        children, features = self.nodes["children"], self.nodes["feature"]
        reached = np.concatenate([children.ravel(), self.roots]).astype(np.int64) + len(self.leaves)
        places = len(self.leaves) + len(self.nodes)
        require(within(reached, 0, places), "children")
        # One parent for each node and leaf means that no walk from a root can loop.
        require((np.bincount(reached, minlength=places) == 1).all(), "parents")
        require(_all_rooted(children), "parents")
        require(within(features, 0, self.inputs), "features")
        require(within(self.columns, 0, self.outputs - self.leaves.shape[1] + 1), "leaves")
        starts = self.nodes["threshold"][self.nodes["flags"] & CATEGORICAL > 0]
        require(((starts >= 0) & (starts < len(self.sets))).all(), "sets")
        words = self.sets[starts.astype(np.intp)]
        require(((words > 0) & (starts + words < len(self.sets))).all(), "sets")

    @property
    def outputs(self) -> int:
        return len(self.base)

    @property
    def cost(self) -> float:
        trees = max(len(self.roots), 1)
        return float(trees * (4 * np.log2(1 + len(self.leaves) / trees) + self.leaves.shape[1]))

    def predict(self, X: Floats) -> Floats:
        """All the kernels add the trees in the same order, so they agree to the last bit."""
        require(X.shape[1] == self.inputs, "width of input")
        if len(X) >= _SWEEP_ROWS and self._has_earned_a_sweep(len(X)) and self._sweep is not None:
            return self._sweep.predict(X, self.columns, self.base)
        return self.walked(X)

    def walked(self, X: Floats) -> Floats:
        """The same, by the kernel that needs no layout. It does not check the width of `X`."""
        out = np.empty((len(X), len(self.base)))
        walk.run(X, self.nodes, self.sets, self.roots, self.columns, self.leaves, self.base, out)
        return out

    def vary(self, X: Floats, variation: Variation) -> Floats:
        from foldwise.forms.vary_forest import vary_forest

        return vary_forest(self, X, variation)

    def shapley(self, X: Floats, background: Floats, players: Ints, count: int) -> Floats | None:
        """Exact values of shape (rows, count, outputs), where input i belongs to player `players[i]`."""
        from foldwise.forms.shapley_forest import forest_shapley

        return forest_shapley(self, X, background, players, count)

    @cached_property
    def splits(self) -> Ints:
        """How many splits test each input."""
        return np.bincount(self.nodes["feature"], minlength=self.inputs)

    @cached_property
    def pieces(self) -> "Pieces":
        from foldwise.forms.vary_forest import Pieces

        return Pieces.of(self)

    @cached_property
    def layout(self) -> Sweep | None:
        return Sweep.lay_out(self.nodes, self.sets, self.roots, self.leaves)

    @cached_property
    def _sweep(self) -> Sweep | None:
        layout = self.layout if Sweep.repays(len(self.nodes), len(self.roots)) else None
        return layout.by_level() if layout and Sweep.repays(len(layout.steps), len(self.roots)) else None

    def _has_earned_a_sweep(self, rows: int) -> bool:
        """Whether walking these rows, and those that came before, would take as long as the layout."""
        vars(self)["_rows"] = rows = rows + vars(self).get("_rows", 0)
        return "layout" in vars(self) or rows * self.cost >= _LAYING_OUT * len(self.nodes)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def joined(
    forests: Sequence[Forest],
    inputs: int,
    seen: Sequence[Ints],
    leaves: Sequence[Floats],
    columns: Sequence[Ints],
    base: Floats,
) -> Forest:
    """All their trees in one forest. Each reads the inputs in its `seen`, and has new leaves and columns."""
    nodes, roots, node_count, leaf_count, set_count = [], [], 0, 0, 0
    for forest, places in zip(forests, seen, strict=True):
        moved = forest.nodes.copy()
        moved["feature"] = places[moved["feature"]]
        moved["threshold"] += set_count * (moved["flags"] & CATEGORICAL > 0)
        moved["children"] += np.where(moved["children"] < 0, -leaf_count, node_count).astype(np.int32)
        nodes.append(moved)
        roots.append(forest.roots + np.where(forest.roots < 0, -leaf_count, node_count))
        node_count, leaf_count = node_count + len(moved), leaf_count + len(forest.leaves)
        set_count += len(forest.sets)
    return Forest(
        inputs=inputs,
        nodes=np.concatenate(nodes),
        sets=np.concatenate([forest.sets for forest in forests]),
        roots=np.concatenate(roots).astype(np.int32),
        columns=np.concatenate(columns).astype(np.int32),
        leaves=np.concatenate(leaves),
        base=base,
    )


def _all_rooted(children: Ints) -> bool:
    """Whether no nodes form a ring apart from the trees, which kernels that visit every node would meet."""
    count = len(children)
    own = np.arange(count, dtype=np.int32)[:, None]
    if ((children < 0) | (children > own)).all():
        return True
    above = np.full(count + 1, count)
    above[children[children >= 0]] = np.nonzero(children >= 0)[0]
    for _ in range(count.bit_length()):
        above = above[above]
    return bool((above == count).all())
