import bz2
import csv
import gzip
import io
import sys
from datetime import datetime

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from foldwise.data.formats import body
from foldwise.data.reading import open_chunks, open_table, read_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.data.findings.DataWarning")

CLEAN = "city,amount,day\nZürich,1234.5,2021-03-04\nParis,0.25,2021-03-25\nRome €,-14,2021-04-05\n"
EXPECTED = {
    "city": ["Zürich", "Paris", "Rome €"],
    "amount": [1234.5, 0.25, -14.0],
    "day": [datetime(2021, 3, 4), datetime(2021, 3, 25), datetime(2021, 4, 5)],
}
HEADER, *BODY = CLEAN.splitlines()


def lines(*rows):
    return "\n".join(rows) + "\n"


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "padding": CLEAN.replace(",", " , "),
    "quotes after spaces": lines(*(", ".join(f'"{c}"' for c in row.split(",")) for row in (HEADER, *BODY))),
    "title": "Sales by city\n\n" + CLEAN,
    "title with separators": "Sales by city,,\n,,\n" + CLEAN,
    "export details": "Exported by,Ann\nOn,2024-01-31\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Where,What,\n" + CLEAN,
    "units": lines(HEADER, ",EUR,", *BODY),
    "title above pipes": "Sales by city\n\n" + CLEAN.replace(",", "|"),
    "two files joined": lines(HEADER, BODY[0], "\ufeff" + HEADER, *BODY[1:]),
    "comments": "# by Ann, Bob, Cy and Di\n# on Monday\n" + CLEAN,
    "totals": CLEAN + "Total,1220.75,\n",
    "empty rows": lines("", HEADER, BODY[0], "", ",,", "   ", *BODY[1:], ",,", ""),
    "empty columns": lines(*(f",{row},," for row in (HEADER, *BODY))),
    "last separator in the body": lines(HEADER, *(row + "," for row in BODY)),
    "last separator in the header": lines(HEADER + ",", *BODY),
    "pandas index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(BODY))),
    "R row names": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(BODY, 1))),
    "a NUL": CLEAN.replace("Paris", "Paris\0"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "title after a byte-order mark": "Umsätze\n\n".encode("utf-8-sig") + CLEAN.encode(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_saved_another_way_reads_the_same(file_of, content):
    assert read_table(file_of(content)).to_dict("list") == EXPECTED


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode("utf-16")))))
    assert read_table("-").to_dict("list") == EXPECTED


def test_the_only_accent_may_come_late(file_of):
    path = file_of("name,n\n" + "Bob,1\n" * 60_000 + "José,2\n", encoding="cp1252")
    assert open_table(path).original("name")[-1].as_py() == "José"


@pytest.mark.parametrize("row", ["Oslo,1", "Oslo,1,2021-01-01,extra", "a,few,more,words,here"])
@pytest.mark.parametrize("position", [0, 2, 3])
def test_a_ragged_row_is_refused_with_its_line(file_of, row, position):
    with pytest.raises(FoldwiseError, match=f"line {position + 2} of table.csv has .* the header has 3"):
        open_table(file_of(lines(HEADER, *BODY[:position], row, *BODY[position:])))


def test_lines_count_titles_empty_lines_and_breaks_inside_cells(file_of):
    text = 'Title\n\na,b,c\n1,"two\nlines",x\n\n  \n2,b,x\n3,c,y\n'
    assert open_table(file_of(text)).lines.tolist() == [4, 8, 9]
    with pytest.raises(FoldwiseError, match="line 10 "):
        open_table(file_of(text + "4,d\n"))


def test_a_quote_left_open_does_not_swallow_the_rest(file_of):
    with pytest.raises(FoldwiseError, match="quote opens at line 3"):
        open_table(file_of('n,note\n1,a\n2,"b\n3,c\n4,d\n'))


def test_a_quote_left_open_does_not_swallow_rows_up_to_the_next(file_of):
    with pytest.raises(FoldwiseError, match="quote opens at line 3"):
        open_table(file_of('n,m,note\n1,1,a\n2,1,"b\n3,1,c\n4,1,"d"\n5,1,e\n'))


@pytest.mark.parametrize(
    "text",
    ['y\tnote\nham\ta\nham\t"so\nspam\twin "now" ok\n', 'a,b,c,d,e\n1,x,1,1,1\n2,",2,2,2\n3,",3,3,3\n'],
)
def test_a_stray_quote_does_not_join_two_rows(file_of, text):
    with pytest.raises(FoldwiseError, match="quote opens at line 3"):
        open_table(file_of(text))


def test_quotes_may_be_escaped_with_backslashes_but_a_path_may_end_in_one(file_of):
    assert read_table(file_of('t,n\n"say \\"hi, you\\"",1\n'))["t"].tolist() == ['say "hi, you"']
    assert read_table(file_of('t,n\n"C:\\new\\",1\n'))["t"].tolist() == ["C:\\new\\"]


def test_prose_in_the_shape_of_rows_is_one_cell(file_of):
    assert len(open_table(file_of('n,m,note\n1,1,"Dear all\nso, then, yes\nwell, well, well"\n'))) == 1


def test_the_index_of_stacked_tables_is_not_a_column_but_an_unnamed_count_is(file_of):
    def names(numbers):
        return open_table(file_of(",y\n" + "".join(f"{n},a\n" for n in numbers))).names

    assert names([*range(20), *range(20)]) == ("y",)
    assert names([3, 1, 4, 1, 5, 9, 2, 6]) == ("Unnamed: 0", "y")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_longer_than_the_sample_of_its_encoding(file_of, encoding):
    table = open_table(file_of("name,n\r\n" + "Zoë,1\r\n" * 20_000, encoding=encoding))
    assert table.original("name").to_pylist() == ["Zoë"] * 20_000


def test_too_many_cells_are_refused_before_any_is_parsed(file_of, monkeypatch):
    for module in "limits", "formats.delimited":
        monkeypatch.setattr(f"foldwise.data.{module}.MAX_CELLS", 100)
    with pytest.raises(FoldwiseError, match="more than 100 cells"):
        open_table(file_of("a,b\n" + "1,2\n" * 50 + "ragged\n"))


def test_what_is_skipped_is_reported(file_of):
    table = open_table(file_of(lines("Title", HEADER, BODY[0], "", *BODY[1:], "Total,9,")))
    assert [finding.evidence["lines"] for finding in table.findings] == [(1,), (4,), (7,)]


@pytest.mark.parametrize(
    "text",
    [
        "a,,\nx,y,z\nx,y,z\nu,v,w\n",
        "name,colour,\nAnn,red,late\nBob,blue,\nCy,green,\n",
        "kind,n,m\nTotal,1,2\nPart,1,2\nTotal,3,4\n",
        "n,m,k\nn/a,n/a,n/a\n1,2,3\n4,5,6\n",
        "n,m,k\nabout,x,y\n1,p,q\n4,r,s\n",
        "tags\na|b|c\nd|e|f\ng|h|i\n",
        "a,b\nx,y\n\nu,v\np,q\n",
    ],
)
def test_data_is_not_taken_for_a_title_units_or_a_total(file_of, text):
    assert len(open_table(file_of(text))) == 3


def test_bare_separators_between_rows_are_a_row_to_predict(file_of):
    (chunk,) = open_chunks(file_of("a,b\n1,2\n\n,\n3,4\n,\n\n"))
    assert chunk.original("a").to_pylist() == ["1", None, "3"]
    assert [finding.evidence["lines"] for finding in chunk.findings] == [(3, 6)]
    assert len(open_table(file_of("a,b\n,\n"))) == 1


@pytest.mark.parametrize("note", ["plain", "one\n1,two\nthree", "ends in a break\n"])
@pytest.mark.parametrize("cores", [2, 3, 7])
def test_a_file_cut_up_for_several_cores_reads_the_same(file_of, monkeypatch, note, cores):
    monkeypatch.setattr(body, "MAX_ROW_BYTES", 256)
    monkeypatch.setattr(body, "CORES", cores)
    for rows in range(100, 106):
        table = open_table(file_of("n,note\n" + "".join(f'{n},"{note}"\n' for n in range(rows))))
        assert table.original("n").to_pylist() == [str(n) for n in range(rows)]
        assert table.original("note").to_pylist() == [note] * rows


def test_in_a_single_column_an_empty_line_is_a_missing_value(file_of):
    assert open_table(file_of('x\n1\n\n3\n""\n\n\n')).original("x").to_pylist() == ["1", None, "3", ""]


def test_a_single_column_with_decimal_commas_is_not_cut_in_two(file_of):
    assert read_table(file_of("x\n1,5\n2,25\n3\n")).to_dict("list") == {"x": [1.5, 2.25, 3]}


def test_repeated_and_blank_headers_are_named_as_pandas_names_them(file_of):
    assert open_table(file_of("a,a,,a.1,b [%]\n1,2,3,4,5\n")).names == (
        "a",
        "a.2",
        "Unnamed: 2",
        "a.1",
        "b [%]",
    )


@pytest.mark.parametrize("text", ["a,b", "a,b\n", "a;b\r\n\r\n"])
def test_a_header_alone_is_one_chunk_with_no_rows(file_of, text):
    (chunk,) = open_chunks(file_of(text))
    assert (chunk.names, len(chunk)) == (("a", "b"), 0)


def test_chunks_hold_every_row_once_with_its_line(file_of, monkeypatch):
    monkeypatch.setattr(body, "CHUNK_CELLS", 100)
    monkeypatch.setattr(body, "MAX_ROW_BYTES", 256)
    path = file_of("n,y\n" + "".join(f'{n},"a\nb{n % 2}"\n' for n in range(500)))
    chunks = list(open_chunks(path))
    assert len(chunks) > 5
    assert [int(n) for chunk in chunks for n in chunk.original("n").to_pylist()] == list(range(500))
    assert [line for chunk in chunks for line in chunk.lines] == list(range(2, 1002, 2))
    assert Task(path, "y").X[:, 0].tolist() == list(range(500))
    with pytest.raises(FoldwiseError, match="line 1002 "):
        open_table(file_of(path.read_text() + "ragged\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "could not read"),
        ("名前,n\n京都、東京,1\n".encode("shift_jis"), "Save it as UTF-8"),
        pytest.param(("a,b\n" + "é,1\n" * 50_000).encode() + b"\xe9,2\n", "not all UTF-8", id="mixed"),
        (b"PAR1\0\0\0garbage", "could not read"),
        (b"PK\x03\x04garbage", "not a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8, "not a table"),
    ],
)
def test_a_damaged_file_gets_a_sentence(file_of, content, message):
    with pytest.raises(FoldwiseError, match=message):
        open_table(file_of(content))


def test_a_missing_file_suggests_its_neighbour(file_of):
    with pytest.raises(FoldwiseError, match=r"no file .*tabel\.csv\. Did you mean 'table\.csv'"):
        open_table(file_of(CLEAN).with_name("tabel.csv"))


CELLS = st.text("ab 1.,;\"'\né", min_size=1, max_size=8).filter(lambda cell: cell == cell.strip())


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t"))
@example(rows=[("é", ",''\""), ("1", "1")], delimiter=";")
@example(rows=[("é", "''\"")], delimiter=";")
def test_what_the_csv_module_writes_comes_back(file_of, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("n", "a", "b"), *((7, *row) for row in rows)])
    table = open_table(file_of(text.getvalue()))
    assert list(zip(table.original("a").to_pylist(), table.original("b").to_pylist(), strict=True)) == rows
