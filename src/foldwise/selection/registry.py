"""Every way of selecting columns, by name."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Ints
from foldwise.errors import FoldwiseError, check_choice
from foldwise.prepare.sample import Sample
from foldwise.selection import filters, stepwise
from foldwise.selection.evidence import Evidence

# The setting that gives the number of columns a candidate keeps.
KEEP = "keep"
_FILTERS = {"pearson": filters.pearson, "mutual-information": filters.information, "lasso": filters.lasso}
_STEPWISE = {"forward": stepwise.forward, "backward": stepwise.backward}
METHODS: dict[str, Callable[[Evidence], Ints]] = {**_FILTERS, **_STEPWISE}
# Stepwise methods take the best of the columns by correlation, up to this many features.
_MOST_STEPWISE = 400
_RAMPS = 4


@dataclass(frozen=True)
class Selector:
    """A method, and the number of columns to `keep` if the user gave one."""

    method: str
    keep: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Selector":
        method, colon, count = (part.strip() for part in str(text).lower().replace("_", "-").partition(":"))
        check_choice("selection method", method, METHODS)
        if colon and not (count.isdecimal() and int(count)):
            raise FoldwiseError(
                f"in --select {text}, the number of columns must be a whole number from 1 up."
            )
        return cls(method, int(count) if colon else None)

    def __str__(self) -> str:
        return self.method if self.keep is None else f"{self.method}:{self.keep}"

    def rank(self, sample: Sample, bends: bool) -> Ints:
        """All the columns, best first. If the learner `bends`, so may a stepwise method's model."""
        evidence = Evidence.of(sample)
        if self.method in _FILTERS:
            return _FILTERS[self.method](evidence)
        screened = filters.pearson(evidence)
        features = np.cumsum(np.bincount(evidence.columns, minlength=len(screened))[screened])
        short = screened[: max(1, np.searchsorted(features, _MOST_STEPWISE, side="right"))]
        ramps = _RAMPS if bends and _RAMPS * len(short) <= min(_MOST_STEPWISE, len(sample.y) / 3) else 0
        if ramps or len(short) < len(screened):
            evidence = Evidence.of(sample, ramps, short)
        ranked = _STEPWISE[self.method](evidence)
        return np.append(ranked, screened[~np.isin(screened, ranked)])
