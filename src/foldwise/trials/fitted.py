"""A candidate as fitted on one fold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

import foldwise.forms.stored  # noqa: F401
from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.forms.form import Form, require
from foldwise.prepare.preparation import Preparation

# A class that no tree voted for is still given this share.
LEAST_SHARE = 0.004


@stored
@dataclass(frozen=True, eq=False)
class Fitted:
    """Raw scores are `centre + spread * form(preparation(X))`, with logs taken if the form gives `shares`."""

    preparation: Preparation
    form: Form
    shares: bool
    centre: Floats
    spread: float
    details: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.form.inputs == len(self.preparation.features), "width of input")

    def scores(self, X: Floats) -> Floats:
        return self.centre + self.spread * self.unscaled(self.preparation.apply(X))

    def unscaled(self, features: Floats) -> Floats:
        return self.linked(self.form.predict(features))

    def linked(self, raw: Floats) -> Floats:
        """The form's answers on the scale on which members are added up."""
        return scores_of_shares(raw) if self.shares else raw


def scores_of_shares(shares: Floats) -> Floats:
    if shares.shape[-1] == 1:
        return np.log((shares + LEAST_SHARE) / (1 + LEAST_SHARE - shares))
    return np.log(shares + 2 * LEAST_SHARE / shares.shape[-1])
