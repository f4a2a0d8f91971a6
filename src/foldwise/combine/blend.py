"""Greedy selection, with replacement, of a weighted mean of candidates' raw scores."""

from collections.abc import Callable

import numpy as np

from foldwise.arrays import Floats

_STEPS = 20
MOST_MEMBERS = 6
# After the first steps only the candidates that would help most stay in the running: as many as fit in a
# number of scores, or at least a few.
_OPEN_STEPS, _SHORTLIST_CELLS, _SHORTLIST = 3, 60_000, 8
# The share of the loss that is worth paying to predict 2.7 times as fast, and the nanoseconds for a row
# below which speed matters little.
_PRICE, _QUICK = 2e-3, 50_000


def greedy_blend(scores: Floats, losses: Callable[[Floats], Floats], work: Floats | None = None) -> Floats:
    """Weights for scores of shape (candidates, rows, outputs).

    `losses` gives one loss for each such slice. A candidate must earn its `work`, its nanoseconds for a row.
    """
    work = np.zeros(len(scores)) if work is None else work
    counts, total = np.zeros(len(scores)), np.zeros_like(scores[0])
    running, field = np.arange(len(scores)), scores
    best, least = counts, np.inf
    for step in range(1, _STEPS + 1):
        slowness = np.log1p((work @ (counts > 0) + (work * (counts == 0))[running]) / _QUICK)
        tried = losses((field + total) / step)
        tried = np.nan_to_num(tried + _PRICE * np.abs(tried) * slowness, nan=np.inf)
        chosen = int(tried.argmin())
        counts[running[chosen]] += 1
        total += field[chosen]
        if step == 1 or tried[chosen] < least:
            best, least = counts / step, tried[chosen]
        members = counts[running] > 0
        full = members.sum() >= MOST_MEMBERS
        if step == _OPEN_STEPS or (full and not members.all()):
            count = MOST_MEMBERS if full else max(_SHORTLIST, _SHORTLIST_CELLS // total.size)
            kept = np.sort(np.lexsort((tried, ~members))[:count])
            running, field = running[kept], field[kept]
    return best
