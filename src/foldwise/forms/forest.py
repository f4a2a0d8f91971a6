"""The forest form: a sum of decision trees."""

from dataclasses import dataclass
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

# Below this many rows, laying out a sweep costs more than it saves.
_SWEEP_ROWS = 128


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
        """Both kernels add the trees in the same order, so they agree to the last bit."""
        require(X.shape[1] == self.inputs, "width of input")
        out = np.empty((len(X), len(self.base)))
        if len(X) >= _SWEEP_ROWS and self._sweep is not None:
            self._sweep.predict(X, self.columns, self.base, out)
        else:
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

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_sweep", "layout", "pieces")
        }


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
