import csv
import json
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.data.reading import open_table
from foldwise.data.writing import refuse_overwrite, write_chunks
from foldwise.errors import FoldwiseError

CHUNK = pa.table({"id": ["007", 'a,"b"\nc', None], "p": [-0.5, 1.0, float("nan")], "ok": [True, False, None]})


def test_csv_goes_to_standard_output_with_one_header(capsysbinary):
    write_chunks([CHUNK[:0], CHUNK[:1], CHUNK[1:]], None)
    assert capsysbinary.readouterr().out == b'id,p,ok\n007,-0.5,True\n"a,""b""\nc",1.0,False\n,,\n'


def test_the_other_formats(tmp_path):
    for suffix in "parquet", "jsonl", "TSV":
        write_chunks([CHUNK[:1], CHUNK[1:]], tmp_path / f"out.{suffix}")
    assert pq.read_table(tmp_path / "out.parquet")["id"] == CHUNK["id"]
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[2]) == dict.fromkeys(
        ["id", "p", "ok"]
    )
    assert (tmp_path / "out.TSV").read_text().startswith("id\tp\tok\n007\t-0.5\tTrue\n")


TEXTS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-1+2", " =1"]
NUMBERS = ["-5", "-1.5"]


def test_text_cannot_become_a_formula_in_csv(tmp_path):
    write_chunks([pa.table({"=head": [*TEXTS, *NUMBERS, "-1e-5", "-"]})], tmp_path / "out.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["'=head", *("'" + text for text in TEXTS), *NUMBERS, "-1e-5", "-"]


def test_text_cannot_become_a_formula_in_xlsx(tmp_path):
    texts = [*TEXTS, "007", "1e5", "12345678901234567"]
    rows = len(texts) + 2
    chunk = pa.table({"=head": [*texts, *NUMBERS], "n": [-2.5] * rows, "d": [date(2021, 3, 4)] * rows})
    write_chunks([chunk], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    expected = [*((text, "s") for text in ["=head", *texts]), (-5, "n"), (-1.5, "n")]
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == expected
    assert (sheet["B2"].value, sheet["C2"].value) == (-2.5, datetime(2021, 3, 4))


def test_identifiers_pass_through_unchanged(file_of, tmp_path):
    kept = open_table(file_of("id,x\n007,1\n1e5,2\nNA,3\n1.50,4\n,5\n")).original("id")
    write_chunks([pa.table({"id": kept})], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == 'id\n007\n1e5\nNA\n1.50\n""\n'


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    def chunks():
        yield CHUNK
        raise FoldwiseError("bad row")

    out = tmp_path / f"out.{suffix}"
    out.write_text("old")
    with pytest.raises(FoldwiseError, match="bad row"):
        write_chunks(chunks(), out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(out.name, "old")]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(FoldwiseError, match=r"\.csv"):
        write_chunks([CHUNK], tmp_path / "out.doc")


def test_an_input_is_not_overwritten_under_another_name(file_of, tmp_path):
    source = file_of("a\n1\n")
    (tmp_path / "link.csv").symlink_to(source)
    refuse_overwrite(tmp_path / "other.csv", source, "-")
    with pytest.raises(FoldwiseError, match="also the input"):
        refuse_overwrite(tmp_path / "link.csv", CHUNK, str(source))


def test_a_sheet_can_be_read_and_sorted_as_it_opens(tmp_path):
    chunk = pa.table({"at": [datetime(2021, 3, 4, 12)] * 2, "p": [0.1, 0.9]})
    write_chunks([chunk, chunk], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet.auto_filter.ref, sheet.freeze_panes) == ("A1:B5", "A2")
    assert sheet.column_dimensions["A"].width > len("2021-03-04 12:00:00")
