"""Columns that say the same in every row."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.audit.sample import Feature
from foldwise.data.findings import Finding, listed


def constant(features: list[Feature]) -> list[Finding]:
    """A column that is one value or else blank is not constant: the blanks may tell."""
    names = tuple(f.name for f in features if _never_varies(f.values) and _never_varies(f.whole))
    if not names:
        return []
    verb, pronoun = ("is", "It is") if len(names) == 1 else ("are", "They are")
    message = f"{listed(names)} {verb} the same, or blank, in every row. {pronoun} left out."
    return [
        Finding("constant", names, message, {"count": len(names)}, "Check the export if you expected values.")
    ]


def _never_varies(values: Floats) -> bool:
    return bool(((values == values[0]) | (np.isnan(values) & np.isnan(values[0]))).all())
