"""A folder that an earlier version wrote, which every later one must load with the same predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise import archive
from foldwise.trials.ledger import Ledger

KEPT = Path(__file__).parent / "format_1"


def test_it_predicts_as_it_did():
    model, expected = fw.load(KEPT / "run"), pd.read_csv(KEPT / "expected.csv")
    rows = expected.drop(columns=["prediction", "p_yes"])
    assert model.predict(rows).tolist() == expected.prediction.tolist()
    # The network works in float32, where processors round differently.
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], expected.p_yes, rtol=0, atol=1e-6)


def test_it_covers_the_main_forms_and_a_feature_of_two_columns():
    fitted = [member.fitted for member in fw.load(KEPT / "run").ensemble.members if member.weight]
    assert {type(each.form).__name__ for each in fitted} == {"Forest", "Linear", "Network"}
    assert any(each.preparation.paired.any() for each in fitted)


def test_its_ledger_can_be_read_and_its_report_drawn(tmp_path):
    ledger, folds = Ledger(KEPT / "run/ledger"), archive.load(KEPT / "run/folds.zip")
    assert [len(ledger.models(trial)) for trial in ledger.trials] == [len(folds)] * 4
    fw.load(KEPT / "run").report(tmp_path / "report.html")
    assert "churn" in (tmp_path / "report.html").read_text(encoding="utf-8")
