"""A converted model, which answers as its library would."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.errors import FoldwiseError
from foldwise.forms.forest import Forest
from foldwise.forms.form import Form
from foldwise.kernels import in_chunks

# In nanoseconds, as a form's cost is. Less work than this is done before threads would have started.
_WORTH_THREADS = 500_000


@dataclass(frozen=True)
class Inputs:
    """The columns that a model was fitted on, and the levels of each of its pandas categories in turn.

    LightGBM stores names with their `spaces` turned into underscores.
    """

    names: list[str] | None = None
    categories: list[list[Any]] | None = None
    spaces: bool = True

    def matrix(self, rows: Any) -> Floats:
        if hasattr(rows, "toarray"):
            rows = rows.toarray()
        elif hasattr(rows, "columns") or isinstance(rows, dict):
            rows = self._from_frame(rows)
        try:
            return np.ascontiguousarray(rows, np.float64)
        except (TypeError, ValueError) as error:
            raise FoldwiseError(f"a converted model takes numbers, as its library did ({error}).") from error

    def _from_frame(self, rows: Any) -> Any:
        import pandas as pd

        if isinstance(rows, dict):
            rows = pd.DataFrame(rows if np.ndim(next(iter(rows.values()), 0)) else [rows])
        frame = rows.to_pandas() if hasattr(rows, "to_pandas") else rows
        if self.names:
            given = {
                str(name) if self.spaces else str(name).replace(" ", "_"): name for name in frame.columns
            }
            if absent := [name for name in self.names if name not in given]:
                raise FoldwiseError(f"the model needs a column {absent[0]!r}, which these rows lack.")
            frame = frame[[given[name] for name in self.names]]
        if self.categories:
            coded = [name for name, dtype in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)]
            if len(coded) != len(self.categories):
                raise FoldwiseError(
                    f"the model had {len(self.categories)} category columns, not {len(coded)}."
                )
            frame = frame.copy(deep=False)
            for name, levels in zip(coded, self.categories, strict=True):
                codes = pd.Index(levels).get_indexer(frame[name])
                frame[name] = np.where(codes < 0, np.nan, codes)
        return frame.to_numpy(na_value=np.nan) if any(frame.dtypes != np.float64) else frame


@dataclass(frozen=True, eq=False)
class Converted:
    """A form and its `link`: identity, exp, logistic, softmax, shares (probabilities) or margin (none).

    `before` is the rest of a pipeline, which still runs in its own library.
    """

    form: Form
    link: str
    inputs: Inputs
    classes_: Array | None = None
    before: Callable[[Any], Any] | None = None

    def scores(self, rows: Any, threads: int | None = None) -> Floats:
        """Raw scores of shape (rows, outputs), on all cores unless `threads` says otherwise."""
        X = self.checked(self.inputs.matrix(self.before(rows) if self.before else rows))
        if len(X) * self.form.cost < _WORTH_THREADS:
            return self.form.predict(X)
        return in_chunks(self.form.predict, X, threads)

    def checked(self, X: Floats) -> Floats:
        """The same matrix, if the form can take it."""
        if X.ndim != 2 or X.shape[1] != self.form.inputs:
            raise FoldwiseError(
                f"the model takes rows of {self.form.inputs} columns, not an array of shape {X.shape}."
            )
        if not isinstance(self.form, Forest) and not np.isfinite(X).all():
            raise FoldwiseError("the rows have missing or infinite values, which this model cannot take.")
        return X

    def predict(self, rows: Any, threads: int | None = None) -> Array:
        """Labels from a classifier, and otherwise the numbers that the library's `predict` gives."""
        scores = self.scores(rows, threads)
        if self.classes_ is None:
            return self.linked(scores)[:, 0] if scores.shape[1] == 1 else self.linked(scores)
        if scores.shape[1] == 1:
            return self.classes_[(scores[:, 0] > (0.5 if self.link == "shares" else 0)).astype(np.intp)]
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, rows: Any, threads: int | None = None) -> Floats:
        if self.link not in ("logistic", "softmax") and (self.classes_ is None or self.link != "shares"):
            raise FoldwiseError("this model gives no probabilities. Use predict or scores.")
        chances = self.linked(self.scores(rows, threads))
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    def linked(self, scores: Floats) -> Floats:
        """Raw scores on the scale of the prediction."""
        if self.link == "softmax":
            odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
            return odds / odds.sum(axis=-1, keepdims=True)
        if self.link == "logistic":
            return 1 / (1 + np.exp(np.minimum(-scores, 700)))
        return np.exp(scores) if self.link == "exp" else scores

    def __repr__(self) -> str:
        return f"Converted({type(self.form).__name__.lower()}, {self.form.inputs} columns, {self.link} link)"
