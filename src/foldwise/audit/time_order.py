"""Rows that run through time. Random folds then test on a past whose future the model has seen."""

import numpy as np

from foldwise.audit.names import TIMES
from foldwise.audit.sample import Feature, Sample, resemblance
from foldwise.data.findings import Finding

_IN_ORDER = 0.9
_LEAST_MOMENTS = 8


def time_order(sample: Sample) -> list[Finding]:
    """The file is in the order of a date or year, or rows close in date have like targets."""
    if sample.task.roles.time or sample.task.roles.folds:
        return []
    dated = [f for f in sample.scalars() if f.kind == "date"]
    for feature in (*dated, *(f for f in sample.scalars() if f.kind == "number" and f.is_named(TIMES))):
        present = np.flatnonzero(~np.isnan(feature.values))
        if 2 * len(present) < len(sample.y) or len(np.unique(feature.values[present])) < _LEAST_MOMENTS:
            continue
        order = present[np.argsort(feature.values[present], kind="stable")]
        in_order = _share_in_order(feature)
        likeness = resemblance(sample.task, sample.y, order[:-1], order[1:])
        if in_order >= _IN_ORDER:
            seen = f"The rows are in the order of {feature.name!r}."
        elif feature.kind == "date" and likeness >= max(0.3, 4 / np.sqrt(len(order))):
            seen = f"Rows close in {feature.name!r} have like targets."
        else:
            continue
        return [
            Finding(
                "time_order",
                (feature.name,),
                f"{seen} The estimate covers the period seen here, and may flatter a forecast.",
                {"in_order": in_order, "likeness": likeness},
                f"To estimate for later rows, pass --time {feature.name!r}.",
            )
        ]
    return []


def _share_in_order(feature: Feature) -> float:
    """The share of changes that go the commoner way. A series for each shop steps back only between shops."""
    # A long file may start with many rows of one day, and then the sample shows more.
    for values in feature.whole[:200_000], feature.values:
        values = values[~np.isnan(values)]
        up, down = int(np.sum(values[1:] > values[:-1])), int(np.sum(values[1:] < values[:-1]))
        if up + down >= _LEAST_MOMENTS - 1:
            break
    return max(up, down) / max(1, up + down)
