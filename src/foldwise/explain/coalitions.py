"""Shapley values of any function, from its answers on mixtures of a row and a background row."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.explain.fields import Field, owners
from foldwise.forms.variation import rows_at_once

Predict = Callable[[Floats], Floats]
ANSWERS_AT_ONCE = 2**20


def enumerated(predict: Predict, fields: Sequence[Field], X: Floats, background: Floats) -> Floats:
    """Exact values of shape (rows, columns, outputs), from every coalition."""
    count, owner = len(fields), owners([[each] for each in fields], X.shape[1])
    members = (np.arange(2**count)[:, None] >> np.arange(count)) & 1 > 0
    total, step = len(X) * len(members), max(1, rows_at_once(X.shape[1]) // len(background))
    means = []
    for first in range(0, total, step):
        row, coalition = np.divmod(np.arange(first, min(first + step, total)), len(members))
        mixed, (place, slot) = np.tile(background, (len(row), 1, 1)), members[coalition][:, owner].nonzero()
        mixed[place, :, slot] = X[row[place], slot, None]
        means.append(predict(mixed.reshape(-1, X.shape[1])).reshape(*mixed.shape[:2], -1).mean(axis=1))
    worth = np.concatenate(means).reshape(len(X), len(members), -1)
    # A coalition of s that lacks the column weighs s! (n - s - 1)! / n!.
    weight = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    values = np.empty((len(X), count, worth.shape[2]))
    for column in range(count):
        lacking = np.flatnonzero(~members[:, column])
        gains = worth[:, lacking + 2**column] - worth[:, lacking]
        values[:, column] = np.einsum("c,rco->ro", weight[members[lacking].sum(axis=1)], gains)
    return values


def walked(predict: Predict, fields: Sequence[Field], X: Floats, starts: Floats, turns: Ints) -> Floats:
    """What each column adds on each walk, of shape (rows, walks, columns, outputs).

    Walk w goes from `starts[w]` to the row, and takes the row's value of column c at step `turns[w, c]`.
    A step that changes no cell is not predicted, and adds exactly nothing.
    """
    slot_turns = turns[:, owners([[each] for each in fields], X.shape[1])].astype(np.int32)
    differs = (X[:, None] != starts) & ~(np.isnan(X[:, None]) & np.isnan(starts))
    differs = np.logical_or.reduceat(differs, [each.slot for each in fields], axis=2)
    row, walk, turn = np.nonzero(np.take_along_axis(differs, turns.argsort(axis=1)[None], axis=2))
    origins, step = predict(starts), rows_at_once(X.shape[1])
    answers = [origins[:0]]
    for first in range(0, len(row), step):
        some = slice(first, first + step)
        mixed = starts[walk[some]]
        np.copyto(mixed, X[row[some]], where=slot_turns[walk[some]] <= turn[some, None])
        answers.append(predict(mixed))
    after = np.concatenate(answers)
    sets_out = np.diff(row * len(starts) + walk, prepend=-1) > 0
    gains = np.zeros((*differs.shape, origins.shape[1]))
    before = np.where(sets_out[:, None], origins[walk], np.roll(after, 1, axis=0))
    gains[row, walk, turns.argsort(axis=1)[walk, turn]] = after - before
    return gains


def there_and_back(walks: int, columns: int, rng: np.random.Generator) -> Ints:
    """Of shape (2, walks, columns): random orders and their reverses, together exact for pairwise effects."""
    turns = rng.permuted(np.tile(np.arange(columns), (walks, 1)), axis=1)
    return np.stack([turns, columns - 1 - turns])


def in_batches(X: Floats, answers_per_row: int) -> list[Floats]:
    step = max(1, ANSWERS_AT_ONCE // answers_per_row)
    return [X[first : first + step] for first in range(0, len(X), step)]
