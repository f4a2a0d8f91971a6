"""Files as people have them, through the commands. They run in this process, which spares their start-up."""

import csv
import gzip
import io
import json
import sys
from decimal import Decimal
from functools import partial
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import foldwise as fw
from foldwise.cli import app, main


def people(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.normal(2000, 1500, rows).round(2),
            "country": random.choice(["NA", "DE", "US"], rows),
            "city": random.choice(["Zürich", "São Paulo", "None"], rows),
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(700, size=rows), "D"),
        }
    )
    odds = table["income"] / 1000 + 2 * (table["country"] == "NA") - 2.5
    return table.assign(churn=np.where(odds + random.logistic(size=rows) > 0, "Yes", "=No"))


TRAIN, NEW = people(200, 0), people(12, 1).drop(columns="churn")
CLEAN = NEW.to_csv(index=False, lineterminator="\n")


def as_german_excel(table):
    padded = table.assign(
        income=[f"{cell:_.2f} €".replace(".", ",").replace("_", ".") for cell in table.income]
    )
    text = padded.to_csv(sep=";", date_format="%d.%m.%Y", lineterminator="\r\n")
    return f"Kunden 2024\r\n\r\n{text}\r\n".encode("cp1252")


def fit(table, out, *options):
    line = ["fit", table, "--target", "churn", "--trials", 1, "--learners", "linear", "--jobs", 1, "--json"]
    result = CliRunner().invoke(app, [*map(str, (*line, "--out", out, *options))], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    TRAIN.to_csv(folder / "train.csv", index=False)
    summary = fit(folder / "train.csv", folder / "run")
    expected = fw.load(folder / "run").predict_proba(NEW)[:, 1]
    return SimpleNamespace(run=folder / "run", summary=summary, expected=expected)


@pytest.fixture
def predict(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, table="new.csv"):
        if content is not None:
            (tmp_path / table).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setattr(sys, "argv", ["foldwise", "predict", str(fitted.run), table, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        out, messages = capsys.readouterr()
        rows = list(csv.DictReader(io.StringIO(out)))
        chances = [float(row["p_Yes"]) for row in rows]
        return SimpleNamespace(status=stop.value.code, out=out, rows=rows, chances=chances, messages=messages)

    return run


def test_a_file_from_a_german_spreadsheet_fits_as_the_clean_one(fitted, tmp_path):
    spellings = TRAIN["churn"].mask((TRAIN["churn"] == "Yes") & (TRAIN.index % 4 == 0), "yes ")
    (tmp_path / "t.csv").write_bytes(as_german_excel(TRAIN.assign(churn=spellings)))
    summary = fit(tmp_path / "t.csv", tmp_path / "run")
    for key in "rows", "features", "classes", "estimate":
        assert summary[key] == fitted.summary[key]
    assert [finding["code"] for finding in summary["findings"]] == ["skipped_rows"]


def test_findings_reach_the_json_and_the_model(tmp_path):
    table = TRAIN.assign(
        row=range(200), one=1, closed=TRAIN["churn"] == "Yes", income=[*TRAIN.income[1:], "?!"]
    )
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        NEW.to_excel(book, sheet_name="New", index=False)
        table.to_excel(book, sheet_name="Past", index=False)
    summary = fit(tmp_path / "t.xlsx", tmp_path / "run", "--sheet", "past")
    assert [(finding["code"], *finding["columns"]) for finding in summary["findings"]] == [
        ("leak", "closed"),
        ("stray_values", "income"),
        ("constant", "one"),
        ("identifier", "row"),
    ]
    assert "'?!' at row 201" in summary["findings"][1]["message"]
    assert [finding.to_dict() for finding in fw.load(tmp_path / "run").findings] == summary["findings"]


SAME = {
    "clean": CLEAN,
    "German spreadsheet": as_german_excel(NEW),
    "UTF-16 with tabs": NEW.to_csv(sep="\t", index=False).encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": NEW.to_parquet(),
    "JSON Lines": NEW.to_json(orient="records", lines=True, date_format="iso"),
    "other order, case and columns": NEW.iloc[:, ::-1].rename(columns=str.upper).assign(more="x").to_csv(),
    "a target of nonsense": NEW.assign(churn="03/04/2021").to_csv(index=False),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_saved_another_way_gets_the_same_predictions(predict, fitted, content):
    assert_allclose(predict(content).chances, fitted.expected, rtol=1e-6)


def test_a_row_is_predicted_alike_alone_and_beside_odd_rows(predict, fitted):
    header, first, *_ = CLEAN.splitlines()
    assert_allclose(predict(f"{header}\n{first}").chances, fitted.expected[:1], rtol=1e-6)
    result = predict(f"{header}\nplenty,FR,Lyon,\n,,,\n{first}\n")
    assert np.isfinite(result.chances).all()
    assert_allclose(result.chances[2:], fitted.expected[:1], rtol=1e-6)
    assert "stray_values: 'income'" in result.messages and "'plenty' at line 2" in result.messages
    assert "blank_rows: new.csv has 1 row" in result.messages


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_no_rows_in_no_rows_out(predict, tmp_path, suffix):
    assert predict(CLEAN.splitlines()[0], "--keep", "city", "--out", f"p.{suffix}").status == 0
    if suffix == "jsonl":
        assert not (tmp_path / "p.jsonl").read_text()
    else:
        readers = {"csv": pd.read_csv, "parquet": pd.read_parquet}
        written = readers.get(suffix, partial(pd.read_excel, engine="openpyxl"))(tmp_path / f"p.{suffix}")
        assert (list(written), len(written)) == (["city", "prediction", "p_=No", "p_Yes"], 0)


def test_a_skipped_line_is_reported(predict):
    result = predict(CLEAN + "Total,,,\n")
    assert len(result.rows) == 12
    assert "a row of totals in new.csv: line 14" in result.messages


def test_kept_cells_are_unchanged_and_never_formulas(predict, tmp_path):
    keys = ["007", "1e5", "NA", "-5", "12345678901234567890", "=1+1"] * 2
    content = NEW.assign(key=keys).to_csv(index=False)
    rows = predict(content, "--keep", "KEY").rows
    assert [row["key"] for row in rows[:6]] == [*keys[:5], "'=1+1"]
    assert {row["prediction"] for row in rows} == {"Yes", "'=No"}
    predict(content, "--keep", "key", "--out", "p.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "p.xlsx").active
    assert [cell.value for cell in sheet["A"][1:7]] == [*keys[:3], -5, *keys[4:6]]
    assert "f" not in {cell.data_type for row in sheet for cell in row}


def test_a_long_decimal_key_keeps_every_digit(predict):
    content = NEW.assign(key=Decimal("12345678901234567891")).to_parquet()
    assert predict(content, "--keep", "key").rows[0]["key"] == "12345678901234567891"


def test_a_sorted_file_in_chunks_has_not_drifted_but_a_changed_one_has(predict, fitted, monkeypatch):
    monkeypatch.setattr("foldwise.data.reading.CHUNK_ROWS", 250)
    rows = people(1000, 2).sort_values("income")
    result = predict(rows.to_csv(index=False))
    assert result.messages == ""
    assert_allclose(result.chances, fw.load(fitted.run).predict_proba(rows)[:, 1], rtol=1e-6)
    messages = predict(rows.assign(income=rows["income"] * 100).to_csv(index=False)).messages
    assert messages.startswith("drift: 'income'") and messages.count("\n") == 1


def test_a_late_mistake_leaves_the_old_output(predict, tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.data.reading.CHUNK_ROWS", 5)
    (tmp_path / "p.csv").write_text("old")
    result = predict(CLEAN + "1,DE,None,03/04/2021\n", "--out", "p.csv")
    assert result.status == 2
    assert "'joined'" in result.messages and "--dates day-first" in result.messages
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "p.csv"]
    assert (tmp_path / "p.csv").read_text() == "old"


def test_the_input_is_not_overwritten_however_it_is_named(predict, tmp_path, monkeypatch):
    (tmp_path / "new.csv").write_bytes(CLEAN.encode())
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    with (tmp_path / "new.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        for table in "new.csv", "~/new.csv", "-":
            result = predict(None, "--out", "new.csv", table=table)
            assert (result.status, (tmp_path / "new.csv").read_bytes()) == (2, CLEAN.encode())
            assert "would be overwritten" in result.messages
