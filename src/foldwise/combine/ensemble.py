"""A weighted sum of fitted models' raw scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import count

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Bools, Floats
from foldwise.combine.packed import Group, Packed
from foldwise.data.schema import Schema
from foldwise.forms.forest import Forest
from foldwise.forms.linear import Linear
from foldwise.forms.variation import Variation
from foldwise.kernels import in_chunks
from foldwise.prepare.preparation import Preparation
from foldwise.trials.fitted import Fitted

# Packing pays only if calls of a few rows go on coming, so the first ones do without.
_FEW_ROWS, _UNPACKED_CALLS = 16, 3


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
        if 0 < len(X) <= _FEW_ROWS and next(self._small_calls) >= _UNPACKED_CALLS:
            return self._packed.scores(X)
        return in_chunks(self._scores, X)

    def vary(self, X: Floats, variation: Variation) -> Floats:
        """Raw scores under a variation of the encoded table, which keeps each column's slots together."""
        total = np.zeros((variation.starts[-1], len(X), 1)) + self._centre
        for preparation, members in self._by_preparation:
            features = preparation.apply(X)
            for varied, place in _of_features(variation, preparation, X):
                for fitted, factor in members:
                    total[place] += factor * fitted.linked(fitted.form.vary(features, varied))
        return total

    def shapley(self, X: Floats, background: Floats, columns: int) -> Floats | None:
        """Exact values of the raw scores, of shape (rows, columns, outputs), or None if a member has none."""
        if any(
            fitted.shares or fitted.preparation.paired.any() or not isinstance(fitted.form, Forest | Linear)
            for fitted in (each.fitted for each in self.members)
        ):
            return None
        total = np.zeros((len(X), columns, self._centre.shape[1]))
        for preparation, members in self._by_preparation:
            features, others = preparation.apply(X), preparation.apply(background)
            for fitted, factor in members:
                assert isinstance(fitted.form, Forest | Linear)
                values = fitted.form.shapley(features, others, preparation.features["column"], columns)
                if values is None:
                    return None
                total += factor * values
        return total

    def of_fold(self, fold: int) -> "Ensemble":
        """The blend of one fold's models. Every candidate must have kept its fold models."""
        weights: dict[str, float] = {}
        for member in self.members:
            weights[member.candidate] = weights.get(member.candidate, 0.0) + member.weight
        members = [
            replace(each, weight=weights[each.candidate]) for each in self.members if each.fold == fold
        ]
        return replace(self, members=tuple(members))

    def columns(self, schema: Schema) -> set[str]:
        """The names of those that it reads."""
        return {schema.names[place] for each in self.members for place in each.fitted.preparation.columns}

    def narrowed(self, before: Schema, after: Schema) -> "Ensemble":
        """The same, for a table that has lost some columns which it does not read."""
        if before is after:
            return self
        fitted = [
            replace(m.fitted, preparation=m.fitted.preparation.narrowed(before, after)) for m in self.members
        ]
        return replace(
            self, members=tuple(replace(m, fitted=f) for m, f in zip(self.members, fitted, strict=True))
        )

    def _scores(self, X: Floats) -> Floats:
        total = np.repeat(self._centre, len(X), axis=0)
        for preparation, members in self._by_preparation:
            features = preparation.apply(X)
            for fitted, factor in members:
                total += factor * fitted.unscaled(features)
        return total

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _small_calls(self) -> Iterator[int]:
        return count()

    @cached_property
    def _packed(self) -> Packed:
        return Packed(self._by_preparation, self._centre)

    @cached_property
    def _centre(self) -> Floats:
        return np.sum([member.weight * member.fitted.centre for member in self.members], axis=0)[None]

    @cached_property
    def _by_preparation(self) -> list[Group]:
        """Members that prepare their features alike share that work."""
        groups: dict[tuple[bytes, bytes], Group] = {}
        for member in self.members:
            preparation = member.fitted.preparation
            key = (preparation.features.tobytes(), preparation.tables.tobytes())
            factor = np.array(member.weight * member.fitted.spread)
            groups.setdefault(key, (preparation, []))[1].append((member.fitted, factor))
        return list(groups.values())


def _of_features(
    variation: Variation, preparation: Preparation, X: Floats
) -> Iterator[tuple[Variation, slice | Bools]]:
    """A variation of the table as variations of the features, each with its place in the answer.

    A feature made from two columns differs from row to row, so a group that reaches one is asked alone.
    """
    features, paired = preparation.features, preparation.paired
    whole = variation.through(preparation.apply, features["slot"])
    if not paired.any():
        yield whole, slice(None)
        return
    seconds = np.where(paired, variation.groups[features["second_slot"]], -1)
    alone = np.isin(np.arange(len(variation.points)), [*whole.groups[paired], *seconds])
    if not alone.all():
        numbers = np.append(np.where(alone, -1, np.cumsum(~alone) - 1), -1)
        rest = replace(whole, groups=numbers[whole.groups], points=variation.points[~alone])
        yield rest, np.repeat(~alone, variation.points)
    # The groups share this room, so each variation lasts only until the next is asked for.
    most = variation.points[alone].max(initial=0)
    rows, donors = np.repeat(X[None], most, axis=0), np.zeros((most, len(X), len(features)))
    for group, (inputs, values, place) in enumerate(variation.each()):
        if alone[group] and (points := len(values)):
            reached = (whole.groups == group) | (seconds == group)
            rows[:points, :, inputs] = values
            made = preparation.apply(rows[:points].reshape(-1, X.shape[1]), np.flatnonzero(reached))
            rows[:points, :, inputs] = X[:, inputs]
            donors[:points, :, reached] = made.reshape(points, len(X), reached.sum())
            yield Variation(np.where(reached, 0, -1), variation.points[[group]], donors[:points]), place
