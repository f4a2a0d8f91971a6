from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from foldwise.data import levels
from foldwise.data.inference import infer
from foldwise.data.reading import Reading, open_table, read_table
from foldwise.errors import FoldwiseError

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def read(cells, **options):
    return infer(open_table({"x": cells}, Reading(**options)), "x")


def days(*parts):
    return (datetime(*parts) - datetime(1970, 1, 1)) / timedelta(days=1)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5 ", "-3e2", "+4", ".5"], [1, 2.5, -300, 4, 0.5]),
        (["1,234.5", "1,000", "12,345,678"], [1234.5, 1000, 12345678]),
        (["1.234,5", "1.000", "0,25"], [1234.5, 1000, 0.25]),
        (["1,5", "1,234", "NA", "-2"], [1.5, 1.234, nan, -2]),
        (["1 234,5", "1\xa0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["$1,200", "-$5", "$-6", "($7)"], [1200, -5, -6, -7]),
        (["12,5 €", "EUR 3", "4 eur"], [12.5, 3, 4]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["12 kg", "7.5 kg", "3kg"], [12, 7.5, 3]),
        (["(1.5)", "2.5-", "−3", "１２"], [-1.5, -2.5, -3, 12]),
        (["1.5", "2.5-", "3-"], [1.5, -2.5, -3]),
        (["08:30", "1:00:30"], [30600, 3630]),
        (["12:30 AM", "2:15 pm", "12:00 p.m."], [1800, 51300, 43200]),
        (["9:30 AM", "10:30 AM"], [34200, 37800]),
        ([" $    5.00 ", " $   -   ", " $  (3.00)", "-"], [5, 0, -3, nan]),
        (["1", "NA", "n/a", "None", "null", "?", "-", "", " ", "#DIV/0!", "NaN"], [1] + [nan] * 10),
        (["1.234", "5.678"], [1.234, 5.678]),
        ([1, "2.5", None, 4.0, pd.NA], [1, 2.5, nan, 4, nan]),
        ([Decimal("0.1"), None], [0.1, nan]),
        ([timedelta(minutes=1), None], [60, nan]),
        ([None, None], [nan, nan]),
    ],
)
def test_numbers(cells, values):
    found = read(cells)
    assert (found.column.kind, found.findings) == ("number", ())
    assert_array_equal(found.values, values)


@seeded
@given(st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_amounts_with_two_decimals_come_back_in_any_convention(cents, marks):
    cells = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert read(cells).values.tolist() == [amount / 100 for amount in cents]


def test_an_ambiguous_number_names_the_column_the_line_and_the_option(file_of):
    path = file_of("n;price\n1;950\n2;1,234\n")
    with pytest.raises(FoldwiseError, match=r"'price'.*line 3: 1,234.*--decimal point or --decimal comma"):
        read_table(path)
    assert read_table(path, decimal="point")["price"].tolist() == [950, 1234]
    assert read_table(path, decimal="comma")["price"].tolist() == [950, 1.234]


@pytest.mark.parametrize(
    ("text", "price"),
    [("n;price\n0,5;1.234\n", 1234), ("n;price\n0.5;1.234\n", 1.234), ('n,price\n1,"1,234"\n', 1234)],
)
def test_the_rest_of_the_file_settles_a_number(file_of, text, price):
    assert read_table(file_of(text))["price"].tolist() == [price]


def test_text_cells_go_by_the_decimal_commas_beside_them_unless_those_may_be_lists(file_of):
    assert read_table({"n": ["0,5"], "price": ["1.234"]})["price"].tolist() == [1234]
    with pytest.raises(FoldwiseError, match=r"'price'.*--decimal"):
        read_table(file_of('n,price\n"1,2",1.234\n'))


def test_euros_with_three_digits_after_a_point_are_ambiguous():
    with pytest.raises(FoldwiseError, match="--decimal"):
        read(["€1.234", "€950"])


def test_one_stray_word_is_reported_with_its_line(file_of):
    found = infer(open_table(file_of("n,age\n1,31\n2,forty\n3,52\n4,18\n")), "age")
    assert_array_equal(found.values, [31, nan, 52, 18])
    assert "'forty' at line 3" in found.findings[0].message


def test_a_word_that_stands_for_many_blanks_leaves_a_column_numeric():
    found = read([str(n / 4) if n % 3 else "unknown" for n in range(300)])
    assert (found.column.kind, found.findings[0].evidence["count"]) == ("number", 100)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "12", "007"], ["007", "12", "007"]),
        (["12345678901234567890", "12345678901234567891"], ["12345678901234567890", "12345678901234567891"]),
        (["0", "1", "2", "3+"] * 10, ["0", "1", "2", "3+"] * 10),
        (["US", "NA", "DE", "", "N/A"], ["US", "NA", "DE", None, None]),
        (["us", "na", "de"], ["us", "na", "de"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
        (["US", "DE", "NA"] * 9 + ["us", "DE."], ["US", "DE", "NA"] * 9 + ["US", "DE"]),
        (["AA"] * 30 + ["Aa"], ["AA"] * 30 + ["Aa"]),
        (["Yes", "Yes", "Y", "No", "No", "N", "Maybe", "NA"], ["Yes"] * 3 + ["No"] * 3 + ["Maybe", None]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["red", "NA", "None", "?"], ["red", None, "None", None]),
        (["YES", "NO", "NA"], ["YES", "NO", None]),
        (["+", "-"], ["+", "-"]),
        (["Yes", "yes ", "Yes", "Y", "TRUE", "no", "no", "N", "0"], ["Yes"] * 5 + ["no"] * 4),
        (["New York", "new  york", "New York", "New York."], ["New York"] * 4),
        (["Zürich", "Zürich", "Zu\u0308rich"], ["Zürich"] * 3),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["M", "M", "m", "F"], ["M", "M", "M", "F"]),
        (["F", "N", "T"], ["F", "N", "T"]),
        (["1.2.3", "1.2.10", "2.1.11"], ["1.2.3", "1.2.10", "2.1.11"]),
        (["1A", "2B", "3A"], ["1A", "2B", "3A"]),
        (["5 kg", "7 lb", "9 kg"], ["5 kg", "7 lb", "9 kg"]),
    ],
)
def test_categories(cells, expected):
    found = read(cells)
    assert found.column.kind == "category"
    assert [None if code != code else found.column.levels[int(code)] for code in found.values] == expected


def test_past_the_limit_only_the_commoner_levels_are_kept(monkeypatch):
    monkeypatch.setattr(levels, "MAX_LEVELS", 40)
    found = read(["aa", "aa", "bb", "bb", *(f"c{n}" for n in range(39))])
    assert (found.column.levels, found.values.tolist()) == (("aa", "bb"), [0, 0, 1, 1] + [2] * 39)


def test_a_long_column_of_keys_has_no_levels_unless_some_repeat(monkeypatch):
    monkeypatch.setattr(levels, "MAX_LEVELS", 1000)
    keys = [f"K{n}" for n in range(20_000)]
    found = read([*keys, None, "N/A", " "])
    assert found.column.levels == ()
    assert_array_equal(found.values[-4:], [0, nan, nan, nan])
    assert len(read(keys + keys[:300]).column.levels) == 300


@pytest.mark.parametrize(
    "cell",
    [
        *("2021-03-25", "2021/3/25", "25/03/2021", "3/25/2021", "25.03.2021", "25-03-21", "2021年3月25日"),
        *("25 Mar 2021", "25-MAR-21", "25MAR2021", "March 25th, 2021", "Thu, 25 Mar 2021 00:00:00 GMT"),
        *("25MAR2021:00:00:00", "2021-03-25 00:00 CET", "Thu Mar 25 02:00:00 +0200 2021"),
        *("2021-03-25T00:00:00Z", "2021-03-25 02:00+02:00", "3/25/2021 12:00 AM", "24/03/2021 19:00 -0500"),
    ],
)
def test_dates(cell):
    found = read([cell, "n/a", None])
    assert found.column.kind == "date"
    assert_array_equal(found.values, [days(2021, 3, 25), nan, nan])


@seeded
@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d/%m/%Y %H:%M:%S.%f", "%b %d, %Y %I:%M:%S.%f %p"]),
)
def test_what_strftime_writes_comes_back(moments, layout):
    expected = [moment.replace(tzinfo=UTC).timestamp() / 86400 for moment in moments]
    values = read([moment.strftime(layout) for moment in moments], dates="day-first").values
    assert_allclose(values, expected, rtol=0, atol=1e-10)
    assert_array_equal(values, read(moments).values)


def test_an_ambiguous_date_names_the_column_and_the_option():
    cells = ["03/04/2021", "01/01/2020"]
    with pytest.raises(FoldwiseError, match=r"'x'.*03/04/2021.*--dates day-first or --dates month-first"):
        read(cells)
    assert read(cells, dates="day-first").values[0] == days(2021, 4, 3)
    assert read(cells, dates="month-first").values[0] == days(2021, 3, 4)
    assert read([*cells, "13/01/2020"]).values[0] == days(2021, 4, 3)
    assert read_table({"a": cells, "b": ["12/31/2020"] * 2})["a"][0] == datetime(2021, 3, 4)
    with pytest.raises(FoldwiseError, match="--dates"):
        read([*cells, "13/01/2020", "01/13/2020"])


def test_a_day_that_does_not_exist_is_a_stray():
    found = read(["2021-02-28", "2021-02-30", "2020-02-29"])
    assert np.isnan(found.values).tolist() == [False, True, False]
    assert found.findings[0].evidence["values"] == ("2021-02-30",)


def test_free_text_becomes_the_crc_of_its_different_words():
    found = read(["123456789 123456789", *(f"the1 parcel2 {n} came3 LATE4" for n in range(30)), None])
    assert (found.column.kind, found.column.width) == ("text", 5)
    # The standard check value of CRC-32.
    assert_array_equal(found.values[0], [0xCBF43926 % 2**15, nan, nan, nan, nan])
    assert np.isnan(found.values[-1]).all()


def test_long_labels_that_repeat_are_categories():
    assert read(["strongly agree with this", "do not agree with this at all"] * 50).column.kind == "category"
