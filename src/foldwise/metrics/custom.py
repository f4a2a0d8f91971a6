"""A user's own function as a measure."""

import inspect
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from foldwise.arrays import Array, Ints
from foldwise.errors import FoldwiseError, suggest
from foldwise.metrics.inner import InnerLoss
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.stats.bootstrap import bootstrap_interval
from foldwise.stats.intervals import Interval
from foldwise.stats.units import Units

NEEDS = ("decisions", "probabilities", "values")


def custom_measure(
    function: Callable[..., float], *, higher_is_better: bool, needs: str = "values", name: str | None = None
) -> Measure:
    """Make a measure of `function(y_true, y_pred)`, which must take `sample_weight` if rows have weights.

    `y_pred` is what `predict` gives, unless `needs` is "probabilities". With two classes, the function sees
    1 for the positive class and 0 for the other, and the positive class's probability. With more, it sees
    positions in `classes_` and one column of probabilities for each.

    >>> worst = custom_measure(lambda y, p: abs(y - p).max(), higher_is_better=False, name="worst")
    >>> worst.score(Predictions([1.0, 2.0], [1.5, 4.0]))
    2.0
    """
    if needs not in NEEDS:
        raise FoldwiseError(f"a measure cannot need {needs!r}. {suggest(needs, NEEDS)}")
    name = name or getattr(function, "__name__", "custom").strip("<>")
    inner = InnerLoss("squared" if needs == "values" else "log")
    formula = UserFunction(function, needs == "probabilities", _takes_weights(function))
    return Measure(name, formula, higher_is_better, needs, inner, custom=True)


def _takes_weights(function: Callable[..., float]) -> bool:
    try:
        return "sample_weight" in inspect.signature(function).parameters
    except ValueError:
        return False


@dataclass(frozen=True)
class UserFunction:
    function: Callable[..., float]
    on_probabilities: bool
    takes_weights: bool

    def value(self, predictions: Predictions) -> float:
        y, positive = predictions.y, predictions.positive
        guess: Array = predictions.values
        if predictions.n_classes and not self.on_probabilities:
            guess = predictions.decided if positive is None else (predictions.decided == positive).astype(int)
        elif positive is not None:
            guess = guess[:, positive]
        if positive is not None:
            y = (y == positive).astype(int)
        # Copies, so that a function that works in place cannot spoil the next score.
        if predictions.weights is None:
            return float(self.function(y.copy(), guess.copy()))
        if not self.takes_weights:
            raise FoldwiseError(
                "the rows have weights, but the metric function would ignore them. "
                "Give it a sample_weight parameter."
            )
        return float(self.function(y.copy(), guess.copy(), sample_weight=predictions.weights.copy()))

    def interval(self, predictions: Predictions, units: Units, level: float, seed: int) -> Interval:
        return bootstrap_interval(
            lambda rows: self._on(predictions, rows), predictions.shares, units, level, seed
        )

    def difference(
        self, ours: Predictions, theirs: Predictions, units: Units, level: float, seed: int
    ) -> Interval:
        def gap(rows: Ints) -> float:
            return self._on(ours, rows) - self._on(theirs, rows)

        return bootstrap_interval(gap, ours.shares, units, level, seed)

    def _on(self, predictions: Predictions, rows: Ints) -> float:
        """The value on a resample, which may lack a class that the function cannot do without."""
        with warnings.catch_warnings(action="ignore"):
            try:
                return self.value(predictions.take(rows))
            except (ValueError, ZeroDivisionError):
                return math.nan
