"""Whatever is explained, as functions of the matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.combine.ensemble import Ensemble
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError, suggest
from foldwise.forms.network import Network
from foldwise.forms.variation import Variation
from foldwise.metrics.calibration import Calibration
from foldwise.model.model import Model


@dataclass(frozen=True)
class Outcome:
    """What the outputs are: of the `kind` "prediction", "probability" or "score".

    Two classes have one output, that of the class at `watched`. More have one each, unless one is watched.
    """

    kind: str = "prediction"
    classes: tuple[Any, ...] = ()
    watched: int | None = None
    outputs: int = 1
    target: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        if self.classes:
            shown = self.classes if self.watched is None else [self.classes[self.watched]]
            return tuple(map(str, shown))
        return tuple(map(str, range(self.outputs))) if self.outputs > 1 else (self.target,)

    @property
    def scale(self) -> str:
        """What the numbers are, for an axis or a sentence."""
        return self.on(self.kind) if self.classes or not self.target else f"predicted {self.target}"

    def on(self, kind: str) -> str:
        if self.watched is None:
            return kind
        label = self.classes[self.watched]
        return f"{kind} of {label}" if isinstance(label, str) else f"{kind} of {self.target or 'y'} = {label}"


@dataclass(frozen=True)
class Raw:
    """A model's sum before its link. `shapley` gives exact values of it, or None where it has none."""

    kind: str
    scores: Callable[[Floats], Floats]
    shapley: Callable[[Floats, Floats], Floats | None]


@dataclass(frozen=True)
class Subject:
    """`predict` gives (rows, outputs). `vary` answers a variation on the forms, and is safe on threads."""

    predict: Callable[[Floats], Floats]
    outcome: Outcome
    vary: Callable[[Floats, Variation], Floats] | None = None
    raw: Raw | None = None
    uses_blas: bool = False

    def of_class(self, label: Any) -> "Subject":
        """The same model, with one class as its only output."""
        outcome, names = self.outcome, [str(each) for each in self.outcome.classes]
        if not names:
            raise FoldwiseError(f"this model predicts a number, so it has no class {label!r}.")
        if label not in outcome.classes and str(label) not in names:
            raise FoldwiseError(f"the model has no class {label!r}. {suggest(str(label), names)}")
        at = names.index(str(label)) if str(label) in names else outcome.classes.index(label)
        if at == outcome.watched:
            return self

        def picked(function: Callable[..., Any], kind: str) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                if (values := function(*arguments)) is None:
                    return None
                return values[..., at : at + 1] if len(names) > 2 else (kind == "probability") - values

            return call

        raw = self.raw and Raw(
            self.raw.kind, picked(self.raw.scores, self.raw.kind), picked(self.raw.shapley, "differences")
        )
        return Subject(
            picked(self.predict, outcome.kind),
            replace(outcome, watched=at, outputs=1),
            self.vary and picked(self.vary, outcome.kind),
            raw,
            self.uses_blas,
        )


def finite(answers: Floats, method: str) -> Floats:
    """A curve can show a gap, but a figure that sums over all the rows cannot."""
    if not np.isfinite(answers).all():
        raise FoldwiseError(
            f"the model gives missing or infinite answers for some rows, so it has no {method}."
        )
    return answers


def of_model(model: Model, ensemble: Ensemble | None = None) -> Subject:
    """A foldwise model, or with `ensemble`, some of its members under the same calibration."""
    subject = of_blend(ensemble or model.ensemble, model.calibration, model.target, len(model.schema.columns))
    if type(model) is Model:
        return subject
    # A subclass predicts in its own way.
    return Subject(lambda X: _shown(model.target, model.values(X).reshape(len(X), -1)), subject.outcome)


def of_blend(blend: Ensemble, calibration: Calibration, target: Target, columns: int) -> Subject:
    def linked(scores: Floats) -> Floats:
        return _shown(target, calibration.apply(scores)) if target.classes else scores

    return Subject(
        lambda X: linked(blend.scores(X)),
        outcome_of(target.classes, target.positive, target.name),
        lambda X, variation: linked(blend.vary(X, variation)),
        None if target.classes else Raw("prediction", blend.scores, partial(blend.shapley, columns=columns)),
        any(isinstance(member.fitted.form, Network) for member in blend.members),
    )


def _shown(target: Target, values: Floats) -> Floats:
    return values if target.positive is None else values[..., target.positive : target.positive + 1]


def outcome_of(
    classes: Sequence[Any], positive: int | None = 1, target: str = "", kind: str = "probability"
) -> Outcome:
    classes = tuple(np.asarray(classes, object).tolist())
    if len(classes) == 2:
        return Outcome(kind, classes, positive, 1, target)
    return Outcome(kind, classes, None, len(classes), target) if classes else Outcome(target=target)
