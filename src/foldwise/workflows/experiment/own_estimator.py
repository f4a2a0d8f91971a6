"""A user's estimator in a benchmark: anything with `fit` and `predict`."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.combine.threshold import Rule
from foldwise.errors import FoldwiseError
from foldwise.workflows.experiment.arena import Arena
from foldwise.workflows.experiment.built_in import cost_rule
from foldwise.workflows.experiment.fingerprint import Fingerprint, fingerprint
from foldwise.workflows.experiment.fold_work import FoldData, Predict, in_brief

INPUTS = ("prepared", "table")
_READ_COLUMNS = ("ColumnTransformer", "FunctionTransformer", "Encoder", "Vectorizer", "Hasher")


@dataclass(frozen=True, eq=False)
class Estimator:
    """An unfitted copy, packed for the workers and never written to disk. `inputs` may be left open."""

    example: Any
    packed: bytes
    identity: Fingerprint
    inputs: str | None

    @classmethod
    def of(cls, given: Any, settings: Mapping[str, Any], name: str) -> "Estimator":
        """`given` may also be a class, or a function that makes the estimator."""
        from sklearn.base import clone

        settings = dict(settings)
        if (inputs := settings.pop("inputs", None)) not in (None, *INPUTS):
            raise FoldwiseError(f"the inputs of {name} are {' or '.join(map(repr, INPUTS))}, not {inputs!r}.")
        try:
            if isinstance(given, type) or (callable(given) and not hasattr(given, "fit")):
                given, settings = given(**settings), {}
            example = clone(given) if hasattr(given, "get_params") else given
            if settings:
                example.set_params(**settings)
            identity = fingerprint(example)
            packed = _packed(example, identity.unfindable)
        except Exception as error:
            raise FoldwiseError(f"could not make a fresh copy of {name}: {in_brief(error)}") from error
        if not (hasattr(example, "fit") and hasattr(example, "predict")):
            raise FoldwiseError(
                f"{name} is a {type(example).__name__}, which lacks fit or predict. Give an estimator."
            )
        return cls(example, packed, identity, inputs)

    @property
    def parts(self) -> list[Any]:
        return [part for part in (self.example, *_parameters(self.example).values()) if hasattr(part, "fit")]

    def takes_table(self, arena: Arena) -> bool:
        """A pipeline does its own preparation, unless its parts need numbers and would not get them."""
        from sklearn.pipeline import Pipeline

        parts = self.parts
        if self.inputs:
            return self.inputs == "table"
        if not any(isinstance(part, Pipeline) for part in parts):
            return type(self.example).__module__ == "foldwise.estimators"
        kinds = [type(part) for part in parts if hasattr(part, "transform")]
        if any(
            not kind.__module__.startswith("sklearn.") or kind.__name__.endswith(_READ_COLUMNS)
            for kind in kinds
        ):
            return True
        imputes = any(kind.__name__.endswith("Imputer") for kind in kinds)
        numbers = all(column.kind == "number" for column in arena.task.schema.columns)
        return numbers and (imputes or not np.isnan(arena.task.X).any())


@dataclass(frozen=True, eq=False)
class Own:
    """An estimator on one table. `frame` is the table's own columns, or None where it gets prepared ones."""

    packed: bytes
    frame: Any
    labels: Array | None
    weight_option: str | None
    rule: Rule | None
    key: str
    gives: str

    @classmethod
    def of(cls, estimator: Estimator, name: str, arena: Arena) -> "Own":
        example, target = estimator.example, arena.task.target
        _check_task(example, name, arena)
        gives, labels = "numbers", None
        if target.classes:
            ranks = "rankings" if hasattr(example, "decision_function") else "labels"
            gives = "probabilities" if hasattr(example, "predict_proba") else ranks
            # XGBoost takes only classes numbered from zero, and scikit-learn reads fractions as amounts.
            numbered = any(type(part).__module__.startswith("xgboost") for part in estimator.parts)
            numbered = numbered or any(isinstance(label, float) and label % 1 for label in target.classes)
            labels = np.arange(len(target.classes)) if numbered else target.labels
        frame = arena.frame if estimator.takes_table(arena) else None
        key = fingerprint((estimator.identity.digest, None if frame is None else _contents(frame))).digest
        weight_option = _weight_option(example) if arena.problem.weighted else None
        rule = cost_rule(arena) if gives == "probabilities" else None
        return cls(estimator.packed, frame, labels, weight_option, rule, key, gives)

    def fit(self, data: FoldData) -> Predict:
        estimator, problem, rows = cloudpickle.loads(self.packed), data.problem, data.fold.train
        unseeded = [name for name, value in _parameters(estimator).items() if value is None]
        if seeds := {name: data.seed for name in unseeded if name.rpartition("__")[2] == "random_state"}:
            estimator.set_params(**seeds)
        if self.frame is None:
            X, X_test = (part.copy() for part in data.standardised)
        else:
            X, X_test = self.frame.iloc[rows], self.frame.iloc[data.fold.test]
        y = problem.y[rows] if self.labels is None else self.labels[problem.y[rows]]
        estimator.fit(X, y, **{self.weight_option: problem.weights[rows]} if self.weight_option else {})
        return lambda: self._predict(estimator, X_test, np.unique(problem.y[rows]))

    def _predict(self, estimator: Any, X: Any, present: Ints) -> tuple[Floats, Ints | None]:
        guesses = np.asarray(estimator.predict(X.copy()))
        if guesses.size != len(X):
            raise FoldwiseError(f"it predicted an array of shape {guesses.shape} for {len(X)} rows")
        if self.labels is None:
            return guesses.ravel().astype(np.float64), None
        decisions, values = self._places(guesses.ravel()), np.zeros((len(X), len(self.labels)))
        known = self._places(estimator.classes_) if hasattr(estimator, "classes_") else present
        if self.gives == "labels":
            values[np.arange(len(X)), decisions] = 1
        elif self.gives == "rankings":
            margins = np.asarray(estimator.decision_function(X), np.float64).reshape(len(X), -1)
            margins = np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
            # Unlike the logistic, this keeps large margins apart.
            values[:, known] = (1 + margins / (1 + np.abs(margins))) / 2
        else:
            values[:, known] = _distributions(np.asarray(estimator.predict_proba(X), np.float64), len(known))
        return values, self.rule.decide(values) if self.rule else decisions

    def _places(self, labels: Any) -> Ints:
        assert self.labels is not None
        place = {label: at for at, label in enumerate(self.labels.tolist())}
        try:
            return np.array([place[label] for label in np.asarray(labels).tolist()], np.intp)
        except KeyError as error:
            raise FoldwiseError(f"it predicted {error}, which is not one of the classes") from None


def _distributions(chances: Floats, classes: int) -> Floats:
    if (
        chances.shape[1:] != (classes,)
        or (chances < 0).any()
        or (np.abs(chances.sum(axis=1) - 1) > 1e-3).any()
    ):
        raise FoldwiseError("its predict_proba does not give each class a probability, adding up to 1")
    return chances


def _parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _packed(estimator: Any, unfindable: tuple[str, ...]) -> bytes:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in unfindable if name in sys.modules and name not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(estimator))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _contents(frame: Any) -> tuple[Any, ...]:
    """A task's fingerprint covers what foldwise reads, and a pipeline may read more, such as case."""
    from pandas.util import hash_pandas_object

    return (
        list(frame.columns),
        list(map(str, frame.dtypes)),
        hash_pandas_object(frame, index=False).to_numpy(),
    )


def _check_task(estimator: Any, name: str, arena: Arena) -> None:
    kind = estimator.__sklearn_tags__().estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if kind == ("regressor" if arena.problem.classes else "classifier"):
        raise FoldwiseError(
            f"{name} is a {kind}, but the task of {arena.name} is {arena.task.target.task}. Set --task, or "
            'give an estimator for each, as {"classification": ..., "regression": ...}.'
        )


def _weight_option(estimator: Any) -> str | None:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (option := _weight_option(last)) and f"{step}__{option}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
