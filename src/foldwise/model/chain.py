"""Predicting along a chain, in which each model also reads the targets before its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.data.schema import Column, Schema
from foldwise.kernels import in_chunks
from foldwise.model.forks import delays_forks
from foldwise.model.model import Model
from foldwise.model.seen import HeldOut

# The likeliest sets of labels that are kept at each step. For up to four labels that is all of them.
BEAM = 16


def with_targets(schema: Schema, names: Sequence[str]) -> Schema:
    """A label is read as its place among the classes."""
    return Schema((*schema.columns, *(Column(name, "number") for name in names)))


@dataclass(frozen=True, eq=False)
class Chain:
    schema: Schema
    steps: tuple[Model, ...]

    def run(self, X: Floats) -> tuple[Floats, Floats]:
        """Of shape (rows, targets): each number or each second class's probability, and what is decided."""
        values, decided = np.split(in_chunks(self._run, X, threads=1), 2, axis=1)
        if any(step.rule.threshold not in (None, 0.5) for step in self.steps):
            columns = zip(self.steps, values.T, strict=True)
            decided = np.column_stack([step.rule.decide(np.column_stack([1 - p, p])) for step, p in columns])
        return values, decided

    def _run(self, X: Floats) -> Floats:
        """A label's probability is summed over the sets, so it allows for doubt about the labels
        before it.
        """
        names = [step.target.name for step in self.steps]
        sets, chances = np.zeros((len(X), 1, 0)), np.ones((len(X), 1))
        for place, step in enumerate(self.steps):
            rows, width = len(X), chances.shape[1]
            cells = np.hstack([np.repeat(X, width, axis=0), sets.reshape(rows * width, sets.shape[2])])
            values = step.values(with_targets(self.schema, names[:place]).select(cells, step.schema.names))
            if not step.target.classes:
                sets = np.dstack([sets, values[:, None]])
                continue
            chances = (chances[:, :, None] * values.reshape(rows, width, 2)).reshape(rows, 2 * width)
            sets = np.dstack([np.repeat(sets, 2, axis=1), np.tile([0.0, 1.0], (rows, width))])
            best = np.argsort(-chances, axis=1, kind="stable")[:, :BEAM]
            sets, chances = (
                np.take_along_axis(sets, best[:, :, None], axis=1),
                np.take_along_axis(chances, best, axis=1),
            )
        means = np.einsum("rs,rst->rt", chances / chances.sum(axis=1, keepdims=True), sets)
        if self.steps[0].target.classes:
            # A label that none of the kept sets has is unlikely, but not impossible.
            floor = np.clip((1 - chances.sum(axis=1, keepdims=True)) / 100, 1e-12, None)
            means = means.clip(floor, 1 - floor)
        return np.hstack([means, sets[:, 0]])


@dataclass(frozen=True, eq=False, repr=False)
class Link(Model):
    """One target of a chain, as a model of the features alone."""

    chain: Chain
    place: int

    def values(self, X: Floats) -> Floats:
        values = self.chain.run(X)[0][:, self.place]
        return np.column_stack([1 - values, values]) if self.target.classes else values

    @delays_forks
    def predict(self, rows: Any) -> Array:
        decided = self.chain.run(self.schema.encode(rows))[1][:, self.place]
        return self.target.labels[decided.astype(np.intp)] if self.target.classes else decided

    def held_out(self, X: Floats, y: Array) -> HeldOut:
        held = super().held_out(X, y)
        if held.decisions is None:
            return held
        jointly = self.chain.run(X)[1][:, self.place].astype(np.intp)
        return replace(held, decisions=np.where(held.recognised, held.decisions, jointly))

    def describe(self) -> str | None:
        *earlier, own = self.chain.steps[: self.place + 1]
        keys = [
            f"{each.name} stands for 1 if it is {each.classes[1]!r}, and for 0 if it is {each.classes[0]!r}."
            for each in (step.target for step in earlier)
            if each.classes and each.name in own.schema.names
        ]
        text = own.describe()
        return text and "\n".join([text, *keys])
