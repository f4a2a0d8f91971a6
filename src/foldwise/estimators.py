"""foldwise as scikit-learn estimators."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from foldwise.arrays import Array, Floats
from foldwise.learners.registry import Wanted
from foldwise.workflows.fit import fit


@dataclass(eq=False, repr=False)
class _Auto(BaseEstimator):
    budget: float = 60
    trials: int | None = None
    metric: Any = None
    cv: str | int | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    learners: Wanted = None
    search: str | None = None
    select: str | None = None
    combine: str | None = None
    shape: str | None = None
    refit: bool = False
    jobs: int | None = None
    seed: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        y = validate_data(self, y=y, y_numeric=not is_classifier(self))
        if is_classifier(self):
            check_classification_targets(y)
        table = self._named(X, reset=True)
        check_consistent_length(next(iter(table.values())) if isinstance(table, dict) else table, y)
        target = "target"
        while target in map(str.casefold, self._names):
            target += "_"
        self.model_ = fit(
            table | {target: y}
            if isinstance(table, dict)
            else nw.from_native(table).to_pandas().assign(**{target: y}),
            target,
            task="classification" if is_classifier(self) else "regression",
            explain=False,
            categorical=target if is_classifier(self) else (),
            **self.get_params() | {"budget": None if self.trials else self.budget},
        )
        return self

    def predict(self, X: Any) -> Array:
        rows = self._named(X)
        return self.model_.predict(rows)

    @property
    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)]))

    def _named(self, X: Any, reset: bool = False) -> Any:
        """A data frame keeps its categories, dates and text. Anything else is an array of numbers."""
        if not reset:
            check_is_fitted(self)
        if not nw.dependencies.is_into_dataframe(X):
            X = validate_data(
                self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=1 + reset
            )
            return dict(zip(self._names, X.astype(np.float64).T, strict=True))
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = nw.from_native(X)
        return X if frame.columns == self._names else frame.to_pandas().set_axis(self._names, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.trials is None
        return tags


class AutoClassifier(ClassifierMixin, _Auto):
    """`foldwise.fit` as a classifier.

    `group`, `time` and `weight` name columns of X, and `trials` overrides `budget`.

    The fitted `Model`, with its estimate and leaderboard, is `model_`.
    """

    @property
    def classes_(self) -> Array:
        return self.model_.classes_

    def predict_proba(self, X: Any) -> Floats:
        rows = self._named(X)
        return self.model_.predict_proba(rows)


class AutoRegressor(RegressorMixin, _Auto):
    """`foldwise.fit` as a regressor, with the same options as `AutoClassifier`."""
