"""Train a candidate on all folds side by side, and stop them all at one shared count."""

import hashlib
import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.kernels import in_chunks
from foldwise.learners.learner import Candidate, Checkpoint, Lesson, Settings, outputs_for
from foldwise.prepare.preparation import Preparation
from foldwise.prepare.sample import Sample
from foldwise.selection.registry import KEEP, Selector
from foldwise.selection.screening import screened
from foldwise.splits.folds import MOST_AVERAGED, Fold
from foldwise.trials.fitted import Fitted, scores_of_shares
from foldwise.trials.margins import scaled
from foldwise.trials.portion import Portion, drawn, ranking_rows
from foldwise.trials.problem import Problem
from foldwise.trials.stopping import Stopping
from foldwise.trials.trial import COLUMNS, ROWS, Trial

_STAND_IN_WEIGHT = 0.2
_FEWEST_ROWS = 60
#: The setting that names a way of selecting columns, in a run without a selector of its own.
SELECT = "select"


@dataclass(frozen=True, eq=False)
class _Fold:
    """One fold's training in progress."""

    checkpoints: Iterator[Checkpoint]
    preparation: Preparation
    shares: bool
    centre: Floats
    spread: float

    def fitted(self, checkpoint: Checkpoint) -> Fitted:
        centre, spread = self.centre + checkpoint.shift, self.spread * checkpoint.slope
        return Fitted(self.preparation, checkpoint.form(), self.shares, centre, spread, checkpoint.details())

    def scores(self, checkpoint: Checkpoint) -> Floats:
        assert checkpoint.scores is not None
        raw = scores_of_shares(checkpoint.scores) if self.shares else checkpoint.scores
        return self.centre + checkpoint.shift + self.spread * checkpoint.slope * raw


class Training:
    """A candidate's folds, which advance in step and may be paused between checkpoints.

    It is paced to take `seconds`, unless an earlier `pace` is given. `rows` is the share of each fold's
    training rows that it learns from.
    """

    def __init__(
        self,
        problem: Problem,
        candidate: Candidate,
        seconds: float = math.inf,
        pace: Settings | None = None,
        rows: float = 1.0,
    ) -> None:
        started, folds = time.time(), problem.folds.folds
        self._problem, self._candidate = problem, candidate
        self._pace = Portion.of(problem, candidate, seconds).pace(problem) if pace is None else dict(pace)
        self._folds = [
            _start(problem, candidate, _thinned(problem, fold, rows), place, self._pace, seconds / len(folds))
            for place, fold in enumerate(folds)
        ]
        self._checkpoints = zip(*(fold.checkpoints for fold in self._folds), strict=False)
        self._best: tuple[Checkpoint, ...] = ()
        self.stopping, self.iterations = Stopping(problem), 0
        self.over = self.cut_short = False
        self.seconds = time.time() - started

    def advance(self, deadline: float = math.inf, enough: Callable[[], bool] = bool) -> None:
        """Train until it is `over`, or pause at the first checkpoint after which it has had `enough`.

        At the `deadline`, a `time.time()`, every fold has a model of equal age.
        """
        started = last = time.time()
        patience, stopping = self._candidate.learner.patience, self.stopping
        while not self.over and not (self._best and enough()):
            if (checkpoints := next(self._checkpoints, None)) is None:
                self.over = True
                break
            self.iterations = checkpoints[0].iterations
            if patience is None:
                self._best = checkpoints
            else:
                scores = np.concatenate(list(map(_Fold.scores, self._folds, checkpoints)))
                self._best = checkpoints if stopping.improves(self.iterations, scores) else self._best
                self.over = stopping.stale >= patience
            now, upkeep = time.time(), sum(each.upkeep for each in checkpoints)
            if not self.over and now + 1.1 * (now - last) + upkeep > deadline:
                self.over = self.cut_short = True
            last = now
        self.seconds += time.time() - started
        if not self._best:
            raise ArithmeticError("its loss was never a finite number")

    def record(self) -> Trial:
        """The trial so far, without scores."""
        candidate = self._candidate
        return Trial(
            candidate.name,
            candidate.learner.name,
            candidate.settings_for(self._problem.outline),
            seconds=self.seconds,
            iterations=self._best[0].iterations,
            pace=dict(self._pace),
            curve=np.array(self.stopping.curve).reshape(-1, 2),
            cut_short=self.cut_short,
        )

    def finish(self) -> tuple[Trial, tuple[Fitted, ...]]:
        """The trial and its fold models, at the best checkpoint so far."""
        started, problem, apart = time.time(), self._problem, self.stopping.apart
        models = tuple(map(_Fold.fitted, self._folds, self._best))
        # The ledger gets what the saved forms predict, not what the library did.
        held_out = np.concatenate(
            [
                in_chunks(model.scores, problem.X[fold.test], threads=1)
                for model, fold in zip(models, problem.folds.folds, strict=True)
            ]
        )
        if not np.isfinite(held_out).all():
            raise ArithmeticError("it predicted values that are not finite numbers")
        kept = models if len(models) <= MOST_AVERAGED else ()
        precision = np.float32 if problem.classes else np.float64
        trial = replace(
            self.record(),
            seconds=self.seconds + time.time() - started,
            scores=held_out.astype(precision),
            apart=None if apart is None else apart.astype(precision),
            cost=sum(model.form.cost + 5 * model.form.inputs + 3000 for model in kept or models[:1]),
        )
        return trial, kept


def train(
    problem: Problem, candidate: Candidate, deadline: float = math.inf
) -> tuple[Trial, tuple[Fitted, ...]]:
    """The trial and its fold models, by the `deadline`."""
    training = Training(problem, candidate, deadline - time.time())
    training.advance(deadline)
    return training.finish()


def retrain(problem: Problem, candidate: Candidate, trial: Trial) -> tuple[Trial, tuple[Fitted, ...]]:
    """Train as the clock once allowed: at the pace of an earlier trial, and to its last checkpoint."""
    training = Training(problem, candidate, pace=trial.pace)
    last = trial.iterations if trial.curve is None or not len(trial.curve) else trial.curve[-1, 0]
    training.advance(enough=lambda: training.iterations >= last)
    return training.finish()


def refit(problem: Problem, candidate: Candidate, trial: Trial) -> Fitted:
    """Train a candidate on every row, at the pace and to the count that its trial settled on."""
    everything = Fold(np.arange(len(problem.y)), np.arange(0))
    training = _start(problem, candidate, everything, len(problem.folds), dict(trial.pace), math.inf)
    for checkpoint in training.checkpoints:
        if checkpoint.iterations >= trial.iterations:
            break
    return training.fitted(checkpoint)


def _start(
    problem: Problem, candidate: Candidate, fold: Fold, place: int, pace: Settings, seconds: float
) -> _Fold:
    started, learner, settings = time.time(), candidate.learner, candidate.settings_for(problem.outline)
    if reason := candidate.refusal(problem.outline):
        raise FoldwiseError(reason)
    seed = zlib.crc32(f"{problem.seed} {candidate.name} {place}".encode()) % 2**31
    encoding, names, loss = learner.encoding(settings), problem.schema.names, problem.loss
    only = _selected(problem, candidate, fold)
    rows, sample, mean, spread = _sample(problem, fold, pace.get(ROWS, math.inf), seed, encoding.blind)
    y, weights, centre = sample.y, sample.weights, np.full(outputs_for(problem.classes), mean)
    if loss.name == "huber":
        loss = replace(loss, parameter=loss.parameter / spread)
    if only is None and COLUMNS in pace:
        only = _ranked(problem, rows, "screening", lambda: screened(sample))[: pace[COLUMNS]]
    if settings.get("timeless") and problem.clock in names and len(names if only is None else only) > 1:
        encoding = replace(encoding, timeless=names.index(problem.clock))
    prepared = encoding.fit(sample, only)
    if problem.classes and settings.get("balance"):
        # Rare classes weigh more in training. Taking the weights' logs off the scores restores the true odds.
        boost = np.bincount(y, weights) ** -settings["balance"]
        weights = weights * boost[y] / np.mean(weights * boost[y])
        centre -= np.log(boost) if problem.classes > 2 else np.diff(np.log(boost))
    lesson = Lesson(
        X=prepared.X,
        y=y,
        weights=weights,
        classes=problem.classes,
        loss=loss,
        categorical=prepared.categorical,
        X_check=prepared.preparation.apply(problem.X[fold.test]),
        seed=seed,
        seconds=seconds - (time.time() - started),
        pace=pace,
        features=prepared.preparation.features,
        structure=sample.structure,
        rows=problem.source_rows[rows],
        centre=float(centre[0]),
        spread=spread,
    )
    gives = learner.gives if problem.classes else "numbers"
    checkpoints = scaled(learner, lesson, settings) if gives == "margins" else learner.train(lesson, settings)
    return _Fold(checkpoints, prepared.preparation, gives == "shares", centre, spread)


def _sample(
    problem: Problem, fold: Fold, most: float, seed: int, blind: bool = False
) -> tuple[Ints, Sample, float, float]:
    """About `most` training rows, and the mean and spread that a numeric target was standardised by."""
    rows, y, weights = _with_every_class(problem, *drawn(problem, fold.train, most, seed))
    mean, spread = 0.0, 1.0
    if not problem.classes:
        mean, spread = float(np.average(y, weights=weights)), float(np.std(y)) or 1.0
        y = (y - mean) / spread
    X = np.empty((len(rows), 0)) if blind else problem.X[rows]
    sample = Sample(problem.schema, X, y, weights, problem.classes, problem.structure.take(rows), seed)
    return rows, sample, mean, spread


def _selected(problem: Problem, candidate: Candidate, fold: Fold) -> Ints | None:
    """The columns that it was asked to select. All candidates rank them on the same rows, and so agree."""
    settings, bends = candidate.settings_for(problem.outline), candidate.learner.form != "linear"
    selector = Selector(settings[SELECT]) if SELECT in settings else problem.selector
    if KEEP not in settings or not selector:
        return None

    def rank() -> Ints:
        return selector.rank(_sample(problem, fold, ranking_rows(problem), problem.seed)[1], bends=bends)

    return _ranked(problem, fold.train, f"{selector.method} {bends}", rank)[: settings[KEEP]]


def _ranked(problem: Problem, rows: Ints, method: str, rank: Callable[[], Ints]) -> Ints:
    if (key := (hashlib.sha256(rows.tobytes()).digest(), method)) not in problem.rankings:
        problem.rankings[key] = rank()
    return problem.rankings[key]


def _thinned(problem: Problem, fold: Fold, share: float) -> Fold:
    """The fold with a share of its training rows. A larger share holds the rows of a smaller one."""
    if (count := max(round(share * len(fold.train)), _FEWEST_ROWS)) >= len(fold.train):
        return fold
    order = np.random.default_rng(problem.seed).permutation(len(fold.train))
    return replace(fold, train=fold.train[np.sort(order[:count])])


def _with_every_class(problem: Problem, rows: Ints, weights: Floats) -> tuple[Ints, np.ndarray, Floats]:
    """Rows, targets and weights.

    A class with no row here gets a faint stand-in, so it keeps a small chance.
    """
    y, weights = problem.y[rows], weights / weights.mean()
    if problem.classes and len(absent := np.flatnonzero(np.bincount(y, minlength=problem.classes) == 0)):
        rows, y = np.append(rows, rows[absent % len(rows)]), np.append(y, absent)
        weights = np.append(weights, np.full(len(absent), _STAND_IN_WEIGHT))
    return rows, y, weights
