"""A candidate as fitted on one fold."""

from dataclasses import dataclass

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.forms.forest import Forest
from foldwise.forms.linear import Linear
from foldwise.forms.network import Network
from foldwise.prepare.preparation import Preparation

# A class that no tree voted for is still given this share.
_LEAST_SHARE = 0.004


@stored
@dataclass(frozen=True, eq=False)
class Fitted:
    """Raw scores are `centre + spread * form(preparation(X))`, with logs taken if the form gives `shares`."""

    preparation: Preparation
    form: Forest | Linear | Network
    shares: bool
    centre: Floats
    spread: float

    def scores(self, X: Floats) -> Floats:
        return self.centre + self.spread * self.unscaled(self.preparation.apply(X))

    def unscaled(self, features: Floats) -> Floats:
        return self.linked(self.form.predict(features))

    def linked(self, raw: Floats) -> Floats:
        """The form's answers on the scale on which members are added up."""
        if not self.shares:
            return raw
        if raw.shape[-1] == 1:
            return np.log((raw + _LEAST_SHARE) / (1 + _LEAST_SHARE - raw))
        return np.log(raw + 2 * _LEAST_SHARE / raw.shape[-1])
