"""A look inside a model: its fitted parts, and the text of those that can be read."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.combine.ensemble import Member
from foldwise.combine.stack import Stack
from foldwise.data.schema import Schema
from foldwise.errors import FoldwiseError
from foldwise.forms.committee import Committee
from foldwise.forms.forest import Forest
from foldwise.forms.linear import Linear
from foldwise.model.equation import Term, terms
from foldwise.model.readable import rule_lines, seen_in_training, tree_lines
from foldwise.plain import picked, plain
from foldwise.prepare.preparation import Shape

if TYPE_CHECKING:
    from foldwise.model.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """One candidate as fitted on one fold, or on all rows. `details` holds what its learner has to tell."""

    member: Member
    schema: Schema

    @property
    def details(self) -> dict[str, Any]:
        return self.member.fitted.details

    def distances(self, rows: Any) -> Floats:
        """Signed distances from a support vector machine's hyperplanes, of shape (rows, hyperplanes)."""
        if "margins" not in self.details:
            raise FoldwiseError(
                f"{self.member.candidate} is not a support vector machine, and has no hyperplane."
            )
        fitted = self.member.fitted
        planes = fitted.form.members[0] if isinstance(fitted.form, Committee) else fitted.form
        return planes.predict(fitted.preparation.apply(self.schema.encode(rows))) * self.details["margins"]

    def to_dict(self) -> dict[str, Any]:
        return picked(self.member, "candidate", "fold", "weight") | plain(self.details)

    def __repr__(self) -> str:
        fold = "refitted" if self.member.fold is None else f"fold {self.member.fold}"
        return f"Part({', '.join([self.member.candidate, fold, *self.details])})"


def describe(model: "Model") -> str | None:
    """The model as text, or None if it is not a readable one."""
    members, schema = model.ensemble.members, model.schema
    fitted, form = members[0].fitted, members[0].fitted.form
    if isinstance(model.ensemble, Stack):
        return None
    if all(_is_line(member) for member in members):
        return _equation(model)
    if len(members) > 1:
        return None

    def answer(raw: Floats) -> str:
        scores = fitted.centre + fitted.spread * fitted.linked(raw[None])
        if not model.target.classes:
            return f"{scores[0, 0]:{',.0f' if abs(scores[0, 0]) > 1e3 else '.4g'}}"
        chances = model.calibration.apply(scores)
        decided = model.rule.decide(chances)[0]
        return f"{model.target.classes[decided]} ({chances[0, decided]:.0%})"

    possible = seen_in_training(schema, model.profile)
    if isinstance(form, Forest) and len(form.roots) == 1 and not len(form.sets):
        return "\n".join(tree_lines(form, fitted.preparation, schema, possible, answer))
    if isinstance(form, Committee) and len(form.members) == 1:
        (inner,) = form.members
        if form.link == "largest" and isinstance(inner, Forest) and len(inner.roots) == inner.outputs:
            return "\n".join(rule_lines(form, fitted.preparation, schema, possible, answer))
        if form.link == "exp" and isinstance(inner, Linear):
            line = Linear(inner.weights, inner.bias + np.log(fitted.spread * form.mixing[0, 0]))
            return _table(
                f"The log of {model.target.name} is the sum of",
                [""],
                terms([(fitted.preparation, line)], schema),
            )
    return None


def _is_line(member: Member) -> bool:
    shapes = member.fitted.preparation.features["shape"]
    plain = np.isin(shapes, (Shape.RAW, Shape.CLIP, Shape.RAMP, Shape.WAVE)).all()
    return isinstance(member.fitted.form, Linear) and not member.fitted.shares and bool(plain)


def _equation(model: "Model") -> str:
    """Calibration's slope and shifts are worked into the coefficients."""
    calibration, target, lines = model.calibration, model.target, []
    sign = -1 if target.positive == 0 else 1
    for member in model.ensemble.members:
        fitted, factor = member.fitted, sign * calibration.slope * member.weight
        assert isinstance(fitted.form, Linear)
        bias = factor * (fitted.centre + fitted.spread * fitted.form.bias)
        bias = bias if calibration.shifts is None else bias + sign * member.weight * calibration.shifts
        lines.append((fitted.preparation, Linear(factor * fitted.spread * fitted.form.weights, bias)))
    if target.positive is not None:
        title, heads = (
            f"The log-odds that {target.name} is {target.classes[target.positive]!r} are the sum of",
            [""],
        )
    elif target.classes:
        title, heads = (
            "The log of each class's probability, less a constant, is the sum of",
            [*map(str, target.classes)],
        )
    else:
        title, heads = f"{target.name} is the sum of", [""]
    bent = (
        ""
        if calibration.knots is None
        else "\nCalibration then bends the probabilities, and keeps their order."
    )
    return _table(title, heads, terms(lines, model.schema)) + bent


def _table(title: str, heads: list[str], found: list[Term]) -> str:
    width = max(12, *map(len, heads))
    head = [" ".join(name.rjust(width) for name in heads)] if any(heads) else []
    rows = [
        " ".join(f"{value:+{width}{'.0f' if abs(value) > 1e4 else '.5g'}}" for value in values) + f"  {words}"
        for words, values in found
    ]
    return "\n".join([title, *head, *rows])
