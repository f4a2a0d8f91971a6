"""Explanations in plain words and small tables."""

from typing import Any

import numpy as np

from foldwise.charts.effects import spelled
from foldwise.cli.printing import number, print_table, say
from foldwise.data.findings import counted
from foldwise.explain.anova import Anova
from foldwise.explain.boundary import Boundary
from foldwise.explain.friedman_h import Interactions
from foldwise.explain.lime import Lime
from foldwise.explain.shapley import Shapley
from foldwise.explain.surrogate import Surrogate
from foldwise.model.effect import Effect
from foldwise.model.explanation import Importance
from foldwise.workflows.explain import Explained

_MOST_LINES, _MOST_REASONS, _MOST_POINTS = 20, 6, 7
_METHODS = {"pdp": "partial dependence", "ice": "mean of the rows' curves", "ale": "accumulated local effect"}


def print_explained(explained: Explained) -> None:
    if row := explained.row:
        prediction = row["prediction"]
        shown = number(prediction) if len(row) == 3 else repr(prediction)
        place = (
            row["place"]
            if row["place"].startswith(f"row {row['row']} ")
            else f"row {row['row']}, on {row['place']},"
        )
        say(f"The prediction for {place} is {shown}.", "bold")
    for at, (name, result) in enumerate(explained.results.items()):
        for nth, part in enumerate(result.values() if isinstance(result, dict) else [result]):
            if at or nth:
                say()
            _PRINTERS.get(name, _print_effect)(part)


def _print_lines(header: list[str], lines: list[list[str]], right: list[int]) -> None:
    print_table(header, lines[:_MOST_LINES], right)
    if len(lines) > _MOST_LINES:
        say(f"  and {len(lines) - _MOST_LINES:,} more, which --json lists")


def _print_importance(found: Importance) -> None:
    how = "as a multiple of the error" if found.kind == "ratio" else f"from {number(found.score)}"
    say(f"How much worse {found.metric} gets, {how}, when a column is shuffled", "bold")
    nothing = float(found.kind == "ratio")
    lines = [
        [name, number(value), f"{number(low)} to {number(high)}", "" if low > nothing else "no clear use"]
        for name, value, low, high in zip(found.names, found.values, found.low, found.high, strict=True)
    ]
    _print_lines(["column", "importance", "95% interval", ""], lines, [1])
    say(found.note)


def _print_effect(effect: Effect) -> None:
    names, mean = " and ".join(axis.name for axis in effect.axes), effect.mean
    scale = f"change in {effect.scale}" if effect.method == "ale" else effect.scale
    beyond = ", beyond what each does alone" * (effect.method == "ale" and len(effect.axes) > 1)
    say(f"{names}: {scale} ({_METHODS[effect.method]}{beyond})", "bold")
    places = [
        np.unique(np.linspace(0, size - 1, _MOST_POINTS).round().astype(int)) for size in effect.density.shape
    ]
    if effect.axes[0].kind == "category" and len(effect.axes) == 1:
        places = [np.sort(np.argsort(-effect.density, kind="stable")[: _MOST_POINTS + 1])]
    heads = [
        [spelled(axis.points[at]) for at in some] for axis, some in zip(effect.axes, places, strict=True)
    ]
    outside = effect.outside[np.ix_(*places)]
    if len(effect.axes) == 1:
        values, outside = mean[places[0]].T, np.tile(outside, (len(effect.outputs), 1))
        labels, corner = (list(effect.outputs) if len(effect.outputs) > 1 else [""]), "at"
    else:
        output = int(np.ptp(mean, axis=(0, 1)).argmax())
        values, labels, corner = mean[..., output][np.ix_(*places)], heads[0], effect.axes[0].name
        if mean.shape[2] > 1:
            say(f"For {effect.outputs[output]}, the class that moves the most.")
    lines = [
        [label, *(number(value) + "?" * bool(off) for value, off in zip(line, offs, strict=True))]
        for label, line, offs in zip(labels, values, outside, strict=True)
    ]
    _print_lines([corner, *heads[-1]], lines, list(range(1, len(heads[-1]) + 1)))
    if note := f"{effect.note} {'A ? marks a point off the data.' * bool(outside.any())}".strip():
        say(note)


def _print_shapley(found: Shapley) -> None:
    values, stated = found.values[0], found.stated(0)
    say(
        f"Its {found.scale} is {number(found.predictions[0])}, against {number(found.base)} for typical rows."
    )
    order = [at for at in np.argsort(-np.abs(values), kind="stable") if values[at]]
    for at in order[:_MOST_REASONS]:
        say(f"  {stated[at]} {_moves(values[at], 's')}")
    if rest := order[_MOST_REASONS:]:
        say(f"  {counted(len(rest), 'other column')} {_moves(values[rest].sum(), 's' * (len(rest) == 1))}")
    say(f"These Shapley values add up to the difference. {found.method}")


def _moves(amount: float, ending: str) -> str:
    return f"{'raise' if amount > 0 else 'lower'}{ending} it by {number(abs(amount))}"


def _print_lime(found: Lime) -> None:
    say(f"Near this row, the {found.scale} behaves like this (LIME)", "bold")
    lines = [
        [
            found.stated[name],
            number(weight),
            "for one standard deviation more" if name in found.slopes else "for being so",
        ]
        for name, weight in found.weights.items()
    ]
    _print_lines(["", "change", ""], lines, [1])
    say(
        f"Fidelity {found.fidelity:.2f} and stability {found.stability:.2f}, both out of 1, within about "
        f"{found.width:g} standard deviations of the row."
    )


def _print_anova(found: Anova) -> None:
    say("Shares of the model's variance (functional ANOVA)", "bold")
    terms, _, shares = found.columns().values()
    _print_lines(
        ["term", "share"], [[term, f"{share:.1%}"] for term, share in zip(terms, shares, strict=True)], [1]
    )
    say(f"Main effects keep {found.first_order:.1%} of the model, and with pairs {found.second_order:.1%}.")
    say(found.note)


def _print_interactions(found: Interactions) -> None:
    say(f"Interactions: Friedman's H, and their size in {found.scale}", "bold")
    lines = [
        [one, other, f"{h:.2f}", number(size)]
        for one, other, h, size in zip(*found.columns().values(), strict=True)
    ]
    _print_lines(["column", "with", "H", "size"], lines, [2, 3])


def _print_boundary(found: Boundary) -> None:
    say(f"Decisions over {' and '.join(found.columns)}, with the other columns at typical values", "bold")
    shares = np.bincount(found.decisions.ravel()) / found.decisions.size
    lines = [
        [str(label), f"{share:.0%}"] for label, share in zip(found.classes, shares, strict=False) if share
    ]
    _print_lines(["class", "share of the plane"], lines, [1])
    say("--plots DIR draws it.")


def _print_surrogate(found: Surrogate) -> None:
    say(f"The model in {counted(len(found.rules), 'rule')}", "bold")
    parts = found.columns()
    classes = parts.get("class", [""] * len(found.rules))
    lines = [
        [rule, label, number(value), f"{share:.0%}"]
        for rule, label, value, share in zip(
            parts["rule"], classes, parts["value"], parts["share"], strict=True
        )
    ]
    _print_lines(["where", "", found.scale, "of rows"], lines, [2, 3])
    agreement = (
        "" if found.agreement is None else f", and name its likeliest class for {found.agreement:.0%} of rows"
    )
    say(f"They keep {found.fidelity:.0%} of the variance of its answers{agreement}.")


def _print_pimp(found: Any) -> None:
    say("Is each column's importance more than chance? (PIMP)", "bold")
    lines = [
        [name, number(importance), f"{p:.2g}", f"{adjusted:.2g}", "yes" * bool(significant)]
        for name, importance, _, p, adjusted, significant in zip(*found.columns().values(), strict=True)
    ]
    _print_lines(["column", "importance", "p", "adjusted", ""], lines, [1, 2, 3])
    say(found.note)


_PRINTERS: dict[str, Any] = {
    "importance": _print_importance,
    "shap": _print_shapley,
    "lime": _print_lime,
    "anova": _print_anova,
    "interactions": _print_interactions,
    "surrogate": _print_surrogate,
    "boundary": _print_boundary,
    "pimp": _print_pimp,
}
