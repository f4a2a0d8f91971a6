"""What a benchmark found on one table."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.archive import stored
from foldwise.arrays import Array, Floats, Ints
from foldwise.data.findings import Finding
from foldwise.data.target import Target
from foldwise.errors import FoldwiseError
from foldwise.metrics.costs import Costs
from foldwise.metrics.measure import Measure
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.ranking import Ranked
from foldwise.trials.trial import Trial


@stored
@dataclass(frozen=True, eq=False)
class HeldFold:
    """A fold's held-out rows: their places in the input, targets, weights and independent units."""

    repeat: int
    fold: int
    train_rows: int
    rows: Ints
    y: Array
    weights: Floats | None
    unit_kind: str
    units: Ints


@stored
@dataclass(frozen=True, eq=False)
class TableResult:
    """`trials` and `scores` hold, by learner, one entry for each of the `folds`."""

    name: str
    target: Target
    costs: Costs | None
    resampling: str
    findings: tuple[Finding, ...]
    folds: tuple[HeldFold, ...]
    trials: dict[str, tuple[Trial, ...]]
    gives: dict[str, str]
    metric: str = ""
    higher_is_better: bool = False
    scores: dict[str, Floats] | None = None

    @property
    def class_rows(self) -> list[int]:
        """How many different rows of each class were held out."""
        if not self.target.classes:
            return []
        once = np.unique(np.concatenate([fold.rows for fold in self.folds]), return_index=True)[1]
        y = np.concatenate([fold.y for fold in self.folds])[once]
        return np.bincount(y, minlength=len(self.target.classes)).tolist()

    def scored_by(self, measure: Measure) -> "TableResult":
        scores = {}
        for name in self.trials:
            check_gives(name, self.gives[name], measure)
            scores[name] = np.array([_score(measure, self.held(name, at)) for at in range(len(self.folds))])
        return replace(self, metric=measure.name, higher_is_better=measure.higher_is_better, scores=scores)

    def held(self, learner: str, at: int) -> Predictions | None:
        fold, trial = self.folds[at], self.trials[learner][at]
        if trial.scores is None:
            return None
        return Predictions(fold.y, trial.scores, trial.decisions, fold.weights, self.target.positive)

    def records(self) -> Iterator[dict[str, Any]]:
        """A row of the tidy table of scores for each learner and fold."""
        for name, scores in (self.scores or {}).items():
            for fold, trial, score in zip(self.folds, self.trials[name], scores.tolist(), strict=True):
                yield {
                    "dataset": self.name,
                    "learner": name,
                    "repeat": fold.repeat,
                    "fold": fold.fold,
                    "metric": self.metric,
                    "higher_is_better": self.higher_is_better,
                    "score": score,
                    "status": "failed" if trial.error else "undefined" if math.isnan(score) else "done",
                    "fit_seconds": round(trial.seconds, 6),
                    "predict_seconds": math.nan if trial.error else round(trial.predict_seconds, 6),
                    "train_rows": fold.train_rows,
                    "test_rows": len(fold.y),
                    "error": trial.error,
                }

    def predictions(self) -> Iterator[dict[str, Array]]:
        """The columns of the tidy table of predictions, a learner at a time. A failed fold has no rows."""
        target = self.target
        for name in self.trials:
            done = [(fold, held) for at, fold in enumerate(self.folds) if (held := self.held(name, at))]
            if not done:
                continue
            sizes, values = [len(held) for _, held in done], np.concatenate([held.values for _, held in done])
            y = np.concatenate([fold.y for fold, _ in done])
            columns = {
                "dataset": np.full(len(y), self.name, object),
                "learner": np.full(len(y), name, object),
                "repeat": np.repeat([fold.repeat for fold, _ in done], sizes),
                "fold": np.repeat([fold.fold for fold, _ in done], sizes),
                "row": np.concatenate([fold.rows for fold, _ in done]),
            }
            if not target.classes:
                yield columns | {"observed": y, "prediction": values}
                continue
            decided = np.concatenate([held.decided for _, held in done])
            values = values if self.gives[name] == "probabilities" else np.full_like(values, np.nan)
            chances = {f"p_{label}": values[:, at] for at, label in enumerate(target.classes)}
            yield columns | {"observed": target.labels[y], "prediction": target.labels[decided]} | chances


def check_gives(learner: str, gives: str, measure: Measure) -> None:
    enough = ("probabilities", "rankings") if isinstance(measure.formula, Ranked) else ("probabilities",)
    if measure.needs == "probabilities" and gives not in enough:
        others = "accuracy or auc" if gives == "rankings" else "accuracy"
        raise FoldwiseError(
            f"{measure.name} needs probabilities, and {learner} has no predict_proba. "
            f"Give --metric {others}, or wrap it in CalibratedClassifierCV."
        )


def _score(measure: Measure, held: Predictions | None) -> float:
    """NaN after a failure, and where a user's function cannot score a fold, as for lack of a class."""
    try:
        with warnings.catch_warnings(action="ignore"):
            score = math.nan if held is None else measure.score(held)
    except FoldwiseError:
        raise
    except (ValueError, ZeroDivisionError):
        return math.nan
    return score if math.isfinite(score) else math.nan
