"""What a significance test gives."""

import math
from dataclasses import dataclass
from typing import Any, Self

from foldwise.plain import picked
from foldwise.stats.intervals import t_quantile


@dataclass(frozen=True)
class Effect:
    """How large a difference is, with an interval at the level that matches the test's alpha."""

    name: str
    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Outcome:
    """One two-sided test. A positive effect favours the first of two learners.

    `critical_value` is NaN where none is customary, or none exists. `size` is the effect on a scale free of
    units. `least_p` is the smallest p-value that a sample this large could have given.
    """

    test: str
    symbol: str
    statistic: float
    p_value: float
    alpha: float
    effect: Effect
    size: Effect | None = None
    critical_value: float = math.nan
    df: tuple[float, ...] = ()
    least_p: float = 0.0

    @classmethod
    def from_t(
        cls, test: str, effect: tuple[str, float], error: float, df: float, alpha: float, size: Effect | None
    ) -> Self:
        """The test of a named effect with a standard error. An infinite `df` makes it a z test."""
        from scipy.special import stdtr

        name, value = effect
        t, critical = ratio(value, error), t_quantile(1 - alpha, df)
        interval = Effect(name, value, value - critical * error, value + critical * error)
        symbol, dfs = ("z", ()) if math.isinf(df) else ("t", (df,))
        return cls(test, symbol, t, float(2 * stdtr(df, -abs(t))), alpha, interval, size, critical, dfs)

    @property
    def significant(self) -> bool:
        return self.p_value <= self.alpha

    def to_dict(self) -> dict[str, Any]:
        return picked(self) | picked(self, "significant")

    def __str__(self) -> str:
        df = f"({', '.join(f'{each:.4g}' for each in self.df)})" if self.df else ""
        return f"{self.test}, {self.symbol}{df} = {self.statistic:.4g}, {p_words(self.p_value)}"

    def __repr__(self) -> str:
        return f"Outcome({self})"


def ratio(signal: float, noise: float) -> float:
    """No signal is zero, even where there is no noise either."""
    return float(signal / noise) if noise else math.copysign(math.inf, signal) if signal else 0.0


def p_words(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.3g}"
