"""The end of a fit: its report and its model go into the run folder."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from foldwise.model.folder import RunFolder
from foldwise.model.many import ManyTargets
from foldwise.model.model import Model
from foldwise.report.bundle import get_ready

# For one target's page, and for each further target that a page has room for.
_SECONDS, _TARGET_SECONDS, _MOST_SECONDS = 0.4, 0.15, 1.2
_MOST_SHARE = 0.25


def start_report(folder: RunFolder, budget: float, targets: int = 1) -> float:
    """Set the slow part of drawing going beside the search, and give the seconds that the rest needs."""
    if not folder.kept:
        return 0.0
    get_ready()
    return min(_SECONDS + _TARGET_SECONDS * (targets - 1), _MOST_SECONDS, _MOST_SHARE * budget)


def conclude(folder: RunFolder, model: Model | ManyTargets, started: float) -> Any:
    """The model with its whole time, saved whatever becomes of the page. A page needs a recipe."""
    stale = False
    try:
        if stale := bool(folder.kept and model.recipe):
            with suppress(KeyboardInterrupt):
                model.report(folder.report)
                stale = False
    finally:
        seconds = round(time.time() - started, 2)
        if isinstance(model, Model):
            model = replace(model, summary=replace(model.summary, seconds=seconds))
        else:
            model = replace(model, seconds=seconds)
        folder.save(model)
        if stale:  # only now, since an earlier page is good for as long as its model is
            folder.report.unlink(missing_ok=True)
    return model
