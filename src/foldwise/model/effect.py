"""How a prediction moves with one column, or with two."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Bools, Floats
from foldwise.charts.style import Columns
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

_TITLES = {
    "ice": "Each row's prediction along",
    "pdp": "Partial dependence on",
    "ale": "Accumulated local effect of",
    "anova": "Functional ANOVA effect of",
}


@stored
@dataclass(frozen=True)
class Axis:
    """A column's grid: numbers, levels or ISO dates, with None for a missing value."""

    name: str
    kind: str
    points: tuple[Any, ...]

    @property
    def grid(self) -> Array:
        return np.array(self.points, {"number": "float64", "date": "datetime64[s]"}.get(self.kind, "object"))


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Effect(Tabular):
    """`values` has an axis for each column, after one for the rows of ICE and before one for several classes.

    `density` is the share of the rows nearest to each point of the grid, and `outside` marks the points that
    lie off the data, where the model is guessing. `scale` says what the values are, and `rows` how many rows
    the density counts. `curves` may hold a few rows' own curves, of shape (rows, points, outputs), to draw.
    """

    method: str
    axes: tuple[Axis, ...]
    values: Floats
    density: Floats
    outside: Bools
    scale: str
    outputs: tuple[str, ...]
    note: str = ""
    rows: int = 0
    curves: Floats | None = None

    @property
    def grid(self) -> Any:
        """The column's values, or for two columns a pair of them."""
        grids = tuple(axis.grid for axis in self.axes)
        return grids[0] if len(grids) == 1 else grids

    @property
    def by_output(self) -> Floats:
        """`values`, with an axis for the outputs even if there is only one."""
        return self.values if len(self.outputs) > 1 else self.values[..., None]

    @property
    def mean(self) -> Floats:
        """Of shape (*grid, outputs): the values, averaged over any rows."""
        return self.by_output.mean(axis=0) if self.method == "ice" else self.by_output

    def merged(self, place: int, which: Bools, name: str) -> "Effect":
        """With some points of the axis at `place` as one, last, whose values are their weighted mean."""
        axis, shares = (
            self.axes[place],
            np.moveaxis(self.density, place, 0).reshape(len(which), -1).sum(axis=1),
        )
        sums = np.vstack([np.eye(len(which))[~which], which])
        means = sums * (shares + 1e-12) / (sums @ (shares + 1e-12))[:, None]

        def mixed(mix: Floats, values: Array, along: int) -> Floats:
            return np.moveaxis(np.tensordot(mix, values, (1, along)), 0, along)

        points = (*(point for point, gone in zip(axis.points, which, strict=True) if not gone), name)
        return replace(
            self,
            axes=(*self.axes[:place], replace(axis, points=points), *self.axes[place + 1 :]),
            values=mixed(means, self.values, place + (self.method == "ice")),
            density=mixed(sums, self.density, place),
            outside=mixed(sums, ~self.outside, place) == 0,
            curves=None if self.curves is None else mixed(means, self.curves, 1),
        )

    def columns(self) -> Columns:
        places = list(np.indices(self.by_output.shape).reshape(self.by_output.ndim, -1))
        rows = {"row": places.pop(0)} if self.method == "ice" else {}
        classes = np.array(self.outputs, object)[places.pop()]
        own = rows | ({"class": classes} if len(self.outputs) > 1 else {})
        cells = tuple(places)
        own |= {"value": self.values.ravel(), "density": self.density[cells], "outside": self.outside[cells]}
        grids = zip(self.axes, places, strict=True)
        return {axis.name + "_" * (axis.name in own): axis.grid[at] for axis, at in grids} | own

    def to_dict(self) -> dict[str, Any]:
        grids = [list(axis.points) for axis in self.axes]
        axes = {"columns": [axis.name for axis in self.axes], "grid": grids[0] if len(grids) == 1 else grids}
        return axes | picked(self, "method", "scale", "outputs", "values", "density", "outside", "note")

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.effects import Curves, curve_chart, surface_chart

        title = f"{_TITLES[self.method]} {self._names}"
        scale = self.scale if self.method in ("ice", "pdp") else f"change in {self.scale}"
        rows = self.by_output if self.method == "ice" else self.curves
        curves = Curves(self.axes, self.mean, self.density, self.outside, self.outputs, rows)
        return (curve_chart if len(self.axes) == 1 else surface_chart)(curves, scale, title, self.note)

    @property
    def _names(self) -> str:
        return " and ".join(axis.name for axis in self.axes)

    def __repr__(self) -> str:
        return f"Effect({self.method} of {self._names}, {self.scale}, values of shape {self.values.shape})"
