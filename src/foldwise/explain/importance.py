"""Permutation importance (Breiman, 2001; Fisher, Rudin and Dominici, 2019)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe
from foldwise.explain.subject import finite
from foldwise.metrics.estimate import advantage
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.model.explanation import Importance
from foldwise.stats.units import Units

KINDS = ("difference", "ratio")
_ANSWERS_AT_ONCE = 2**23
# More repeats than this narrow an interval by little, since the sample of rows is what limits it.
_REPEATS_FOR_INTERVAL = 4

Line = tuple[
    str, Floats, float, float
]  # a name, the worsening in each repeat, and the interval of their mean


@dataclass(frozen=True, eq=False)
class Exam:
    """Rows with their outcomes, as numbers or places among the classes. `decide` is the model's own rule."""

    probe: Probe
    y: Array
    units: Units
    weights: Floats | None = None
    decide: Callable[[Floats], Ints] | None = None

    def take(self, rows: Ints) -> "Exam":
        weights = None if self.weights is None else self.weights[rows]
        return Exam(self.probe.take(rows), self.y[rows], self.units.take(rows), weights, self.decide)

    def predictions(self, answers: Floats, measure: Measure) -> Predictions:
        """From (repeats, rows, outputs), repeat after repeat."""
        outcome, values = self.probe.outcome, answers.reshape(-1, answers.shape[-1])
        y = np.tile(self.y, len(answers))
        weights = None if self.weights is None else np.tile(self.weights, len(answers))
        if not outcome.classes:
            return Predictions(y, values[:, 0], None, weights)
        if outcome.watched is not None:
            rest = (outcome.kind == "probability") - values
            values = np.hstack([rest, values] if outcome.watched else [values, rest])
        decisions = self.decide(values) if self.decide and measure.needs == "decisions" else None
        return Predictions(y, values, decisions, weights, outcome.watched)


class Shuffling:
    """Measures groups of columns against one set of unshuffled predictions."""

    def __init__(self, exam: Exam, measure: Measure, repeats: int, rng: np.random.Generator) -> None:
        if not isinstance(repeats, int | np.integer) or repeats < 1 or len(exam.y) < 2:
            raise FoldwiseError(
                "importance needs a whole number of repeats, at least one, and two rows to shuffle."
            )
        self.exam, self.measure, self.rng, probe = exam, measure, rng, exam.probe
        self._orders = np.array([rng.permutation(len(probe)) for _ in range(repeats)])
        self._twice = 2 * min(repeats, _REPEATS_FOR_INTERVAL)
        self._own: Floats | None = None

    def lines(
        self, groups: Mapping[str, Sequence[Field]], alike: Callable[[Sequence[Field]], Ints] | None = None
    ) -> Iterator[Line]:
        """With `alike`, a group is shuffled only among the rows to which that gives the same number."""
        probe, repeats = self.exam.probe, len(self._orders)
        step = max(1, _ANSWERS_AT_ONCE // (repeats * len(probe) * probe.outcome.outputs))
        for batch in _disjoint(groups, step):
            orders = {name: self._within(alike(group)) for name, group in batch.items()} if alike else {}
            donors = partial(self._donors, batch, orders)
            # The unshuffled answers are those of an empty group, which costs little beside the others.
            more = int(self._own is None)
            answers = probe.answers(
                [*batch.values(), *[()] * more], [repeats] * len(batch) + [1] * more, donors
            )
            if more:
                self._keep(finite(answers.pop().copy(), "importance"))
            for name, answer in zip(batch, answers, strict=True):
                yield self._line(name, answer, orders.get(name, self._orders))

    def result(self, lines: Sequence[Line], kind: str = "difference", note: str = "") -> Importance:
        measure, lines = self.measure, sorted(lines, key=lambda line: -np.nan_to_num(line[1].mean()))
        names, *parts = zip(*lines, strict=True)
        draws, low, high = map(np.array, parts)
        if kind == "ratio":
            error = self._loss + (measure.bounds[1] if measure.higher_is_better else 0)
            if not 0 < error < np.inf:
                raise FoldwiseError(
                    f"{measure.name} leaves no error here to take a ratio of. Use the difference."
                )
            draws, low, high = (1 + part / error for part in (draws, low, high))
        score = -self._loss if measure.higher_is_better else self._loss
        return Importance(names, draws, low, high, measure.name, score, kind, len(self.exam.y), note)

    def _keep(self, own: Floats) -> None:
        exam, measure = self.exam, self.measure
        self._own, self._loss = own, measure.loss(exam.predictions(own, measure))
        self._before = exam.predictions(np.repeat(own, self._twice, axis=0), measure)

    def _within(self, cells: Ints) -> Ints:
        """Each cell's rows pass their values round a random ring, so that none keeps its own."""
        orders, ordered = np.empty_like(self._orders), np.sort(cells)
        following = np.arange(1, len(cells) + 1)
        ends = following == np.searchsorted(ordered, ordered, "right")
        following[ends] = np.searchsorted(ordered, ordered[ends])
        for order in orders:
            ring = np.lexsort((self.rng.random(len(cells)), cells))
            order[ring] = ring[following]
        return orders

    def _donors(
        self, batch: Mapping[str, Sequence[Field]], orders: Mapping[str, Ints], rows: slice
    ) -> Floats:
        X = self.exam.probe.X
        donors = X[self._orders[:, rows]]
        for name, order in orders.items():
            for each in batch[name]:
                donors[:, :, each.slots] = X[:, each.slots][order[:, rows]]
        return donors

    def _line(self, name: str, answers: Floats, orders: Ints) -> Line:
        exam, measure = self.exam, self.measure
        if (answers == self._own).all():
            return name, np.zeros(len(answers)), 0.0, 0.0
        draws = (
            np.array([measure.loss(exam.predictions(each[None], measure)) for each in answers]) - self._loss
        )
        # A shuffled row's loss depends on the row that gave the value as much as on the row that took it. So
        # it is entered once under each, and the halving that this causes is undone by `widen`.
        some, index = answers[: self._twice // 2], exam.units.index
        both = np.concatenate([np.tile(index, len(some)), index[orders[: len(some)]].ravel()])
        after = exam.predictions(np.concatenate([some, some]), measure)
        found = advantage(measure, self._before, after, replace(exam.units, index=both), widen=2)
        shift = draws.mean() - found.value
        return name, draws, found.low + shift, found.high + shift


def _disjoint(groups: Mapping[str, Sequence[Field]], most: int) -> Iterator[dict[str, Sequence[Field]]]:
    """Batches in which no column is in two groups."""
    batch: dict[str, Sequence[Field]] = {}
    used: set[Field] = set()
    for name, group in groups.items():
        if len(batch) == most or not used.isdisjoint(group):
            yield batch
            batch, used = {}, set()
        batch[name] = group
        used.update(group)
    yield batch
