"""Row numbers and unique keys. In a file sorted by its target they would predict it, and only there."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.audit.names import KEYS, NUMBERINGS, TIMES
from foldwise.audit.sample import Feature, Sample, surplus
from foldwise.data.findings import Finding

_LEAST_ROWS = 10
_LEAST_RUN = 50
_UNIQUE_SHARE = 0.95


def identifier(features: list[Feature], sample: Sample) -> list[Finding]:
    findings = []
    for feature in features:
        if not _may_be_key(feature):
            continue
        values = feature.whole[~np.isnan(feature.whole)]
        different = _count_different(values, feature)
        rows = len(values)
        if different < _UNIQUE_SHARE * rows and len(sample.features) > 2:
            # A row that was copied brings its key along.
            hashes = sample.task.hashes[~np.isnan(feature.whole)]
            rows = max(different, len(hashes) - surplus(hashes), rows // 3)
        if different < max(_LEAST_ROWS, _UNIQUE_SHARE * rows) or 2 * len(values) < len(feature.whole):
            continue
        if feature.kind == "category" or _numbers_rows(feature, values, different, rows, sample):
            option = "--categorical" if feature.kind == "category" else "--numeric"
            findings.append(
                Finding(
                    "identifier",
                    (feature.name,),
                    f"{feature.name!r} looks like a row number or key, with {different:,} different values "
                    f"in {len(feature.whole):,} rows. It is left out.",
                    {"distinct": different, "rows": len(feature.whole)},
                    f"If it is a real measurement, keep it with {option} {feature.name!r}.",
                )
            )
    return findings


def _may_be_key(feature: Feature) -> bool:
    if feature.kind != "category" and not (feature.is_whole() and not feature.is_named(TIMES)):
        return False
    values = feature.values[~np.isnan(feature.values)]
    return 3 * _count_different(values, feature) >= len(values) >= _LEAST_ROWS


def _count_different(values: Floats, feature: Feature) -> int:
    """Levels too rare to be kept share one code, and each counts as a value of its own."""
    rare = values == len(feature.column.levels) if feature.kind == "category" else np.zeros(len(values), bool)
    return len(values) - surplus(values[~rare])


def _numbers_rows(feature: Feature, values: Floats, different: int, rows: int, sample: Sample) -> bool:
    if feature.is_named(KEYS | NUMBERINGS):
        return True
    if len(sample.features) == 1:
        return False
    if len(values) >= _LEAST_RUN and (values[1:] > values[:-1]).all() and _sorted_by_class(sample):
        return True
    # Measurements drawn from so narrow a range would collide, as birthdays do. Keys never do.
    expected_collisions = rows**2 / 2 / (float(values.max()) - float(values.min()) + 1)
    return expected_collisions >= 8 and rows - different <= min(expected_collisions / 20, rows / 100)


def _sorted_by_class(sample: Sample) -> bool:
    return int(np.count_nonzero(np.diff(sample.y))) < len(sample.task.target.classes)
