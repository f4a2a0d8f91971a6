"""The top reasons for every row's prediction: Shapley values, roughly, at a price that suits a whole file."""

from functools import cached_property

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.coalitions import in_batches, there_and_back, walked
from foldwise.explain.fields import fields_of
from foldwise.explain.subject import Subject, of_model
from foldwise.explain.typical import typical_rows
from foldwise.model.model import Model


def background_for(model: Model, X: Floats) -> Floats:
    """The rows that `fit` made up to stand for the training table, or else some made up from `X`."""
    return model.explanation.typical if model.explanation else typical_rows(X, np.random.default_rng(0))


class Reasons:
    """One walk from each background row, each on one fold's models. All rows take the same walks."""

    def __init__(self, model: Model, count: int) -> None:
        if count < 1:
            raise FoldwiseError(f"--reasons is a whole number from 1 up, not {count}.")
        self._model, self._fields = model, fields_of(model.schema)
        self._count = min(count, len(self._fields))
        self._background: Floats | None = None

    def columns(self, X: Floats, values: Floats) -> dict[str, list[str | None]]:
        """`reason_1` on, as `age = 31 (+0.12)`: the change in the number, or in a class's probability."""
        columns: dict[str, list[str | None]] = {f"reason_{rank + 1}": [] for rank in range(self._count)}
        if not len(X) or not self._count:
            return columns
        parts = self.parts(X, values)
        for cells, part, top in zip(X, parts, np.argsort(-np.abs(parts), kind="stable"), strict=True):
            for column, at in zip(columns.values(), top, strict=False):
                each, size = (
                    self._fields[at],
                    f"{part[at]:+,.0f}" if abs(part[at]) >= 100 else f"{part[at]:+.2g}",
                )
                column.append(f"{each.stated(cells[each.slot])} ({size})" if part[at] else None)
        return columns

    def parts(self, X: Floats, values: Floats) -> Floats:
        """Of shape (rows, columns), for the class that `values` leads to.

        With two classes it is always the positive one, so that signs keep their meaning down a ranked list.
        """
        if self._background is None:
            self._background = background_for(self._model, X)
        target, starts = self._model.target, self._background
        turns = there_and_back(-(-len(starts) // 2), len(self._fields), np.random.default_rng(0))
        turns = turns.reshape(-1, len(self._fields))[: len(starts)]
        batches = in_batches(X, starts.size * self._subjects[0].outcome.outputs)
        parts = np.concatenate([self._mean_gains(some, starts, turns) for some in batches])
        if len(target.classes) <= 2:
            return parts[..., 0]
        return parts[np.arange(len(X)), :, self._model.rule.decide(values)]

    def _mean_gains(self, X: Floats, starts: Floats, turns: Ints) -> Floats:
        step = len(self._subjects)
        gains = (
            walked(subject.predict, self._fields, X, starts[first::step].copy(), turns[first::step]).sum(
                axis=1
            )
            for first, subject in enumerate(self._subjects)
        )
        return np.divide(sum(gains), len(starts))

    @cached_property
    def _subjects(self) -> list[Subject]:
        model, folds = self._model, {member.fold for member in self._model.ensemble.members}
        if None in folds or type(model) is not Model:
            return [of_model(model)]
        return [of_model(model, model.ensemble.of_fold(fold)) for fold in range(len(folds))]
