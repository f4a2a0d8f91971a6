import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.data.options import Reading
from foldwise.errors import FoldwiseError
from foldwise.streams.lines import whole_lines
from foldwise.streams.parsing import parsed
from foldwise.streams.source import Feed


def rows_of(batches):
    rows, bad = {}, {}
    for batch in filter(None, batches):
        columns = [
            cells if isinstance(cells, list) else cells.to_pylist() for cells in batch.table.columns.values()
        ]
        rows |= zip(batch.table.lines.tolist(), map(list, zip(*columns, strict=True)), strict=True)
        bad |= dict(batch.bad)
    return rows, bad


def read(data, size):
    blocks = (data[at : at + size] for at in range(0, len(data), size))
    return rows_of(parsed(whole_lines(blocks, "utf-8", bool), "s", 4))


@pytest.mark.parametrize("size", [1, 7, 10_000])
def test_bad_lines_are_set_aside_by_number_wherever_the_blocks_end(size):
    data = b'a,b,c\r\n1,x,2\r\n2,y,3\r\n3,z,4\r\n4,5\r\n5,"open,6\r\n6,\xc3\xa9,7\r\n7,"two\r\nlines",8\r\n'
    rows, bad = read(data + b"8,\xff,9\r\na,b,c\r\n\r\n9,,1,2\r\n10,,3", size)
    assert list(rows) == [2, 3, 4, 7, 8, 14]
    assert [rows[7], rows[8], rows[14]] == [["6", "é", "7"], ["7", "two\nlines", "8"], ["10", None, "3"]]
    assert bad == {
        5: "has 2 cells, not 3",
        6: "has a quote that never closes",
        10: "is not readable text",
        13: "has 4 cells, not 3",
    }


def test_an_open_quote_in_the_last_column_swallows_nothing():
    rows, bad = read(b'a,b\n1,2\n3,4\n5,6\n7,"8\n' + b"9,10\n" * 150 + b'1,"2\n', 10_000)
    assert len(rows) == 153
    assert list(bad) == [5, 156]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text('xé,"\n', min_size=1, max_size=6), max_size=8), st.integers(1, 60))
def test_whatever_the_csv_module_writes_is_read_back(cells, size):
    written = [[str(n), cell, "1"] for n, cell in enumerate(["p", "q", "r"] * 40 + cells)]
    csv.writer(text := io.StringIO()).writerows([["n", "cell", "m"], *written])
    data = text.getvalue().encode()
    blocks = [data[:900], *(data[at : at + size] for at in range(900, len(data), size))]
    rows, bad = rows_of(parsed(whole_lines(iter(blocks), "utf-8", bool), "s", 4))
    assert (list(rows.values()), bad) == (written, {})


def test_json_lines_go_on_past_a_broken_record():
    rows, bad = read(b'{"a": 1, "b": {"c": 2}}\n{"a": \n[1]\n\n{"a": 3}\n', 10_000)
    assert rows == {1: [1, 2], 5: [3, None]}
    assert list(bad) == [2, 3]


def test_a_line_with_no_end_is_not_kept():
    rows, bad = read(b"a,b\n1,2\n3,4\n5,6\n" + b"x" * 9_000_000 + b",1\n7,8\n", 2**20)
    assert (list(rows), list(bad)) == ([2, 3, 4, 6], [5])


def test_half_a_line_is_dropped_when_the_stream_is_stopped():
    assert "".join(whole_lines(iter([b"1,yes\n2,ye"]), "utf-8", lambda: True)) == "1,yes\n"


def test_a_packed_pipe_is_refused():
    with pytest.raises(FoldwiseError, match="Unpack it first"):
        read(gzip.compress(b"a,b\n1,2\n"), 100)


@pytest.mark.parametrize("encode", [gzip.compress, lambda data: data.decode().encode("utf-16")])
def test_a_packed_or_utf16_file_is_read_line_by_line(tmp_path, encode):
    (path := tmp_path / "t.csv").write_bytes(encode("Sales\n\na;b;c\n1;é;2\n3\n4;y;5\n6;z;7\n".encode()))
    feed = Feed(path, Reading(), bool)
    rows, bad = rows_of([feed.take(), feed.take()])
    feed.close()
    assert (rows[4], list(rows), list(bad)) == (["1", "é", "2"], [4, 6, 7], [5])
