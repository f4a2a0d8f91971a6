from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from foldwise.data.formats import records
from foldwise.data.reading import Reading, open_chunks, open_table, read_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.data.findings.DataWarning")


@pytest.fixture
def workbook(tmp_path):
    def write(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_a_sheet_with_a_title_a_margin_and_mixed_cells(workbook):
    rows = [
        ["Sales"],
        [],
        [None, "code", "amount", "day", "y"],
        [None, "007", 1.234, datetime(2021, 3, 4), 1],
        [None, "012", "n/a", datetime(2021, 3, 5, 12), 0],
        [None, "007", "2,5", "2021-03-06", 1],
    ]
    path = workbook(data=rows)
    frame = read_table(path, decimal="comma")
    assert frame["code"].tolist() == ["007", "012", "007"]
    assert frame["amount"].fillna(-1).tolist() == [1.234, -1, 2.5]
    assert frame["day"].tolist() == [datetime(2021, 3, 4), datetime(2021, 3, 5, 12), datetime(2021, 3, 6)]
    assert Task(path, "y").target.labels.dtype.kind == "i"
    assert open_table(path).lines.tolist() == [4, 5, 6]


@pytest.mark.parametrize("total", [[], [["Total", 3, 0]]])
def test_notes_below_a_table_are_not_rows(total, workbook, file_of):
    rows = [["id", "n", "m"], ["a", 1, 0], ["b", 2, 0], [], *total, [], ["Source: CRM"], ["Excludes VAT."]]
    text = "".join(",".join(map(str, [*row, "", "", ""][:3])) + "\n" for row in rows)
    for table in map(open_table, (workbook(data=rows), file_of(text))):
        assert table.lines.tolist() == [2, 3]
        skipped = {each.evidence["what"]: each.evidence["lines"] for each in table.findings}
        assert skipped["notes below the table"] == (len(rows) - 1, len(rows))


def test_a_last_row_with_only_a_name_is_a_row(workbook):
    assert len(open_table(workbook(data=[["name", "n", "m"], ["Bo Chen", 1, 2], ["Ann Lee"]]))) == 2


def test_a_percentage_pasted_as_text_joins_the_sheets_own(workbook):
    frame = read_table(workbook(data=[["share", "points"], [0.07, 7.5], ["7%", "7%"], [1, 1], ["2,5 %", 2]]))
    assert frame.to_dict("list") == {"share": [0.07, 0.07, 1, 0.025], "points": [7.5, 7, 1, 2]}


def test_two_sheets_with_tables_need_the_option(workbook):
    path = workbook(Notes=[["read me"]], Old=[["a", "b"], [1, 2]], New=[["c", "d"], [3, 4]])
    with pytest.raises(FoldwiseError, match=r"'Old' and 'New'.*--sheet"):
        open_table(path)
    assert (
        open_table(path, Reading(sheet="new")).names == open_table(path, Reading(sheet=3)).names == ("c", "d")
    )
    with pytest.raises(FoldwiseError, match="Did you mean 'New'"):
        open_table(path, Reading(sheet="Neww"))


def test_a_sheet_of_notes_is_passed_over(workbook):
    assert open_table(workbook(Notes=[["read me"]], Data=[["a", "b"], [1, 2]])).names == ("a", "b")


def test_formatting_in_a_far_corner_is_not_a_cell(workbook):
    book = openpyxl.load_workbook(path := workbook(Data=[["a", "b"], [1, 2]]))
    book.active["XFD1048576"].number_format = "0.00"
    book.save(path)
    assert len(open_table(path)) == 1


def test_parquet_keeps_types_and_hides_the_pandas_index(tmp_path):
    frame = pd.DataFrame({"n": [1, 2], "kind": pd.Categorical(["1", "2"])}, index=[5, 3])
    frame.to_parquet(tmp_path / "t.parquet", index=True)
    back = read_table(tmp_path / "t.parquet")
    assert back.to_dict("list") == {"n": [1, 2], "kind": ["1", "2"]}
    frame[:0].to_parquet(tmp_path / "none.parquet", index=False)
    assert [(chunk.names, len(chunk)) for chunk in open_chunks(tmp_path / "none.parquet")] == [
        (("n", "kind"), 0)
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"n": 1, "home": {"city": "Oslo"}}\n\n{"n": "2", "late": true}\n',
        '[{"n": 1, "home": {"city": "Oslo"}},\n {"n": "2", "late": true}]',
    ],
)
def test_json_records_may_nest_and_leave_keys_out(file_of, text, monkeypatch):
    path = file_of(text, "t.json")
    frame = read_table(path)
    assert list(frame) == ["n", "home.city", "late"]
    assert frame["n"].tolist() == [1, 2]
    monkeypatch.setattr(records, "CHUNK_CELLS", 1)
    assert [chunk.names for chunk in open_chunks(path)] == [("n", "home.city", "late")] * 2


@pytest.mark.parametrize("bad", ['{"n": 2,}', "[1, 2]"])
def test_a_bad_record_is_refused_with_its_line(file_of, bad):
    with pytest.raises(FoldwiseError, match=r"line 2 of t\.jsonl"):
        open_table(file_of('{"n": 1}\n' + bad, "t.jsonl"))


ARFF = """% weather
@RELATION weather
@attribute 'wind speed' real
@attribute code {1, 2, 3}
@attribute note string
@attribute play {no,yes}

@DATA
1.5, 3, 'it\\'s, wet', yes
% a comment
?,1,dry,no
{0 2.5, 2 "a, b"}
"""


def test_arff_dense_and_sparse(file_of):
    path = file_of(ARFF, "t.arff")
    frame = read_table(path)
    assert frame["wind speed"].fillna(-1).tolist() == [1.5, -1, 2.5]
    assert frame["note"].tolist() == ["it's, wet", "dry", "a, b"]
    assert frame["play"].tolist() == ["yes", "no", "no"]
    assert Task(path, "play").schema.columns[1].levels == ("1", "3")
    with pytest.raises(FoldwiseError, match=r"line 13 of t\.arff has 2 cells"):
        open_table(file_of(ARFF + "1,2\n", "t.arff"))
