"""Classes with too few rows to learn, or to measure."""

import numpy as np

from foldwise.data.findings import Finding, counted
from foldwise.data.task import Task

FEW_ROWS = 10


def rare_class(task: Task) -> list[Finding]:
    """In a tiny table every class has few rows, so a class must also be small beside the others."""
    if not (classes := task.target.classes):
        return []
    counts = np.bincount(task.y, minlength=len(classes))
    rare = np.flatnonzero(counts < np.clip(counts.mean() / 2, FEW_ROWS / 2, FEW_ROWS))
    if not rare.size:
        return []
    named = ", ".join(f"{classes[at]!r} has {counted(counts[at], 'row')}" for at in rare[:5])
    more = f", and {len(rare) - 5} more classes are as small" if len(rare) > 5 else ""
    return [
        Finding(
            "rare_class",
            (task.target.name,),
            f"In {task.target.name!r}, {named}{more}. That is too few to learn or to measure well.",
            {"counts": {str(classes[at]): int(counts[at]) for at in rare}},
            "Correct it if it is a misspelling. Otherwise merge it with another class, or collect more rows.",
        )
    ]
