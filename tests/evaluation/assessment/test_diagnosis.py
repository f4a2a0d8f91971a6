import numpy as np

from foldwise.report.parts import Text


def test_the_page_names_the_model_that_does_better(assess, tree, alone):
    x = np.random.default_rng(0).normal(size=200)
    found = assess({"x": x, "y": 3 * x + np.sin(1e3 * x) / 10}, ask="diagnosis", learners=[tree(depth=1)])
    said = " ".join(part.text for part in found.page().sections[-1].blocks if isinstance(part, Text))
    assert found.diagnosis.verdict == "underfitting"
    assert "linear fits the training rows more closely" in said
