"""An estimator or a function as a subject: on the forms if it converts, and else through its predict."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field
from foldwise.explain.frame import Frame
from foldwise.explain.subject import Outcome, Raw, Subject, outcome_of
from foldwise.forms.convert import convert
from foldwise.forms.converted import Converted
from foldwise.forms.forest import Forest
from foldwise.forms.linear import Linear
from foldwise.forms.network import Network
from foldwise.forms.variation import Variation
from foldwise.kernels import in_chunks

_TRIAL_ROWS = 16
_RAW_KINDS = {"logistic": "log-odds", "softmax": "raw score", "exp": "log of the prediction"}


def of_anything(model: Any, frame: Frame, X: Floats, y: Any = None) -> Subject:
    """The forms are used only if they give what the model itself gives on a few rows of `X`."""
    some = X[:: -(-len(X) // _TRIAL_ROWS)].copy()
    plain, expected = _plain(model, frame, some, y)
    try:
        converted = model if isinstance(model, Converted) else convert(model) if _is_bare(model) else None
        if converted is None or converted.before is not None:
            return plain
        quick = _on_forms(converted, frame.fields, plain.outcome)
    except (LookupError, TypeError, ValueError):
        return plain
    return quick if np.abs(quick.predict(some) - expected).max() <= 1e-4 * np.abs(expected).max() else plain


def fitted_on(model: Any) -> list[str]:
    """The names of a model's columns, where it knows them. LightGBM and CatBoost would go by position."""
    if isinstance(model, Converted):
        return [] if model.before else model.inputs.names or []
    for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
        if (names := getattr(model, attribute, None)) is not None:
            return list(map(str, names() if callable(names) else names))
    return []


def _is_bare(model: Any) -> bool:
    return hasattr(model, "predict") and not hasattr(model, "steps")


def _plain(model: Any, frame: Frame, some: Floats, y: Any) -> tuple[Subject, Floats]:
    """The model through its own predict, and its answers for `some` rows."""
    if hasattr(model, "__sklearn_tags__"):
        _require_fitted(model)
    classes: Any = () if getattr(model, "classes_", None) is None else model.classes_
    if len(classes) and np.ndim(classes[0]):
        raise FoldwiseError("this classifier has several targets. Explain a function that gives one of them.")
    function, kind = _method(model, classes)
    trial = some.copy()
    try:
        answers = function(frame.rebuild(trial))
    except Exception as error:
        if isinstance(error, FoldwiseError) or not hasattr(model, "predict"):
            raise
        said = " ".join(str(error).split()).rstrip(".")
        raise FoldwiseError(f"this {type(model).__name__} cannot predict on the table: {said}.") from error
    first = _as_numbers(answers, len(some))
    rewrites = not np.array_equal(trial, some, equal_nan=True)
    if not len(classes):
        classes, kind = _classes_of_function(first, y) if not hasattr(model, "fit") else (), "probability"
    outcome = outcome_of(classes, kind=kind) if len(classes) else Outcome(outputs=first.shape[1])
    if len(classes) and first.shape[1] not in (len(classes), outcome.outputs):
        raise FoldwiseError(f"the model gives {first.shape[1]} outputs for {len(classes)} classes.")

    def predict(X: Floats) -> Floats:
        values = function(frame.rebuild(X.copy() if rewrites else X))
        return _as_numbers(values, len(X))[:, -outcome.outputs :]

    return Subject(predict, outcome), first[:, -outcome.outputs :]


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        raise FoldwiseError(f"this {type(model).__name__} is not fitted yet. Fit it first.") from None


def _method(model: Any, classes: Any) -> tuple[Callable[[Any], Any], str]:
    """The most telling of a model's answers, and its kind."""
    if isinstance(model, Converted) and model.link == "margin":
        return model.scores, "score"
    if len(classes) and hasattr(model, "predict_proba"):
        return model.predict_proba, "probability"
    if len(classes) and hasattr(model, "decision_function"):
        return model.decision_function, "score"
    if len(classes):
        return lambda rows: np.asarray(model.predict(rows))[:, None] == np.asarray(classes), "score"
    if type(model).__module__.startswith("xgboost") and not hasattr(model, "fit"):
        return model.inplace_predict, "prediction"
    if hasattr(model, "predict") or callable(model):
        return getattr(model, "predict", model), "prediction"
    raise FoldwiseError(f"a {type(model).__name__} cannot be explained. Give a fitted model or a function.")


def _as_numbers(values: Any, rows: int) -> Floats:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise FoldwiseError(
            "the model gives labels. Explain one that gives numbers or probabilities."
        ) from None
    if numbers.ndim not in (1, 2) or len(numbers) != rows:
        raise FoldwiseError(
            f"the model must answer for each of {rows} rows, but gave the shape {numbers.shape}."
        )
    return numbers.reshape(rows, -1)


def _classes_of_function(first: Floats, y: Any) -> Any:
    """A function gives probabilities if they add up to one, or lie within 0 to 1 for two labels."""
    import pandas as pd

    outputs = first.shape[1]
    if (
        first.min() < 0
        or first.max() > 1
        or (outputs > 1 and not np.allclose(first.sum(axis=1), 1, atol=1e-4))
    ):
        return ()
    labels = () if y is None else pd.factorize(y, sort=True)[1].tolist()
    if len(labels) == max(outputs, 2):
        return labels
    return range(outputs) if outputs > 1 else ()


def _on_forms(converted: Converted, fields: list[Field], outcome: Outcome) -> Subject:
    form = converted.form
    if isinstance(form, Forest) and converted.link == "shares" and len(outcome.classes) == 2:
        form = replace(form, leaves=form.leaves[:, 1:].copy(), base=form.base[1:])
    if form.outputs != outcome.outputs:
        raise LookupError("the form's outputs are not the model's")
    sources = _sources(converted, fields)
    coded = [(at, fields[slot]) for at, slot in enumerate(sources) if fields[slot].kind == "category"]
    theirs = [each for _, each in coded if not isinstance(each.levels[0], bool)]
    known = dict(zip(theirs, converted.inputs.categories or (), strict=False))
    as_given = not coded and np.array_equal(sources, np.arange(len(fields)))

    def prepare(X: Floats) -> Floats:
        if as_given:
            return X
        features = np.ascontiguousarray(X[:, sources])
        for at, each in coded:
            places = {level: place for place, level in enumerate(known.get(each, ()))}
            table = [places.get(level, np.nan) for level in each.levels] if places else each.levels
            codes = np.nan_to_num(features[:, at], nan=-1).astype(np.intp)
            features[:, at] = np.array([*table, np.nan], np.float64)[codes]
        return features

    def scores(X: Floats) -> Floats:
        return in_chunks(form.predict, converted.checked(prepare(X)))

    def vary(X: Floats, variation: Variation) -> Floats:
        return converted.linked(form.vary(converted.checked(prepare(X)), variation.through(prepare, sources)))

    def shapley(X: Floats, background: Floats) -> Floats | None:
        assert isinstance(form, Forest | Linear)
        return form.shapley(converted.checked(prepare(X)), prepare(background), sources, len(fields))

    prepare(np.zeros((1, len(fields))))
    subject = Subject(
        lambda X: converted.linked(scores(X)), outcome, vary, uses_blas=isinstance(form, Network)
    )
    raw = Raw(_RAW_KINDS.get(converted.link, outcome.kind), scores, shapley)
    return subject if subject.uses_blas else replace(subject, raw=raw)


def _sources(converted: Converted, fields: list[Field]) -> Ints:
    """The slot that each of the form's inputs comes from."""
    inputs = converted.inputs
    slots = {each.name if inputs.spaces else each.name.replace(" ", "_"): each.slot for each in fields}
    if inputs.names and slots.keys() >= set(inputs.names):
        return np.array([slots[name] for name in inputs.names])
    if len(fields) != converted.form.inputs:
        raise LookupError("the form's inputs are not the table's columns")
    return np.arange(len(fields))
