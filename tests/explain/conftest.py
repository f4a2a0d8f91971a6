import lightgbm
import numpy as np
import pandas as pd
import pytest

import foldwise as fw


@pytest.fixture(scope="session")
def mixed():
    """A table with gaps, a category and a column of noise, with a number and three classes to predict."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "noise"])
    X["kind"] = pd.Categorical(rng.choice(["p", "q", "r", None], 400))
    y = 2 * X.a + X.a * X.b + 2 * (X.kind == "q") + rng.normal(size=400) / 3
    X.loc[rng.random(400) < 0.1, "b"] = np.nan
    return X, y, pd.qcut(y, 3, ["low", "mid", "top"]).astype(str)


@pytest.fixture(scope="session")
def boost():
    def fit(X, y, **options):
        kind = lightgbm.LGBMRegressor if np.asarray(y).dtype.kind == "f" else lightgbm.LGBMClassifier
        return kind(
            **{"n_estimators": 25, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5} | options
        ).fit(X, y)

    return fit


@pytest.fixture(scope="session")
def blend(customers):
    """A blend of every kind of form under a bent calibration, with its training table."""
    from dataclasses import replace

    from foldwise.combine.ensemble import Ensemble
    from foldwise.metrics.calibration import Calibration

    table, members = customers(300), []
    for learner in ("linear", "extra-trees", "mlp", "lightgbm"):
        model = fw.fit(
            table, "churn", trials=1, cv=2, learners=learner, jobs=1, explain=learner == "lightgbm"
        )
        members += [
            replace(each, weight=0.125) for each in model.ensemble.members if each.candidate != "baseline"
        ]
    bent = Calibration("isotonic", 1.2, np.array([0.1]), np.array([[-40, -1, 0.5, 40], [-40, -1.5, 1, 40]]))
    return replace(model, ensemble=Ensemble(tuple(members)), calibration=bent), table
