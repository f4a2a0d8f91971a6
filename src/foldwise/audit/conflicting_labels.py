"""Rows with equal features and different targets, which set a floor under any model's error."""

import numpy as np

from foldwise.audit.sample import Sample, codes_of
from foldwise.data.findings import Finding

_LEAST_SHARE = 0.005


def conflicting_labels(sample: Sample) -> list[Finding]:
    task = sample.task
    if 2 * sample.repeats < _LEAST_SHARE * len(task):
        return []
    twins = codes_of(task.hashes)
    sizes = np.bincount(twins)
    any_target = np.empty(len(sizes), task.y.dtype)
    any_target[twins] = task.y
    rows = int(sizes[np.bincount(twins, task.y != any_target[twins]) > 0].sum())
    if rows < max(2, _LEAST_SHARE * len(task)):
        return []
    if classes := len(task.target.classes):
        pairs, counts = np.unique(twins * classes + task.y, return_counts=True)
        majority = np.zeros(len(sizes), np.int64)
        np.maximum.at(majority, pairs // classes, counts)
        measure, floor = "error_rate", float(1 - majority.sum() / len(task))
        limit = f"No model can get fewer than {floor:.1%} of the rows wrong."
    else:
        scale = np.abs(task.y).max()
        scaled = task.y / scale
        errors = scaled - (np.bincount(twins, scaled) / sizes)[twins]
        measure, floor = "rmse", float(scale * np.sqrt(np.mean(errors**2)))
        limit = f"No model can reach an RMSE below {float(f'{floor:.3g}'):,g} on this table."
    return [
        Finding(
            "conflicting_labels",
            (task.target.name,),
            f"{rows:,} of {len(task):,} rows share all their features with a row whose {task.target.name!r} "
            f"differs. {limit}",
            {"rows": rows, measure: floor},
            "Check those labels, or add a column that tells such rows apart.",
        )
    ]
