"""Greedy selection, with replacement, of a weighted mean of candidates' raw scores."""

from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats

_STEPS = 16
# After the first steps only this many candidates stay in the running: those that would help the most.
_SHORTLIST = 8
_OPEN_STEPS = 3
MOST_MEMBERS = 5


def greedy_blend(scores: Floats, losses: Callable[[Floats], Floats]) -> Floats:
    """Weights for scores of shape (candidates, rows, outputs).

    `losses` gives one loss for each such slice.
    """
    counts, total = np.zeros(len(scores)), np.zeros_like(scores[0])
    running, field = np.arange(len(scores)), scores
    best, least = counts, np.inf
    for step in range(1, _STEPS + 1):
        tried = np.nan_to_num(losses((field + total) / step), nan=np.inf)
        chosen = int(tried.argmin())
        counts[running[chosen]] += 1
        total += field[chosen]
        if step == 1 or tried[chosen] < least:
            best, least = counts / step, tried[chosen]
        members = counts[running] > 0
        full = members.sum() >= MOST_MEMBERS
        if step == _OPEN_STEPS or (full and not members.all()):
            kept = np.sort(np.lexsort((tried, ~members))[: MOST_MEMBERS if full else _SHORTLIST])
            running, field = running[kept], field[kept]
    return best
