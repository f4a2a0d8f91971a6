"""The user's columns, and where each one lies in the matrix of numbers that the methods work on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.charts.effects import spelled
from foldwise.data.dates import MICROSECONDS_A_DAY
from foldwise.data.findings import listed
from foldwise.data.schema import Schema
from foldwise.data.table import match_names
from foldwise.errors import FoldwiseError, suggest
from foldwise.model.effect import Axis

OTHER = "(other)"


@dataclass(frozen=True, eq=False)
class Field:
    """A "number", a "date" in days, a "category" as its place in `levels`, or "text" in `width` slots."""

    name: str
    kind: str
    slot: int
    levels: list[Any] = field(default_factory=list)
    ordered: bool = False
    width: int = 1

    @property
    def slots(self) -> slice:
        return slice(self.slot, self.slot + self.width)

    @property
    def on_a_scale(self) -> bool:
        return self.kind in ("number", "date")

    def axis(self, points: Floats) -> Axis:
        return Axis(self.name, self.kind, tuple(map(self.value, points.tolist())))

    def value(self, cell: float) -> Any:
        """A cell in the user's own terms: a number, a level, an ISO date, or None if it is missing."""
        if cell != cell:
            return None
        if self.kind == "category":
            return self.levels[int(cell)] if cell < len(self.levels) else OTHER
        if self.kind == "date":
            moment = np.datetime64(round(cell * 86_400), "s")
            return str(moment).removesuffix("T00:00:00")
        return cell

    def spelled(self, cell: float) -> str:
        return spelled(self.value(cell))

    def stated(self, cell: float) -> str:
        """`age = 31`. Text is kept only as hashes, so it goes by its name alone."""
        return self.name if self.kind == "text" else f"{self.name} = {self.spelled(cell)}"

    def cells(self, values: Any) -> Floats:
        """The user's own values of this column as cells."""
        import pandas as pd

        if self.kind == "category":
            places = {str(level): float(at) for at, level in enumerate(self.levels)}
            places |= {level: float(at) for at, level in enumerate(self.levels)}
            cells = [np.nan if pd.isna(v) else places.get(v, places.get(str(v))) for v in values]
            if None in cells:
                wrong = str(list(values)[cells.index(None)])
                raise FoldwiseError(
                    f"{self.name!r} has no level {wrong!r}. {suggest(wrong, map(str, self.levels))}"
                )
            return np.array(cells, np.float64)
        try:
            return days_since_1970(values) if self.kind == "date" else np.asarray(values, np.float64)
        except (TypeError, ValueError):
            raise FoldwiseError(f"{self.name!r} holds {self.kind}s, not {listed(values, 3)}.") from None


def days_since_1970(values: Any) -> Floats:
    import pandas as pd

    moments = pd.DatetimeIndex(pd.to_datetime(values, utc=True, format="ISO8601")).as_unit("us")
    return np.where(moments.isna(), np.nan, moments.asi8 / MICROSECONDS_A_DAY)


def fields_of(schema: Schema) -> list[Field]:
    return [
        Field(column.name, column.kind, slot, list(column.levels), width=column.width)
        for column, slot in zip(schema.columns, schema.starts, strict=True)
    ]


def find_fields(fields: Sequence[Field], wanted: Any) -> list[Field]:
    """The columns that a name, a position, or several of them stand for."""
    by_name = {each.name: each for each in fields}
    found = []
    for name in [wanted] if isinstance(wanted, str | Integral) else wanted:
        if isinstance(name, Integral) and str(name) not in by_name and 0 <= int(name) < len(fields):
            found.append(fields[int(name)])
        else:
            exact = by_name.get(str(name))
            found.append(exact or by_name[match_names([str(name)], by_name, "the model")[0]])
    if len(set(found)) < len(found) or not found:
        raise FoldwiseError(f"give different columns, and at least one, not {wanted!r}.")
    return found


def owners(groups: Sequence[Sequence[Field]], width: int) -> Ints:
    """For each slot, the group that it belongs to, or -1."""
    owner = np.full(width, -1, np.int64)
    for number, group in enumerate(groups):
        for each in group:
            owner[each.slots] = number
    return owner
