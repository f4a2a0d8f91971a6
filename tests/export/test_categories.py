import unicodedata

import numpy as np
import pyarrow as pa
import pytest

from foldwise.data.cells import TEXT
from foldwise.data.column import Column
from foldwise.data.levels import NO, NO_LEVEL, YES, learn_levels
from foldwise.export.categories import levels_of

TRAINED = [
    ["New York", "São Paulo", "Acme Inc.", "a+b (c)", "[x]|y\\z", "two\nlines", "Ελλάδα", "東京", "5 m²"],
    ["Yes", "No", "unsure"],
    ["True", "False"],
    ["0", "1"],
    ["AA", "Aa", "aa"],
    ["NA", "EU", "US"],
    ["+", "-", "++"],
    ["007", "12", "-3", "0", "2.5", "0.25", "01", "1", "1e3", "100"],
    [f"N{number}X" for number in range(700)],
    ["only"],
]


def respellings(word):
    cased = [word, word.upper(), word.lower(), word.title(), unicodedata.normalize("NFD", word)]
    changed = [
        word.replace(" ", "   "),
        word.replace(" ", "\xa0"),
        word.replace("\n", "\r\n"),
        word.lstrip("0"),
    ]
    changed += [word + end for end in (".", "..", ".0", ".00", ",0", ",000", "0", "x")]
    changed += [start + word for start in ("00", "+", "-", "x")] + [word[:-1], word.replace(" ", "")]
    return [*cased, *changed, *(f" \t{each}\xa0\r\n" for each in cased)]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("trained", TRAINED, ids=lambda levels: levels[0])
def test_a_cell_finds_the_level_that_predict_gives_it(trained, exact, through):
    levels, match, _ = learn_levels(pa.array(trained, TEXT), exact)
    column = Column("c", "category", levels, match=match)
    words = [*trained[:: -(-len(trained) // 60)], *YES, *NO, *NO_LEVEL, "new", "1000", " "]
    cells = [cell for word in words for cell in respellings(word) if cell and cell not in ("01e3", "001e3")]
    cells = [cell for cell in cells if cell != "+1e3"]
    found = through(lambda text: levels_of(column, text), np.array(cells, object))
    expected = column.lookup(pa.array(cells, TEXT))
    wrong = ~np.isclose(found, expected, equal_nan=True)
    assert not [(cells[at], found[at], expected[at]) for at in np.flatnonzero(wrong)]


def test_by_hand(through):
    column = Column("plan", "category", ("Basic", "Pro plus"))
    cells = np.array(["Basic", " pro  PLUS ", "", "N/A", "gold", "Basic"], object)
    found = through(lambda text: levels_of(column, text), cells)
    np.testing.assert_array_equal(found, [0, 1, np.nan, np.nan, 2, 0])


def test_a_column_with_no_levels_has_only_missing_and_unseen(through):
    found = through(lambda text: levels_of(Column("c", "category"), text), np.array(["a", "", "NA"], object))
    np.testing.assert_array_equal(found, [0, np.nan, np.nan])
