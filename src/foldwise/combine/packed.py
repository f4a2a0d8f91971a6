"""A blend packed for a few rows at a time, so that the calls it takes do not grow with its members."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.abreast import Abreast
from foldwise.prepare.preparation import Preparation
from foldwise.trials.fitted import Fitted, scores_of_shares

#: A preparation, and the models that share it, each with the factor on its answers.
Group = tuple[Preparation, list[tuple[Fitted, Floats]]]


class Packed:
    """It adds the members to `centre` in their order, and so agrees with a batch to the last bit."""

    def __init__(self, groups: Sequence[Group], centre: Floats) -> None:
        preparations, members = [each for each, _ in groups], [one for _, some in groups for one in some]
        widths = np.array([len(each.features) for each in preparations])
        firsts = np.repeat(np.cumsum(widths) - widths, [len(some) for _, some in groups])
        self._preparation, self._centre = Preparation.side_by_side(preparations), centre
        self._forms = Abreast([fitted.form for fitted, _ in members], firsts)
        self._shares = np.flatnonzero([fitted.shares for fitted, _ in members])
        self._factors = np.array([factor for _, factor in members])[:, None]

    def scores(self, X: Floats) -> Floats:
        answers = self._forms.predict(self._preparation.apply(X))
        if len(self._shares):
            answers[:, self._shares] = scores_of_shares(answers[:, self._shares])
        answers *= self._factors
        answers[:, 0] += self._centre
        return np.ascontiguousarray(np.add.accumulate(answers, axis=1)[:, -1])
