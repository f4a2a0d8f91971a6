"""LIME (Ribeiro, Singh and Guestrin, 2016): a simple model fitted to the answers around one row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Bools, Floats
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError, check_choice
from foldwise.explain.fields import Field
from foldwise.explain.rules import Rule, Rules, r_squared
from foldwise.explain.subject import Subject, finite
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

SURROGATES = ("linear", "tree")
SEEDS = 5
# A term must explain at least this share of the variance around the row.
_LEAST_GAIN = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Lime(Tabular):
    """A linear surrogate's `weights` by column, or a tree's `rule` for the row.

    A weight is the change on `scale` for one standard deviation more of a number, whose `slopes` are per
    unit, or for having the row's level and not another. Numbers were moved by `width` standard deviations.
    `fidelity` is the R² on neighbours that the surrogate was not fitted to. `stability` is the mean overlap,
    from 0 to 1, between the columns picked under five seeds, each with only a fifth of the samples.
    """

    prediction: float
    scale: str
    weights: dict[str, float]
    slopes: dict[str, float]
    stated: dict[str, str]
    rule: Rule | None
    fidelity: float
    stability: float
    width: float
    samples: int

    def columns(self) -> Columns:
        if self.rule:
            return {"condition": self.rule.conditions}
        slopes = [self.slopes.get(name, np.nan) for name in self.weights]
        return {"column": list(self.weights), "weight": list(self.weights.values()), "slope": slopes}

    def to_dict(self) -> dict[str, Any]:
        about = picked(self, "prediction", "scale", "fidelity", "stability", "width", "samples")
        return about | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.contributions import contribution_bars

        note = f"Fidelity {self.fidelity:.2f}, stability {self.stability:.2f}, width {self.width:g}."
        if self.rule:
            return contribution_bars([self.rule.text], np.array(self.rule.values), self.scale, "LIME", note)
        note += " A bar is for one standard deviation more of a number, or for having this level."
        names, weights = list(self.stated.values()), np.array(list(self.weights.values()))
        return contribution_bars(names, weights, f"change in {self.scale}", "LIME", note)

    def __repr__(self) -> str:
        terms = self.rule.text if self.rule else ", ".join(f"{n} {w:+.3g}" for n, w in self.weights.items())
        return f"Lime({terms}; fidelity {self.fidelity:.2f}, stability {self.stability:.2f})"


class Neighbourhood:
    """Draws rows near a given one. Each is as likely as a kernel would weigh it, so none needs a weight."""

    def __init__(self, fields: Sequence[Field], X: Floats) -> None:
        self.fields, self._X = fields, X
        finite = np.isfinite(X)
        counts, filled = finite.sum(axis=0).clip(1), np.where(finite, X, 0)
        self.spread = np.sqrt(np.square((filled - filled.sum(axis=0) / counts) * finite).sum(axis=0) / counts)
        self._ends = np.fmin.reduce(X), np.fmax.reduce(X)
        self._whole = (filled == np.rint(filled)).all(axis=0)

    def sloped(self, row: Floats) -> Bools:
        """The columns in which the row can be nudged."""
        return np.array(
            [f.on_a_scale and np.isfinite(row[f.slot]) and self.spread[f.slot] > 0 for f in self.fields]
        )

    def draw(self, row: Floats, count: int, width: float, rng: np.random.Generator) -> Floats:
        """Numbers get normal noise, within the data's range. What cannot move a little is swapped."""
        steps = width * self.spread
        near = rng.standard_normal((count, len(row)), np.float32) * steps
        near += row
        near[:, self._whole] = np.rint(near[:, self._whole])
        near.clip(np.fmin(self._ends[0], row), np.fmax(self._ends[1], row), out=near)
        for each, sloped in zip(self.fields, self.sloped(row), strict=True):
            if not sloped or (self._whole[each.slot] and steps[each.slot] < 0.5):
                others = self._X[rng.integers(len(self._X), size=count), each.slots]
                near[:, each.slots] = np.where(
                    rng.random((count, 1)) < min(width, 0.9), others, row[each.slots]
                )
        return near

    def design(self, row: Floats, near: Floats) -> Floats:
        """Offsets in standard deviations, and otherwise 1 where a neighbour has the row's value."""
        slots = [each.slot for each in self.fields]
        design = (near[:, slots] if len(slots) < len(row) else near) - row[slots]
        design /= np.where(self.spread[slots] > 0, self.spread[slots], 1)
        for at in np.flatnonzero(~self.sloped(row)).tolist():
            theirs, own = near[:, self.fields[at].slots], row[self.fields[at].slots]
            design[:, at] = ((theirs == own) | (np.isnan(theirs) & np.isnan(own))).all(axis=1)
        design[~np.isfinite(design)] = 0
        return design


def lime(
    subject: Subject,
    around: Neighbourhood,
    row: Floats,
    kind: str,
    terms: int,
    samples: int,
    width: float,
    seed: int,
) -> Lime:
    check_choice("surrogate", kind, SURROGATES)
    if not (terms >= 1 and samples >= 10 * SEEDS and 0 < width < np.inf):
        raise FoldwiseError(f"LIME needs at least one term, {10 * SEEDS} samples, and a width above zero.")
    rng = np.random.default_rng(seed)
    near = around.draw(row, samples, width, rng)
    answers, prediction = finite(subject.predict(near), "LIME here"), subject.predict(row[None])[0]
    # Of several classes, the one explained is the row's likeliest.
    output = int(prediction.argmax())
    answers, outcome = answers[:, output : output + 1], subject.outcome
    scale = f"{outcome.scale} of {outcome.names[output]}" if outcome.outputs > 1 else outcome.scale
    parts = [slice(samples * part // SEEDS, samples * (part + 1) // SEEDS) for part in range(SEEDS)]
    weights: dict[Field, float] = {}
    picks: list[frozenset[Any]]
    if kind == "tree":
        tree = Rules(around.fields, near, answers, terms + 1)
        rule, guesses = tree.rule_for(row), tree.held_out(rng)
        picks = [
            Rules(around.fields, near[part], answers[part], terms + 1).rule_for(row).columns for part in parts
        ]
    else:
        rule, (found, picks, guesses) = None, _linear(around.design(row, near), answers, parts, terms)
        weights = {around.fields[at]: found[at] for at in sorted(found, key=lambda at: -abs(found[at]))}
    sloped = dict(zip(around.fields, around.sloped(row), strict=True))
    overlaps = [
        len(one & other) / len(one | other) if one | other else 1 for one, other in combinations(picks, 2)
    ]
    return Lime(
        float(prediction[output]),
        scale,
        {each.name: weight for each, weight in weights.items()},
        {
            each.name: float(weight / around.spread[each.slot])
            for each, weight in weights.items()
            if sloped[each]
        },
        {each.name: each.stated(row[each.slot]) for each in weights},
        rule,
        r_squared(answers, guesses),
        float(np.mean(overlaps)),
        width,
        samples,
    )


def _linear(
    design: Floats, answers: Floats, parts: list[slice], terms: int
) -> tuple[dict[int, float], list[frozenset[Any]], Floats]:
    """The weights from all the samples, each part's own picks, and its guesses from the other parts."""
    table = np.hstack([design, answers - answers.mean(), np.ones_like(answers)])
    moments = [table[part].T @ table[part] for part in parts]
    whole, guesses = np.sum(moments, axis=0), np.empty_like(answers)
    for part, own in zip(parts, moments, strict=True):
        weights, intercept = _forward(whole - own, terms)
        guesses[part, 0] = (
            design[part][:, list(weights)] @ list(weights.values()) + intercept + answers.mean()
        )
    return _forward(whole, terms)[0], [frozenset(_forward(own, terms)[0]) for own in moments], guesses


def _forward(moments: Floats, terms: int) -> tuple[dict[int, float], float]:
    """Forward selection and least squares, from cross-products of the inputs, the answer and ones."""
    means = moments[-1, :-1] / moments[-1, -1]
    centred = moments[:-1, :-1] - np.outer(means, moments[-1, :-1])
    left, picked = centred.copy(), []
    for _ in range(terms):
        spreads = left.diagonal()[:-1]
        usable = spreads > 1e-9 * moments.diagonal()[:-2]
        gains = np.where(usable, left[-1, :-1] ** 2 / np.where(usable, spreads, 1), 0)
        if not gains.max() > _LEAST_GAIN * centred[-1, -1] > 1e-20 * moments[-2, -2]:
            break
        picked.append(best := int(gains.argmax()))
        left = left - np.outer(left[best], left[best]) / left[best, best]
    weights = np.linalg.solve(centred[np.ix_(picked, picked)], centred[picked, -1])
    return dict(zip(picked, weights.tolist(), strict=True)), float(means[-1] - weights @ means[picked])
