"""Interventional Shapley values: how much each column moves a row's prediction away from the background's."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.charts.style import Columns
from foldwise.data.findings import counted
from foldwise.errors import FoldwiseError, check_choice
from foldwise.explain.coalitions import enumerated, in_batches, there_and_back, walked
from foldwise.explain.fields import Field
from foldwise.explain.subject import Raw, Subject
from foldwise.kernels import cores
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

SCALES = ("auto", "prediction")
_ROWS_PER_THREAD, _EXACT_ROWS = 200, 2048


@dataclass(frozen=True, eq=False, repr=False)
class Shapley(Tabular):
    """`values` has the shape (rows, columns), with one more axis for several classes.

    A row's values add up to its entry of `predictions` less `base`, the mean over the background, all on
    `scale`. `errors` holds their standard errors, which are zero where `method` says that they are exact.
    """

    values: Floats
    errors: Floats
    base: Any
    predictions: Floats
    scale: str
    method: str
    outputs: tuple[str, ...]
    fields: Sequence[Field]
    cells: Floats

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.fields]

    def stated(self, row: int) -> list[str]:
        return [each.stated(self.cells[row, each.slot]) for each in self.fields]

    def columns(self) -> Columns:
        row, column, *output = np.indices(self.values.shape).reshape(self.values.ndim, -1)
        classes = {"class": np.array(self.outputs, object)[output[0]]} if output else {}
        numbers = {"shapley": self.values.ravel(), "error": self.errors.ravel()}
        return {"row": row, "column": np.array(self.names, object)[column]} | classes | numbers

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "scale", "method", "base", "predictions") | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        """For one row and one class, each column's part. Otherwise the mean size of those parts."""
        from foldwise.charts.contributions import contribution_bars

        if self.values.shape[:1] + self.values.shape[2:] == (1,):
            names, values, axis = self.stated(0), self.values[0], f"change in {self.scale}"
            note = f"From {self.base:.4g} for the background to {self.predictions[0]:.4g}. {self.method}"
        else:
            values = np.abs(self.values).reshape(*self.values.shape[:2], -1).sum(axis=2).mean(axis=0)
            names, axis, note = self.names, f"mean size of the change in {self.scale}", self.method
        return contribution_bars(names, values, axis, "Shapley values", note)

    def __repr__(self) -> str:
        return f"Shapley({counted(len(self.values), 'row')}, {self.scale}. {self.method})"


def shapley(
    subject: Subject,
    fields: Sequence[Field],
    X: Floats,
    background: Floats,
    scale: str,
    orders: int,
    seed: int,
) -> Shapley:
    """Exact on the raw score where the forms allow, and otherwise on the prediction's scale."""
    check_choice("scale", scale, SCALES)
    if not len(X) or not len(background):
        raise FoldwiseError("Shapley values need at least one row to explain, and one background row.")
    outcome, raw, against = (
        subject.outcome,
        subject.raw,
        f"against {counted(len(background), 'background row')}",
    )
    predict, name, values = subject.predict, outcome.scale, None
    if raw and (scale == "auto" or raw.kind == outcome.kind):
        values = _from_forms(raw, X, background)
    rounds = max(2, -(-orders // (2 * len(background))))
    if raw and values is not None:
        predict, name = raw.scores, name if raw.kind == outcome.kind else outcome.on(raw.kind)
        errors, method = np.zeros_like(values), f"Exact, from the model's own structure, {against}."
    elif 2 ** len(fields) <= 8 * rounds * len(fields):
        batches = in_batches(X, 2 ** len(fields) * len(background) * outcome.outputs)
        values = np.concatenate([enumerated(predict, fields, some, background) for some in batches])
        errors, method = np.zeros_like(values), f"Exact, from every coalition of columns, {against}."
    else:
        values, errors = _sampled(subject, fields, X, background, rounds, np.random.default_rng(seed))
        method = (
            f"Estimated from {2 * rounds * len(background):,} random orders of the columns, {against}. "
            f"The largest standard error is {errors.max():.2g}."
        )
    base, predictions = predict(background).mean(axis=0), predict(X)
    if outcome.outputs == 1:
        values, errors, base, predictions = values[..., 0], errors[..., 0], float(base[0]), predictions[:, 0]
    return Shapley(values, errors, base, predictions, name, method, outcome.names, fields, X)


def _from_forms(raw: Raw, X: Floats, background: Floats) -> Floats | None:
    threads = max(1, min(cores(), len(X) // _ROWS_PER_THREAD))
    chunks = np.array_split(X, threads * -(-len(X) // (threads * _EXACT_ROWS)))
    with ThreadPoolExecutor(threads) as pool:
        parts = [
            part for part in pool.map(lambda some: raw.shapley(some, background), chunks) if part is not None
        ]
    return np.concatenate(parts) if len(parts) == len(chunks) else None


def _sampled(
    subject: Subject,
    fields: Sequence[Field],
    X: Floats,
    background: Floats,
    rounds: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Every background row starts equally many walks, so the values add up. Only the orders are luck."""
    turns = there_and_back(rounds * len(background), len(fields), rng).reshape(-1, len(fields))
    starts, values, errors = np.tile(background, (2 * rounds, 1)), [], []
    for some in in_batches(X, starts.size * subject.outcome.outputs):
        gains = walked(subject.predict, fields, some, starts, turns)
        gains = gains.reshape(len(some), 2, rounds, len(background), *gains.shape[2:]).mean(axis=1)
        values.append(gains.mean(axis=(1, 2)))
        errors.append(np.sqrt(gains.var(axis=1, ddof=1).mean(axis=1) / (rounds * len(background))))
    return np.concatenate(values), np.concatenate(errors)
