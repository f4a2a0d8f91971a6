"""A classifier's decisions over two columns, with the other columns at their typical values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.regions import regions
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field
from foldwise.explain.subject import Subject
from foldwise.plain import picked
from foldwise.reportable import Reportable

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_MOST_POINTS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Boundary(Reportable):
    """`decisions[i, j]` is the place in `classes` of the decision at `grid[0][i]` and `grid[1][j]`.

    `points` are some rows' values of the two columns, and `outcomes` their true classes where those were
    given.
    """

    columns: tuple[str, str]
    classes: tuple[Any, ...]
    grid: tuple[Floats, Floats]
    decisions: Ints
    points: Floats
    outcomes: Ints | None

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        index = pd.MultiIndex.from_product(self.grid, names=self.columns)
        return pd.DataFrame({"prediction": np.array(self.classes, object)[self.decisions.ravel()]}, index)

    def plot(self) -> "alt.LayerChart":
        note = "Shading is the decision with the other columns at their typical values."
        note += "" if self.outcomes is None else " Dots are rows, coloured by their true class."
        names = [*map(str, self.classes)]
        return regions(
            self.grid,
            self.decisions,
            names,
            self.points,
            self.outcomes,
            self.columns,
            "Decision boundary",
            note,
        )

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "columns", "classes", "grid", "decisions")

    def __repr__(self) -> str:
        return f"Boundary({' by '.join(self.columns)}, {len(np.unique(self.decisions))} classes decided)"


def boundary(
    subject: Subject,
    fields: Sequence[Field],
    pair: Sequence[Field],
    X: Floats,
    y: Ints | None,
    steps: int,
    decide: Callable[[Floats], Ints] | None,
) -> Boundary:
    """`decide` is the model's own rule for probabilities. Without one, the likeliest class is decided."""
    outcome, cells = subject.outcome, X[:, [each.slot for each in pair]]
    if not outcome.classes:
        raise FoldwiseError("this model predicts a number, so it has no boundary. Use pdp on the pair.")
    known = ~np.isnan(cells).any(axis=1)
    if any(each.kind != "number" for each in pair) or not known.any():
        raise FoldwiseError("a boundary is drawn over two columns of numbers. Use pdp on this pair.")
    low, high = np.quantile(cells[known], [0.002, 0.998], axis=0)
    margin = np.where(high > low, (high - low) / 20, 0.5)
    across, up = np.linspace(low - margin, high + margin, max(steps, 2)).T
    rows = np.tile(_typical(fields, X), (len(across) * len(up), 1))
    rows[:, pair[0].slot], rows[:, pair[1].slot] = np.repeat(across, len(up)), np.tile(up, len(across))
    values = subject.predict(rows)
    if len(outcome.classes) == 2:
        values = np.hstack([(outcome.kind == "probability") - values, values])[
            :, :: 1 if outcome.watched else -1
        ]
    decisions = (decide(values) if decide else values.argmax(axis=1)).reshape(len(across), len(up))
    inside = np.flatnonzero(((cells >= low - margin) & (cells <= high + margin)).all(axis=1))
    shown = inside[:: len(inside) // _MOST_POINTS + 1]
    names = pair[0].name, pair[1].name
    return Boundary(
        names, outcome.classes, (across, up), decisions, cells[shown], None if y is None else y[shown]
    )


def _typical(fields: Sequence[Field], X: Floats) -> Floats:
    """The median of each number, the commonest level of each category, and no text."""
    row = np.full(X.shape[1], np.nan)
    for each in fields:
        if each.kind != "text" and len(values := np.sort(X[~np.isnan(X[:, each.slot]), each.slot])):
            row[each.slot] = (
                values[len(values) // 2] if each.on_a_scale else np.bincount(values.astype(int)).argmax()
            )
    return row
