"""Tests of learners two at a time, corrected for how many pairs there are."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from numbers import Real
from typing import Any

from foldwise.errors import FoldwiseError, suggest
from foldwise.plain import plain
from foldwise.stats.bayesian_t import Posterior
from foldwise.stats.holm import holm
from foldwise.stats.outcome import Outcome

# These allow for the number of pairs by themselves.
SIMULTANEOUS = ("nemenyi", "bonferroni-dunn")

PairTest = Callable[[int, int], Outcome]


@dataclass(frozen=True)
class Question:
    """What is asked of a comparison. See `foldwise.compare` for each field."""

    test: str | None = None
    control: str | None = None
    alpha: float = 0.05
    rope: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 1e-6 <= self.alpha <= 0.5):
            raise FoldwiseError(f"--alpha is a small chance, such as 0.05, not {self.alpha!r}.")
        if self.rope is not None and not (isinstance(self.rope, Real) and self.rope >= 0):
            raise FoldwiseError(
                f"--rope is the largest gap that does not matter, as 0.01, not {self.rope!r}."
            )
        if self.seed < 0:
            raise FoldwiseError(f"--seed is a whole number from 0 up, not {self.seed!r}.")

    def choose(self, tests: Collection[str], default: str, why: str, design: str) -> tuple[str, str]:
        """The test that decides, and the reason."""
        if self.test in (None, default):
            return default, why
        if self.test not in tests:
            raise FoldwiseError(f"--test {self.test} does not suit {design}. {suggest(self.test, tests)}")
        return self.test, f"It was asked for. The default here is {default}: {why[0].lower()}{why[1:]}"


@dataclass(frozen=True)
class Pair:
    """Two learners, the leader first, under every test that suits the design. `test` is the deciding one.

    `adjusted` holds each test's p-value after allowing for the number of pairs.
    """

    first: str
    second: str
    test: str
    outcomes: dict[str, Outcome]
    adjusted: dict[str, float]
    different: bool
    posterior: Posterior | None = None

    @property
    def outcome(self) -> Outcome:
        return self.outcomes[self.test]

    @property
    def p_value(self) -> float:
        return self.adjusted[self.test]

    def row(self) -> dict[str, Any]:
        found, effect = self.outcome, self.outcome.effect
        chances = asdict(self.posterior) if self.posterior else {}
        return (
            {"first": self.first, "second": self.second, "different": self.different}
            | {"effect": effect.value, "low": effect.low, "high": effect.high}
            | {"statistic": found.statistic, "critical_value": found.critical_value, "p_value": self.p_value}
            | {f"p_{key.replace('-', '_')}": p for key, p in self.adjusted.items() if key != self.test}
            | {name: chances[name] for name in ("better", "equivalent", "worse") if chances}
        )

    def to_dict(self) -> dict[str, Any]:
        tests = {
            key: each.to_dict() | {"adjusted_p": self.adjusted[key]} for key, each in self.outcomes.items()
        }
        return plain(self.row() | {"tests": tests, "bayesian": self.posterior})

    def __repr__(self) -> str:
        return f"Pair({self.first!r}, {self.second!r}, {self.outcome})"


def judge_pairs(
    names: Sequence[str],
    order: Sequence[int],
    tests: Mapping[str, PairTest],
    deciding: str,
    question: Question,
    posterior: Callable[[int, int, float], Posterior] | None = None,
    gate: bool = True,
) -> tuple[Pair, ...]:
    """Test the learners at the places in `order`, best first. With `gate` shut, none is called different."""
    control, rope = question.control, question.rope
    if control is not None and control not in (tested := [names[at] for at in order]):
        raise FoldwiseError(f"there are no scores for the control {control!r}. {suggest(control, tested)}")
    places, outcomes = [], []
    for a, b in combinations(order, 2):
        if control in (None, names[a], names[b]):
            if (found := tests[deciding](a, b)).effect.value < 0:
                a, b, found = b, a, tests[deciding](b, a)
            places.append((a, b))
            outcomes.append({deciding: found} | {key: tests[key](a, b) for key in tests if key != deciding})
    raw = {key: [each[key].p_value for each in outcomes] for key in tests}
    adjusted = {key: values if key in SIMULTANEOUS else holm(values).tolist() for key, values in raw.items()}
    return tuple(
        Pair(
            names[a],
            names[b],
            deciding,
            outcomes[at],
            {key: adjusted[key][at] for key in outcomes[at]},
            gate and adjusted[deciding][at] <= question.alpha,
            posterior(a, b, rope) if posterior and rope is not None else None,
        )
        for at, (a, b) in enumerate(places)
    )
