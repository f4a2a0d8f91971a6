"""A model with its table: all that differs between a foldwise model and anyone else's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data.findings import counted
from foldwise.data.memory import as_grid
from foldwise.data.reading import open_table
from foldwise.data.table import match_names, unique_names
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field, fields_of
from foldwise.explain.foreign import fitted_on, of_anything
from foldwise.explain.frame import Frame, as_pandas
from foldwise.explain.held_out import NEW, SEEN_BY_ALL, folds_of_rows, routed, steady_measure
from foldwise.explain.importance import Exam
from foldwise.explain.outcomes import Outcomes, one_for_each
from foldwise.explain.probe import Probe
from foldwise.explain.subject import Subject, of_model
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import find_measure
from foldwise.model.model import Model

if TYPE_CHECKING:
    from foldwise.explain.refitting import Learn


class Unmeasurable(FoldwiseError):
    """These rows cannot show importance."""


class Setting(ABC):
    fields: list[Field]
    X: Floats
    subject: Subject
    #: The model's own rule for turning probabilities into classes, if it has one.
    decide: Callable[[Floats], Ints] | None = None

    @abstractmethod
    def encode(self, rows: Any) -> Floats:
        """More rows like those of `X`."""

    @abstractmethod
    def outcomes(self) -> Outcomes | None: ...

    @abstractmethod
    def measure(self, metric: str | Measure | None) -> Measure: ...

    @abstractmethod
    def learner(self, refit: Any) -> tuple["Learn", str]:
        """How to train the model again, and a sentence about that."""

    def labelled(self, weights: Any, groups: Any) -> Exam:
        """All the rows that have an outcome."""
        outcomes = self._scorable(weights, groups)
        return outcomes.exam(
            Probe.of(self.subject, self.fields, self.X[outcomes.scorable]), outcomes.scorable
        )

    def held_out(self, weights: Any, groups: Any) -> tuple[Exam, str]:
        """The rows to measure importance on, and a sentence about them."""
        exam = self.labelled(weights, groups)
        return exam, f"On {counted(len(exam.y), 'row')}, which must be new to the model."

    def _scorable(self, weights: Any, groups: Any) -> Outcomes:
        if (outcomes := self.outcomes()) is None:
            raise Unmeasurable("importance needs the rows' outcomes. Give them as y.")
        if len((outcomes := outcomes.given(weights, groups)).scorable) < 2:
            raise Unmeasurable("importance needs at least two rows with outcomes.")
        return outcomes


class Own(Setting):
    def __init__(self, model: Model, X: Any, y: Any) -> None:
        if not model.schema.columns:
            raise FoldwiseError("this model uses no column, so there is nothing to explain.")
        self._model, self._table, self._y = model, open_table(X), y
        self.fields, self.subject = fields_of(model.schema), of_model(model)
        self.decide = model.rule.decide
        self.X = _some(model.schema.encode(self._table if as_grid(X) is None else X))

    def encode(self, rows: Any) -> Floats:
        return self._model.schema.encode(
            rows[None] if isinstance(rows, np.ndarray) and rows.ndim == 1 else rows
        )

    def outcomes(self) -> Outcomes | None:
        return Outcomes.for_model(self._model, self._table, self._y)

    def measure(self, metric: str | Measure | None) -> Measure:
        model = self._model
        if metric is None:
            return steady_measure(model)
        return find_measure(metric, model.task, len(model.target.classes), model.costs)

    def learner(self, refit: Any) -> tuple["Learn", str]:
        from foldwise.explain.refitting import leading_member

        if refit is not None:
            raise FoldwiseError("a foldwise model knows how to train itself again. Leave out refit.")
        learn, name = leading_member(self._model)
        return learn, f"The blend's leading member, {name}, stands for it."

    def held_out(self, weights: Any, groups: Any) -> tuple[Exam, str]:
        outcomes, model = self._scorable(weights, groups), self._model
        rows = outcomes.scorable
        folds = folds_of_rows(model, self.X[rows], outcomes.y[rows])
        if np.count_nonzero(folds != SEEN_BY_ALL) < 2:
            stored = ", or read model.explanation.importance, which fit measured out of fold"
            raise Unmeasurable(
                "the saved model was trained on all these rows, so importance would flatter. "
                f"Give new rows{stored * bool(model.explanation and model.explanation.importance)}."
            )
        probe, used = routed(model, self.fields, self.X[rows], folds)
        sentences = [f"On {counted(len(used), 'row')}."]
        if training := np.count_nonzero(folds > NEW):
            sentences.append(
                f"Training rows ({training:,}) are scored only by the models that never saw them."
            )
        if dropped := len(rows) - len(used):
            sentences.append(
                f"Left out, since every saved model was trained on them: {counted(dropped, 'row')}."
            )
        return replace(outcomes.exam(probe, rows[used]), decide=model.rule.decide), " ".join(sentences)


class Foreign(Setting):
    def __init__(self, model: Any, X: Any, y: Any, categorical: Collection[Any]) -> None:
        if isinstance(y, str):
            X = as_pandas(X)
            names = unique_names(X.columns)
            column = X.columns[names.index(match_names([y], names, "the table")[0])]
            X, y = X.drop(columns=column), X[column]
        categorical = [categorical] if isinstance(categorical, str) else categorical
        self._model, self._frame = model, Frame(X, categorical, fitted_on(model))
        self.fields, self.X = self._frame.fields, _some(self._frame.X)
        self._y = None if y is None else one_for_each(y, len(self.X), "y")
        self.subject = of_anything(model, self._frame, self.X, self._y)
        if isinstance(target := getattr(y, "name", None), str):
            self.subject = replace(self.subject, outcome=replace(self.subject.outcome, target=target))

    def encode(self, rows: Any) -> Floats:
        return self._frame.encode(rows)

    def outcomes(self) -> Outcomes | None:
        return None if self._y is None else Outcomes.of(self._y, self.subject.outcome)

    def measure(self, metric: str | Measure | None) -> Measure:
        outcome = self.subject.outcome
        scores_only, task = outcome.kind == "score", "classification" if outcome.classes else "regression"
        measure = find_measure(metric or ("accuracy" if scores_only else None), task, len(outcome.classes))
        if scores_only and measure.name in ("log_loss", "brier"):
            raise FoldwiseError(
                f"{measure.name} needs probabilities, which this model lacks. Try accuracy or auc."
            )
        return measure

    def learner(self, refit: Any) -> tuple["Learn", str]:
        from foldwise.explain.refitting import copies_of

        return copies_of(self._model, refit, self._frame, self.subject.outcome.classes), ""


def _some(X: Floats) -> Floats:
    if not X.size:
        raise FoldwiseError("the table has no rows, or no columns, to explain the model on.")
    return X
