"""Classes of very different sizes."""

import numpy as np

from foldwise.data.findings import Finding
from foldwise.data.task import Task

_RATIO = 9


def imbalance(task: Task) -> list[Finding]:
    if not (classes := task.target.classes):
        return []
    counts = np.bincount(task.y, minlength=len(classes))
    large, small = counts.argmax(), counts.argmin()
    if counts[large] < _RATIO * counts[small]:
        return []
    return [
        Finding(
            "imbalance",
            (task.target.name,),
            f"{classes[large]!r} has {counts[large]:,} rows and {classes[small]!r} has {counts[small]:,}. "
            f"Always answering {classes[large]!r} is {counts[large] / len(task):.1%} accurate.",
            {"counts": {str(label): int(count) for label, count in zip(classes, counts, strict=True)}},
            "Judge the model by log loss, AUC or balanced accuracy, not by accuracy.",
        )
    ]
