"""What a search found, as plain data."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.charts.style import Columns
from foldwise.data.findings import counted
from foldwise.errors import FoldwiseError
from foldwise.metrics.tabular import Tabular
from foldwise.plain import records
from foldwise.search.importance import FEWEST_RESULTS, importance

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_NOTABLE = 0.05


@stored
@dataclass(frozen=True)
class Evaluation:
    """Some settings, trained to a `fidelity`. It took `seconds`, and ended when the run's `clock` read so.

    `candidate` is the same for the evaluations that carry on one training. `cost` is the share of a full
    training that this one added. A failure's `value` is NaN, and its `status` gives the reason.
    """

    number: int
    candidate: str
    value: float
    fidelity: float
    cost: float
    seconds: float
    clock: float
    status: str
    settings: dict[str, Any]


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Tabular):
    """Every evaluation of a search. `points` places each on the axes `names` of a `Cube`."""

    search: str
    measure: str
    higher_is_better: bool
    evaluations: tuple[Evaluation, ...]
    names: tuple[str, ...]
    options: Ints
    points: Floats
    interrupted: bool = False

    @property
    def best(self) -> dict[str, Any]:
        """The best settings among those that were trained furthest."""
        return dict(self._leader.settings)

    @property
    def value(self) -> float:
        """Their value. If values are noisy, the best of many runs lucky."""
        return self._leader.value

    @property
    def fidelity(self) -> float:
        return self._leader.fidelity

    def columns(self) -> Columns:
        """A setting that has the name of another column gets an underscore."""
        own = [name for name in Evaluation.__dataclass_fields__ if name != "settings"]
        return {name: [getattr(each, name) for each in self.evaluations] for name in own} | {
            name + "_" * (name in own): [each.settings.get(name) for each in self.evaluations]
            for name in self.names
        }

    @property
    def progress(self) -> "pd.DataFrame":
        """The best value so far at the highest fidelity, by the clock and by the cost in full trainings."""
        import pandas as pd

        return pd.DataFrame(self._progress())

    @cached_property
    def importance(self) -> dict[str, float]:
        """Each setting's share of the variation among the results, largest first.

        It is of the fidelity that has most results, and is empty if those show no pattern. What the shares
        leave of 1 is unexplained.
        """
        values, fidelities = np.array([(e.value, e.fidelity) for e in self.evaluations]).reshape(-1, 2).T
        levels = [(fidelities == level) & np.isfinite(values) for level in np.unique(fidelities)[::-1]]
        if (some := max(levels, key=np.count_nonzero, default=np.empty(0, bool))).sum() < FEWEST_RESULTS:
            return {}
        shares = importance(self.points[some], self.options, values[some])
        order = np.argsort(-shares, kind="stable") if shares.sum() >= _NOTABLE else ()
        return {self.names[at]: round(float(shares[at]), 4) for at in order}

    def plot(self, what: str = "progress") -> "alt.LayerChart":
        """The "progress" over time, or the settings' "importance"."""
        from foldwise.charts.contributions import contribution_bars
        from foldwise.charts.progress import progress_chart

        if what == "progress":
            note = f"Each dot is a candidate of {self.search}, and the line is the best so far."
            return progress_chart(self._progress(), self.measure, "Progress of the search", note)
        if what != "importance":
            raise FoldwiseError(f"plot shows 'progress' or 'importance', not {what!r}.")
        if not (shown := {name: 100 * share for name, share in self.importance.items() if share}):
            raise FoldwiseError("these results do not show which settings mattered. Search for longer.")
        note = f"Together they explain {sum(shown.values()):.0f}% of the differences between the results."
        shares = np.array(list(shown.values()))
        return contribution_bars(list(shown), shares, "Percent explained", "Settings that mattered", note)

    def to_dict(self) -> dict[str, Any]:
        """An option that JSON cannot hold is given by its repr."""
        rows = [
            vars(each)
            | {"value": each.value if math.isfinite(each.value) else None, "settings": _plain(each.settings)}
            for each in self.evaluations
        ]
        leader = self._leader if self._finalists else None
        return {
            "search": self.search,
            "measure": self.measure,
            "higher_is_better": self.higher_is_better,
            "best": leader and _plain(leader.settings),
            "value": leader and leader.value,
            "fidelity": leader and leader.fidelity,
            "interrupted": self.interrupted,
            "importance": self.importance,
            "progress": records(self._progress()),
            "table": rows,
        }

    @cached_property
    def _finalists(self) -> list[Evaluation]:
        done = [each for each in self.evaluations if math.isfinite(each.value)]
        highest = max((each.fidelity for each in done), default=0)
        return [each for each in done if each.fidelity == highest]

    @property
    def _leader(self) -> Evaluation:
        if not self._finalists:
            raise FoldwiseError("no candidate of this search finished, so none is best.")
        return (max if self.higher_is_better else min)(self._finalists, key=lambda each: each.value)

    def _progress(self) -> Columns:
        ended = sorted(self.evaluations, key=lambda each: each.clock)
        spent = dict(zip((e.number for e in ended), np.cumsum([e.cost for e in ended]), strict=True))
        finalists = sorted(self._finalists, key=lambda each: each.clock)
        values = np.array([each.value for each in finalists])
        return {
            "clock": [each.clock for each in finalists],
            "cost": [spent[each.number] for each in finalists],
            "candidate": [each.candidate for each in finalists],
            "value": values,
            "best": (np.maximum if self.higher_is_better else np.minimum).accumulate(values),
        }

    def __str__(self) -> str:
        candidates = len({each.candidate for each in self.evaluations})
        text = f"{self.search} tried {counted(candidates, 'candidate')}"
        if not self._finalists:
            return f"{text}, and none finished."
        if len(self._finalists) < candidates:
            text += f", and took {len(self._finalists):,} to fidelity {self.fidelity:.3g}"
        best = ", ".join(f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in self.best.items())
        text += f". The best {self.measure}, uncorrected for luck, was {self.value:.4g}, with {best}."
        leading = [f"{name} ({share:.0%})" for name, share in self.importance.items() if share >= _NOTABLE]
        return text + f" What mattered most: {', '.join(leading[:4])}." * bool(leading)

    def __repr__(self) -> str:
        found = f", best {self.measure} {self.value:.4g} at {self.best}" if self._finalists else ""
        return f"Tuning({self.search}, {len(self.evaluations)} evaluations{found})"


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    simple = records({"value": list(settings.values())})
    return {
        name: row["value"] if isinstance(row["value"], str | int | float | None) else repr(row["value"])
        for name, row in zip(settings, simple, strict=True)
    }
