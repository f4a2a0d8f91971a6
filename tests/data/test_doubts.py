from datetime import date, timedelta
from math import inf, nan

import pytest
from numpy.testing import assert_array_equal

from foldwise.data.inference import infer
from foldwise.data.reading import Reading, open_table, read_table
from foldwise.errors import FoldwiseError

AMOUNTS = [str(7 * n) for n in range(1, 61)]


def read(cells, **options):
    return infer(open_table({"x": cells}, Reading(**options)), "x")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([*AMOUNTS, "<5", "n.d.", "pending", "12-15", "low"], "5 cells, such as '<5' at row 61"),
        ([*AMOUNTS, "05"], "'05' at row 61"),
        ([f"{day} {month} 2021" for month in ("Jan", "Feb", "Mai") for day in range(1, 21)], "'1 Mai 2021'"),
    ],
)
def test_a_column_that_is_nearly_numbers_or_dates_says_why_it_is_not(cells, words):
    found = read(cells)
    assert (found.column.kind, found.findings[0].code) == ("category", "mixed_values")
    assert words in found.findings[0].message


@pytest.mark.parametrize("cells", [["0", "1", "2", "3+"] * 20, [f"{n:05}" for n in range(9999, 10099)]])
def test_plain_codes_need_no_comment(cells):
    assert (read(cells).column.kind, read(cells).findings) == ("category", ())


@pytest.mark.parametrize("cells", [["inf", "-Infinity", "1e300", "1e999"], [inf, -inf, 1e300, inf]])
def test_infinity_is_missing_to_a_model_but_is_kept_by_read_table(cells):
    found = read(cells)
    assert_array_equal(found.values, [nan, nan, 1e300, nan])
    assert [(f.code, f.evidence["lines"]) for f in found.findings] == [("infinite_values", (1, 2, 4))]
    assert read_table({"x": cells})["x"].tolist() == [inf, -inf, 1e300, inf]


def test_an_option_that_other_cells_contradict_is_followed_and_reported():
    found = read(["25/03/2021", "03/04/2021"], dates="month-first")
    assert found.values[1] - found.values[0] == -21
    assert [(f.code, f.evidence["lines"]) for f in found.findings] == [("mixed_conventions", (2,))]


@pytest.mark.parametrize("cells", [["$5", "$6", "€5", "7"], ["12%", "40%", "0.3", "0"]])
def test_numbers_in_two_units_are_reported(cells):
    assert [(f.code, f.evidence["lines"]) for f in read(cells).findings] == [("mixed_units", (3,))]


@pytest.mark.parametrize("city", ["Москва".encode("cp1251"), "東京".encode("shift_jis"), "Köln".encode()])
def test_text_in_another_encoding_is_reported(file_of, city):
    table = open_table(file_of("x,n\nZürich “Süd”,1\n".encode("cp1252") + city + b",2\n"))
    assert [(f.code, f.evidence["lines"]) for f in infer(table, "x").findings] == [("garbled_text", (3,))]


def test_two_digit_years_far_ahead_are_reported():
    (finding,) = read(["25/03/85", "26/03/55", "27/03/21", "28/03/2055"]).findings
    assert (finding.code, finding.evidence["lines"]) == ("two_digit_years", (2,))


def test_a_two_digit_year_that_may_come_first_is_refused():
    days = [date(2021, 3, 1) + timedelta(n) for n in range(60)]
    with pytest.raises(FoldwiseError, match=r"'x'.*start or end with its year"):
        read([f"{day:%y-%m-%d}" for day in days])
    assert_array_equal(read([f"{day:%d-%m-%y}" for day in days]).values, read(days).values)
