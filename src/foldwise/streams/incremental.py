"""The task-based approach: an incremental learner, behind features that keep up with the stream."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints
from foldwise.prepare.preparation import FEATURE, Preparation, Read
from foldwise.streams.online.hoeffding import HoeffdingTree
from foldwise.streams.online.learner import Online
from foldwise.streams.online.linear import OnlineLinear
from foldwise.streams.online.mlp import OnlineNetwork
from foldwise.streams.online.naive_bayes import OnlineBayes
from foldwise.streams.past import STEP, Past, answers
from foldwise.streams.vocabulary import MOST_LEVELS
from foldwise.trials.fitted import Fitted, scores_of_shares

TREE = "hoeffding-tree"
ONLINE: dict[str, type[Online]] = {
    "linear": OnlineLinear,
    "naive-bayes": OnlineBayes,
    "mlp": OnlineNetwork,
    TREE: HoeffdingTree,
}
#: A category gets a flag of its own on showing twice in one step, until its column has this many.
MOST_FLAGS = 100
# A column that was constant or blank has woken when this many rows of a step differ.
_AWAKE_ROWS = 8
# A wild target is scored as it is, but learned as if it lay only this many spreads away.
_FURTHEST = 50


@stored
@dataclass(eq=False)
class Incremental:
    """Learns from the rows after `since`.

    Scales come from the window. While that still holds all its rows, it starts afresh each time they have
    doubled, and goes through them again. `asleep` holds the slots that had one value, and `resting` those.
    """

    name: str
    since: int
    learner: Online
    preparation: Preparation
    centre: float
    spread: float
    asleep: Ints
    resting: Floats
    due: int | None

    @classmethod
    def start(cls, name: str, since: int, past: Past) -> "Incremental":
        sample, kind, centre, spread = past.sample(past.since(since)), ONLINE[name], 0.0, 1.0
        if not past.classes:
            y = _tamed(sample.y)
            centre, spread = float(y.mean()), float(y.std()) or abs(float(y[0])) or 1.0
            sample = replace(sample, y=(y - centre) / spread)
        prepared = kind.encoding.fit(sample)
        learner = kind.start(prepared.preparation.features, past.classes, past.seed)
        for _ in range(kind.passes):
            learner.run(prepared.X, sample.y)
        starts = np.array(past.schema.starts)
        low, high = (extreme.reduce(sample.X[:, starts], axis=0) for extreme in (np.fmin, np.fmax))
        still, age = ~(low < high), past.rows - since
        due = since + 2 * age if 2 * age <= len(past.window.cells) else None
        return cls(name, since, learner, prepared.preparation, centre, spread, starts[still], low[still], due)

    def fitted(self) -> Fitted:
        form = self.learner.form()
        return Fitted(
            self.preparation, form, self.learner.shares, np.full(form.outputs, self.centre), self.spread
        )

    def test_then_train(self, X: Floats, y: Array, past: Past) -> Floats:
        if self.learner.forgot:
            self._start_again(past)
        y = y if past.classes else np.clip((y - self.centre) / self.spread, -_FURTHEST, _FURTHEST)
        raw = self.learner.run(self.preparation.apply(X), y)
        return answers(
            scores_of_shares(raw) if self.learner.shares else self.centre + self.spread * raw, past.classes
        )

    def add_class(self, X: Floats, y: Array, past: Past) -> None:
        """Learn the first row of a class, which is the last in the window."""
        if self.learner.forgot:
            self._start_again(past)
        else:
            self.learner.grow(self.preparation.features, past.classes)
            self.learner.run(self.preparation.apply(X), y)

    def review(self, past: Past) -> None:
        rows = past.window.last(STEP)
        cells = rows[:, self.asleep]
        woken = (np.sum(~np.isnan(cells) & (cells != self.resting), axis=0) >= _AWAKE_ROWS).any()
        if woken or (self.due is not None and past.rows >= self.due):
            self._start_again(past)
        elif len(flags := self._new_flags(rows, past)):
            features = np.concatenate([self.preparation.features, flags])
            self.preparation = replace(self.preparation, features=features)
            self.learner.grow(features, past.classes)

    def _start_again(self, past: Past) -> None:
        vars(self).update(vars(self.start(self.name, self.since, past)))

    def _new_flags(self, rows: Floats, past: Past) -> Array:
        features, new = self.preparation.features, []
        for place, (column, slot) in enumerate(zip(past.schema.columns, past.schema.starts, strict=True)):
            if column.kind != "category":
                continue
            own = features[features["slot"] == slot]
            keys = own["key"][own["read"] == Read.EQUALS].astype(np.intp)
            # Two levels are told apart by one small table, and need no flags.
            paired = bool((own["size"] == 3).any())
            codes = rows[:, slot]
            counts = np.bincount(
                codes[codes < MOST_LEVELS].astype(np.intp), minlength=keys.max(initial=1) + 1
            )
            counts[keys] = counts[: 2 * paired] = 0
            new += [(key, slot, place) for key in np.flatnonzero(counts > 1)[: MOST_FLAGS - len(keys)]]
        flags = np.zeros(len(new), FEATURE)
        if new:
            flags["key"], flags["slot"], flags["column"] = zip(*new, strict=True)
            flags["read"], flags["scale"] = Read.EQUALS, 1
        return flags


def _tamed(y: Floats) -> Floats:
    low, high = np.quantile(y, 0.01, method="higher"), np.quantile(y, 0.99, method="lower")
    reach = _FURTHEST * (high - low)
    return y.clip(low - reach, high + reach) if reach else y
