import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def flow():
    """Makes rows whose score is 2a - b, plus 1 for the plan "pro". From row `drift` on, its sign turns.

    `label` is the score's sign under logistic noise, and `amount` the score under normal noise of size 0.5.
    """

    def make(rows=4000, drift=None, seed=0, target="label"):
        rng = np.random.default_rng(seed)
        a, b = rng.normal(size=(2, rows)).round(3)
        plan = rng.choice(["basic", "plus", "pro"], rows).astype(object)
        score = (2 * a - b + (plan == "pro")) * np.where(np.arange(rows) < (drift or rows), 1, -1)
        label = np.where(2 * score + rng.logistic(size=rows) > 0, "yes", "no").astype(object)
        outcome = label if target == "label" else (score + 0.5 * rng.normal(size=rows)).round(3)
        return pd.DataFrame({"a": a, "b": b, "plan": plan, target: outcome})

    return make
