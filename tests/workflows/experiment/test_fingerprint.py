import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from foldwise.workflows.experiment.fingerprint import fingerprint

NOTEBOOK = """
import numpy as np
from sklearn.base import BaseEstimator
SCALE, WORDS = 2, {"a", "b", "c"}
def helper(x, shift=0): return SCALE * x + shift + len(WORDS)
class Base(BaseEstimator):
    @property
    def floor(self): return 5
class Mine(Base):
    def __init__(self, table=np.arange(2000)): self.table = table
    def fit(self, X, y): return super().set_params()
    def predict(self, X): return [max(helper(row), self.floor) for row in X]
model = Mine()
"""


def digest_of(source):
    cells = {"__name__": "__main__"}
    exec(source, cells)
    return fingerprint(cells["model"]).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 2,", "= 3,"),
        ('"c"', '"d"'),
        ("shift=0", "shift=1"),
        ("x + shift", "x - shift"),
        ("return 5", "return 6"),
        ("max(", "min("),
        ("model = Mine()", "model = Mine(np.where(np.arange(2000) == 1000, 0, np.arange(2000)))"),
    ],
)
def test_any_change_that_could_alter_predictions_shows(old, new):
    assert digest_of(NOTEBOOK.replace(old, new)) != digest_of(NOTEBOOK)


def test_comments_other_code_and_a_new_process_change_nothing():
    assert digest_of("# a remark\nother = 1\n" + NOTEBOOK) == digest_of(NOTEBOOK)
    script = f"{NOTEBOOK}from {fingerprint.__module__} import fingerprint\nprint(fingerprint(model).digest)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == digest_of(NOTEBOOK)


def test_nested_settings_and_closures_count():
    def made(alpha, power):
        return fingerprint(
            make_pipeline(FunctionTransformer(lambda X: np.abs(X) ** power), Ridge(alpha))
        ).digest

    assert made(1, 2) == made(1, 2) and len({made(1, 2), made(1, 3), made(2, 2)}) == 3


def test_what_cannot_be_looked_into_is_never_taken_for_the_same():
    opaque = [threading.Lock()]
    assert fingerprint(opaque).digest != fingerprint(opaque).digest
