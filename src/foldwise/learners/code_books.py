"""Code books for error-correcting output codes: a row of 1 and -1 for each class."""

import math

import numpy as np

from foldwise.arrays import Ints

_STEPS_PER_CELL = 8
_MOST_STEPS = 4000


def longest_code(classes: int) -> int:
    """The number of ways to part the classes in two."""
    return 2 ** (classes - 1) - 1


def usual_length(classes: int) -> int:
    return min(longest_code(classes), math.ceil(5 * math.log2(classes)))


def random_book(classes: int, length: int, rng: np.random.Generator) -> Ints:
    """Random columns, none of them constant, and no two equal or complementary."""
    columns: dict[bytes, Ints] = {}
    while len(columns) < min(length, longest_code(classes)):
        column = rng.choice([-1, 1], classes)
        if np.ptp(column):
            columns.setdefault((column * column[0]).tobytes(), column)
    return np.column_stack(list(columns.values()))


def row_distances(book: Ints) -> Ints:
    """The Hamming distance between each pair of code words."""
    return ((book.shape[1] - book @ book.T) // 2)[np.triu_indices(len(book), 1)]


def climbed_book(classes: int, length: int, rng: np.random.Generator) -> Ints:
    """Randomised hill climbing (Dietterich and Bakiri, 1995): flip a cell of the closest rows, and keep the
    flip unless it crowds the rows or, with the rows no worse, the columns.
    """
    book = random_book(classes, length, rng)
    rows, columns = book @ book.T, book.T @ book
    np.fill_diagonal(rows, -book.shape[1])
    for _ in range(min(_STEPS_PER_CELL * book.size, _MOST_STEPS)):
        closeness = rows.max(axis=1)
        row = (
            rng.choice(np.flatnonzero(closeness == closeness.max()))
            if rng.random() < 0.5
            else rng.integers(classes)
        )
        column = rng.integers(book.shape[1])
        flip = -2 * book[row, column]
        new_row, new_column = rows[row] + flip * book[:, column], columns[column] + flip * book[row]
        new_row[row], new_column[column] = rows[row, row], columns[column, column]
        likeness, before = (np.abs(np.delete(each, column)) for each in (new_column, columns[column]))
        if abs(book[:, column].sum() + flip) == classes or (likeness == classes).any():
            continue
        if (_crowding(new_row), _crowding(likeness)) <= (_crowding(rows[row]), _crowding(before)):
            book[row, column] += flip
            rows[row] = rows[:, row] = new_row
            columns[column] = columns[:, column] = new_column
    return book


def _crowding(agreements: Ints) -> float:
    """A sum that the closest pairs rule. It is taken in order, so that equal sets give equal sums."""
    return float(np.exp(np.sort(agreements).clip(-300, 300)).sum())
