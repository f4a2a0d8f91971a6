"""Several rows for each subject. Random folds then test on subjects that the model has met."""

import numpy as np

from foldwise.arrays import Ints
from foldwise.audit.names import KEYS, PLACES, SUBJECTS, TIMES
from foldwise.audit.sample import Feature, Sample, codes_of, resemblance
from foldwise.data.findings import Finding, listed

_TELLING = KEYS | SUBJECTS | PLACES
_MOST_CANDIDATES = 30


def groups(sample: Sample) -> list[Finding]:
    """A subject column has many values that repeat, and rows that share one have like targets.

    So does any useful category. It takes a name such as `patient_id` as well, or other columns that
    hold still within a subject, or rows that stand together in the file.
    """
    task = sample.task
    if task.roles.group or task.roles.folds:
        return []
    features = list(sample.scalars())
    candidates = [f for f in features if f.kind == "category" or (f.is_whole() and not f.is_named(TIMES))]
    found = []
    tried = 0
    for feature in sorted(candidates, key=lambda feature: not feature.is_named(_TELLING)):
        named = feature.is_named(_TELLING)
        subjects, left, right = _pairs(feature)
        least = 5 if feature.is_named(SUBJECTS) else 10 if named else 20
        if subjects < max(least, 2 * len(task.target.classes)) or len(left) < 15:
            continue
        if (tried := tried + 1) > _MOST_CANDIDATES:
            break
        likeness = resemblance(task, sample.y, left, right)
        if likeness < max(0.05, (2 if named else 3.5) / np.sqrt(len(left))):
            continue
        fixed = [f.name for f in features[:200] if f is not feature and _holds_still(f, left, right)]
        enough = (
            len(fixed) >= (2 if feature.kind == "category" else 3) and 8 * subjects >= len(sample.y) ** 0.5
        )
        if named or enough or _stands_together(feature, likeness, bool(fixed)):
            found.append((named, len(fixed), likeness, feature, fixed))
    if not found:
        return []
    found.sort(key=lambda entry: entry[:3], reverse=True)
    _, _, likeness, feature, fixed = found[0]
    name, subjects = feature.name, len(np.unique(feature.whole))
    still = f", and {listed(fixed, 3)} never change within one" if len(fixed) > 1 else ""
    return [
        Finding(
            "groups",
            (name,),
            f"Rows look repeated by {name!r}: {subjects:,} values have {len(task) / subjects:.1f} rows each"
            f"{still}. The estimate covers new rows for the values seen here, and may flatter new ones.",
            {"groups": subjects, "likeness": likeness, "fixed_within": tuple(fixed[:20])},
            f"To estimate for new ones, pass --group {name!r}.",
        )
    ]


def _pairs(feature: Feature) -> tuple[int, Ints, Ints]:
    """The number of values, and pairs of rows that share one."""
    present = np.flatnonzero(~np.isnan(feature.values))
    order = present[np.argsort(feature.values[present], kind="stable")]
    same = feature.values[order[1:]] == feature.values[order[:-1]]
    return len(order) - int(same.sum()), order[:-1][same], order[1:][same]


def _holds_still(feature: Feature, left: Ints, right: Ints) -> bool:
    one, other = feature.values[left], feature.values[right]
    if np.mean((one != other) & ~(np.isnan(one) & np.isnan(other))) > 0.01:
        return False
    shares = np.bincount(codes_of(one)) / len(one)
    return bool(np.sum(shares**2) < 0.8)


def _stands_together(feature: Feature, likeness: float, fixes_others: bool) -> bool:
    """Whether each value's rows form one run. A file sorted by a measurement has such runs too."""
    if feature.kind != "category" and not fixes_others:
        return False
    head = feature.whole[:50_000]
    head = head[~np.isnan(head)]
    runs = 1 + np.count_nonzero(head[1:] != head[:-1])
    return bool(likeness >= 0.2 and runs <= min(1.05 * len(np.unique(head)), len(head) / 2))
