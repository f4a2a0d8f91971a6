"""What `fit` keeps so that a report can be drawn without the table."""

from dataclasses import dataclass

from foldwise.archive import stored
from foldwise.arrays import Floats, Ints
from foldwise.evaluation.coverage import Coverage
from foldwise.evaluation.weak_spots import WeakSpots
from foldwise.metrics.estimate import Estimate


@stored
@dataclass(frozen=True, eq=False)
class Review:
    """The held-out predictions in everyday measures, with the weight and the independent unit of each.

    `class_rows` counts the training rows of each class, and `clock` says when each candidate finished.
    `reach` is the median width of a 90% prediction interval.
    """

    scores: dict[str, Estimate]
    baselines: dict[str, float]
    weights: Floats | None
    unit_kind: str
    units: Ints
    class_rows: tuple[int, ...]
    weak_spots: WeakSpots
    coverage: Coverage | None
    reach: float | None
    clock: dict[str, float]


@stored
@dataclass(frozen=True)
class Recipe:
    """How to repeat a run. The `command` names files without their folders."""

    command: str
    repeatable: bool
    versions: dict[str, str]
    fingerprint: str
    date: str
