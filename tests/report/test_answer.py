import numpy as np

import foldwise as fw


def test_a_low_accuracy_that_costs_call_for_is_explained():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    table = {"x": x, "y": x + rng.normal(size=1500) > 1.6}
    options = {"learners": "linear", "trials": 1, "cv": 3, "jobs": 1, "explain": False}
    dear, even = (fw.fit(table, "y", costs={"fp": 1, "fn": fn}, **options) for fn in (8, 1))
    assert dear.review.scores["accuracy"].value < 1 - table["y"].mean()
    assert "on purpose" in dear._repr_html_() and "on purpose" not in even._repr_html_()
