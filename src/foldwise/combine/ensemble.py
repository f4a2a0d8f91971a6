"""A weighted sum of fitted models' raw scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Floats
from foldwise.kernels import in_chunks
from foldwise.prepare.preparation import Preparation
from foldwise.trials.fitted import Fitted


@stored
@dataclass(frozen=True, eq=False)
class Member:
    """One fold's model of a candidate, or with no `fold`, its refit on all rows."""

    candidate: str
    fold: int | None
    weight: float
    fitted: Fitted


def fold_members(candidate: str, weight: float, models: Sequence[Fitted]) -> list[Member]:
    return [Member(candidate, fold, weight / len(models), model) for fold, model in enumerate(models)]


@stored
@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Member, ...]

    def scores(self, X: Floats) -> Floats:
        """Raw scores of shape (rows, outputs) for an encoded table."""
        return in_chunks(self._scores, X)

    def _scores(self, X: Floats) -> Floats:
        total = np.repeat(self._centre, len(X), axis=0)
        for preparation, members in self._by_preparation:
            features = preparation.apply(X)
            for fitted, factor in members:
                total += factor * fitted.unscaled(features)
        return total

    @cached_property
    def _centre(self) -> Floats:
        return np.sum([member.weight * member.fitted.centre for member in self.members], axis=0)[None]

    @cached_property
    def _by_preparation(self) -> list[tuple[Preparation, list[tuple[Fitted, Floats]]]]:
        """Members that prepare their features alike share that work."""
        groups: dict[tuple[bytes, bytes], tuple[Preparation, list[tuple[Fitted, Floats]]]] = {}
        for member in self.members:
            preparation = member.fitted.preparation
            key = (preparation.features.tobytes(), preparation.tables.tobytes())
            factor = np.array(member.weight * member.fitted.spread)
            groups.setdefault(key, (preparation, []))[1].append((member.fitted, factor))
        return list(groups.values())
