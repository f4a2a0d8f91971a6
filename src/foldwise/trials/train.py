"""Train a candidate on all folds side by side, and stop them all at one shared count."""

import math
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.errors import FoldwiseError
from foldwise.learners.learner import Candidate, Checkpoint, Lesson, Settings, outputs_for
from foldwise.prepare.preparation import Preparation
from foldwise.prepare.sample import Sample
from foldwise.selection.registry import KEEP
from foldwise.splits.folds import MOST_AVERAGED, Fold
from foldwise.trials.fitted import Fitted, scores_of_shares
from foldwise.trials.margins import scaled
from foldwise.trials.problem import Problem
from foldwise.trials.stopping import Stopping
from foldwise.trials.trial import Trial

_STAND_IN_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class _Training:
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


def train(
    problem: Problem, candidate: Candidate, deadline: float = math.inf
) -> tuple[Trial, tuple[Fitted, ...]]:
    """The trial and its fold models.

    At the `deadline`, a `time.time()`, every fold has a model of equal age.
    """
    started, folds, patience = time.time(), problem.folds.folds, candidate.learner.patience
    pace: Settings = {}
    trainings = [
        _start(problem, candidate, fold, place, pace, (deadline - started) / len(folds))
        for place, fold in enumerate(folds)
    ]
    best: tuple[Checkpoint, ...] = ()
    stopping, cut_short, last = Stopping(problem), False, time.time()
    for checkpoints in zip(*(training.checkpoints for training in trainings), strict=False):
        if patience is None:
            best = checkpoints
        else:
            scores = np.concatenate(list(map(_Training.scores, trainings, checkpoints)))
            best = checkpoints if stopping.improves(checkpoints[0].iterations, scores) else best
            if stopping.stale >= patience:
                break
        now = time.time()
        if cut_short := now + 1.1 * (now - last) + sum(c.upkeep for c in checkpoints) > deadline:
            break
        last = now
    if not best:
        raise ArithmeticError("its loss was never a finite number")

    models = tuple(training.fitted(checkpoint) for training, checkpoint in zip(trainings, best, strict=True))
    # The ledger gets what the saved forms predict, not what the library did.
    held_out = np.concatenate(
        [model.scores(problem.X[fold.test]) for model, fold in zip(models, folds, strict=True)]
    )
    if not np.isfinite(held_out).all():
        raise ArithmeticError("it predicted values that are not finite numbers")
    kept = models if len(models) <= MOST_AVERAGED else ()
    precision = np.float32 if problem.classes else np.float64
    trial = Trial(
        candidate.name,
        candidate.learner.name,
        candidate.settings_for(problem.outline),
        seconds=time.time() - started,
        scores=held_out.astype(precision),
        apart=None if stopping.apart is None else stopping.apart.astype(precision),
        iterations=best[0].iterations,
        pace=pace,
        curve=np.array(stopping.curve).reshape(-1, 2),
        cut_short=cut_short,
        cost=sum(model.form.cost + 5 * model.form.inputs + 3000 for model in kept or models[:1]),
    )
    return trial, kept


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
) -> _Training:
    started, learner, settings = time.time(), candidate.learner, candidate.settings_for(problem.outline)
    if reason := candidate.refusal(problem.outline):
        raise FoldwiseError(reason)
    seed = zlib.crc32(f"{problem.seed} {candidate.name} {place}".encode()) % 2**31
    rows, y, weights = _with_every_class(problem, fold.train)
    centre, spread, loss = np.zeros(outputs_for(problem.classes)), 1.0, problem.loss
    if not problem.classes:
        centre[0], spread = np.average(y, weights=weights), float(np.std(y)) or 1.0
        y = (y - centre[0]) / spread
        if loss.name == "huber":
            loss = replace(loss, parameter=loss.parameter / spread)

    sample = Sample(
        problem.schema, problem.X[rows], y, weights, problem.classes, problem.structure.take(rows), seed
    )
    only = None
    if problem.selector and KEEP in settings:
        if (key := (place, learner.form != "linear")) not in problem.rankings:
            problem.rankings[key] = problem.selector.rank(replace(sample, seed=problem.seed), bends=key[1])
        only = problem.rankings[key][: settings[KEEP]]
    encoding, names = learner.encoding(settings), problem.schema.names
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
    return _Training(checkpoints, prepared.preparation, gives == "shares", centre, spread)


def _with_every_class(problem: Problem, rows: Ints) -> tuple[Ints, np.ndarray, Floats]:
    """Rows, targets and weights.

    A class with no row here gets a faint stand-in, so it keeps a small chance.
    """
    y, weights = problem.y[rows], problem.weights[rows] / problem.weights[rows].mean()
    if problem.classes and len(absent := np.flatnonzero(np.bincount(y, minlength=problem.classes) == 0)):
        rows, y = np.append(rows, rows[absent % len(rows)]), np.append(y, absent)
        weights = np.append(weights, np.full(len(absent), _STAND_IN_WEIGHT))
    return rows, y, weights
