import numpy as np
import polars as pl
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import foldwise as fw

QUICK = {"trials": 2, "cv": 2, "jobs": 1}


@parametrize_with_checks([fw.AutoClassifier(**QUICK), fw.AutoRegressor(**QUICK)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_data_frames_keep_their_categories_dates_and_text(customers):
    X = customers().rename(columns={"plan": "Target"})
    y = X.pop("churn")
    assert cross_val_score(fw.AutoClassifier(**QUICK), X, y, cv=2, scoring="roc_auc").min() > 0.75
    fitted = fw.AutoClassifier(**QUICK).fit(pl.from_pandas(X), y)
    assert fitted.model_.features == list(X)
    np.testing.assert_array_equal(fitted.predict(X), fitted.model_.predict(X))
