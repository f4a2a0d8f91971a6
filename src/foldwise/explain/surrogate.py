"""A global surrogate: a few rules that imitate the whole model, and how well they do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.charts.style import Columns
from foldwise.errors import FoldwiseError
from foldwise.explain.probe import Probe
from foldwise.explain.rules import Rule, Rules, r_squared
from foldwise.explain.subject import finite
from foldwise.metrics.tabular import Tabular
from foldwise.plain import picked

if TYPE_CHECKING:
    import altair as alt

FEWEST_ROWS = 10
_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate(Tabular):
    """Every row meets exactly one of the `rules`.

    `fidelity` is the R² against the model's own answers, on rows that the tree was not grown on. For classes,
    `agreement` is how often the two then name the same likeliest class.
    """

    rules: tuple[Rule, ...]
    fidelity: float
    agreement: float | None
    scale: str
    outputs: tuple[str, ...]

    def columns(self) -> Columns:
        values = np.array([rule.values for rule in self.rules])
        classes = {"class": [self.outputs[at] for at in values.argmax(axis=1)]} if values.shape[1] > 1 else {}
        shares = [rule.share for rule in self.rules]
        return {
            "rule": [rule.text for rule in self.rules],
            **classes,
            "value": values.max(axis=1),
            "share": shares,
        }

    def to_dict(self) -> dict[str, Any]:
        return picked(self, "scale", "fidelity", "agreement") | super().to_dict()

    def plot(self) -> "alt.LayerChart":
        from foldwise.charts.contributions import contribution_bars

        parts = self.columns()
        names = [f"{name}: {rule}" for name, rule in zip(parts.get("class", ()), parts["rule"], strict=False)]
        note = f"They keep {self.fidelity:.0%} of the variance of the model's answers."
        return contribution_bars(
            names or parts["rule"], parts["value"], self.scale, "The model in rules", note
        )

    def __repr__(self) -> str:
        return f"Surrogate({len(self.rules)} rules for the {self.scale}, fidelity {self.fidelity:.2f})"


def surrogate(probe: Probe, leaves: int, rng: np.random.Generator) -> Surrogate:
    if len(probe) < FEWEST_ROWS:
        raise FoldwiseError(f"a surrogate needs at least {FEWEST_ROWS} rows to learn from, not {len(probe)}.")
    X, outcome = probe.sample(_MOST_ROWS, rng).X, probe.outcome
    answers = finite(probe.subjects[0].predict(X), "surrogate")
    tree = Rules(probe.fields, X, answers, leaves)
    guesses = tree.held_out(rng)

    def likeliest(values: Floats) -> Array:
        return (
            values.argmax(axis=1)
            if outcome.outputs > 1
            else values[:, 0] > (outcome.kind == "probability") / 2
        )

    agreement = float(np.mean(likeliest(answers) == likeliest(guesses))) if outcome.classes else None
    rules = sorted(tree.by_leaf.values(), key=lambda rule: (np.argmax(rule.values), -max(rule.values)))
    return Surrogate(tuple(rules), r_squared(answers, guesses), agreement, outcome.scale, outcome.names)
