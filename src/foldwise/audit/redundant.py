"""Columns that copy an earlier one: exactly, in other units, or under other labels."""

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.audit.sample import Feature
from foldwise.data.findings import Finding, listed

_LEAST_ROWS_FOR_RECODING = 30


def redundant(features: list[Feature], protected: frozenset[str]) -> list[Finding]:
    originals: dict[tuple[bool, bytes], list[Feature]] = {}
    copies: dict[str, str] = {}
    for feature in sorted(features, key=lambda feature: feature.name not in protected):
        outline = np.round(_canonical(feature, feature.values), 5) + 0.0
        alike = originals.setdefault((feature.kind == "category", outline.tobytes()), [])
        # Sparse columns often agree on a sample, so only the first few are compared in full.
        original = next((other for other in alike[:5] if _same(other, feature)), None)
        if original and feature.name not in protected:
            copies[feature.name] = original.name
        else:
            alike.append(feature)
    if not copies:
        return []
    if len(copies) == 1:
        message = f"{listed(copies)} is a copy of {listed(copies.values())}. It is left out."
    else:
        message = (
            f"{listed(copies)} are copies of {listed(copies.values())}, in that order. They are left out."
        )
    remedy = "Nothing is lost. To keep a copy instead, name its original in --ignore."
    return [Finding("redundant", tuple(copies), message, {"copy_of": copies}, remedy)]


def _same(one: Feature, other: Feature) -> bool:
    if np.array_equal(one.whole, other.whole, equal_nan=True):
        return one.column.levels == other.column.levels or len(one.whole) >= _LEAST_ROWS_FOR_RECODING
    if len(one.whole) < _LEAST_ROWS_FOR_RECODING:
        return False
    left, right = _canonical(one, one.whole), _canonical(other, other.whole)
    # Beside one huge value all others scale to nearly nothing, so their order must agree as well.
    return bool(np.allclose(left, right, rtol=0, atol=1e-9)) and _ordered_alike(one.values, other.values, one)


def _ordered_alike(left: Floats, right: Floats, feature: Feature) -> bool:
    if feature.kind in ("category", "text"):
        return True
    ordered = right[np.argsort(left, kind="stable")]
    ordered = ordered[~np.isnan(ordered)]
    return bool((ordered[1:] >= ordered[:-1]).all() or (ordered[1:] <= ordered[:-1]).all())


def _canonical(feature: Feature, values: Floats) -> Array:
    """The column with its labels, or its origin and scale, taken away. Missing is -2."""
    missing = np.isnan(values)
    if feature.kind == "text" or missing.all():
        return np.where(missing, -2.0, values)
    if feature.kind == "category":
        _, first, codes = np.unique(values, return_index=True, return_inverse=True)
        return np.where(missing, -2.0, first[codes])
    offsets = values / 2 - values[np.argmin(missing)] / 2
    if not (reach := np.nanmax(np.abs(offsets))):
        return np.where(missing, -2.0, 0.0)
    return np.where(missing, -2.0, offsets / np.copysign(reach, offsets[np.argmax(np.abs(offsets) > 0)]))
