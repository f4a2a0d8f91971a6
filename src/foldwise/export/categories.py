"""Finding a cell's level, as `data.levels.Lookup` does.

ONNX cannot trim text, and changes its case only through a system locale. So a cell that is not spelled as in
training is held against regular expressions, which list the spellings of each level.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from foldwise.data.cells import PADDING, TEXT
from foldwise.data.column import Column
from foldwise.data.levels import NO, NO_LEVEL, YES, keys
from foldwise.data.numbers import plain_values
from foldwise.export.graph import Value, joined

_NO_DECIMALS = r"(?:\.0+|,00?)?"
_BLANKS = {" ": r"\p{Zs}+", "\n": r"(?:\r\n?|\n)"}


def levels_of(column: Column, cells: Value) -> Value:
    """Each cell's level. Missing is NaN, and an unseen value is the number of levels."""
    graph, known = cells.graph, {"": np.nan} | {level: float(at) for at, level in enumerate(column.levels)}
    found = cells.op(
        "LabelEncoder",
        dtype=float,
        keys_strings=list(known),
        values_tensor=np.array(list(known.values())),
        default_tensor=np.array([-1.0]),
    )
    others = (found < 0).op("NonZero", dtype=np.int64)

    def respelled() -> Value:
        rows = others.reshape(-1)
        different, _, which = graph.several("Unique", [cells[rows]], [object, np.int64, np.int64], sorted=0)
        return found.op("ScatterElements", rows, _by_pattern(column, different.reshape(1, -1))[which])

    return graph.when(others.op("Size").cast(bool), respelled, found)


def _by_pattern(column: Column, cells: Value) -> Value:
    """The levels stand in a square, with an expression for each line across and each line down.

    A cell's level is where its two lines cross. That takes 2 sqrt(n) expressions, and none of them is long.
    """
    padding = "" if column.match == "exact" else f"[{''.join(map(_escaped, PADDING))}]*"

    def matches(patterns: Iterable[str], flags: str = "") -> Value:
        whole = f"{padding}(?{flags}:{'|'.join(patterns)}){padding}"
        return cells.op("RegexFullMatch", dtype=bool, pattern=whole)

    patterns, side = _patterns(column), math.isqrt(len(column.levels)) + 1
    blank = matches("".join(map(_escaped, word)) for word in ["", *sorted(NO_LEVEL)])
    level = cells.graph.op("Where", blank, np.nan, float(len(patterns)), dtype=float)
    if patterns:
        lines = [(first, patterns[first : first + side]) for first in range(0, len(patterns), side)]
        lines += [(first, patterns[first::side]) for first in range(min(side, len(patterns)))]
        flags = "" if column.match in ("exact", "case") else "i"
        hits = joined([matches(line, flags) for _, line in lines]).cast(float)
        level = level.unless(hits.sum().equals(2), np.array([[first for first, _ in lines]]) @ hits)
    return level.reshape(-1)


def _patterns(column: Column) -> list[str]:
    """For each level, all that has its key, or its value if it is the only level with that value."""
    wanted, values = column.lookup.keys.to_pylist(), plain_values(column.lookup.keys).tolist()
    exact, counts = column.match == "exact", Counter(values)
    same = {"yes": sorted(YES), "no": sorted(NO)} if column.match == "yes-no" else {}
    words = [
        same.get(key, [key] if unicodedata.is_normalized("NFKC", level) else [key, level])
        for key, level in zip(wanted, column.levels, strict=True)
    ]
    endings = _endings([word for own in words for word in own], column.match)
    patterns = []
    for key, own, value in zip(wanted, words, values, strict=True):
        spellings = [_spelled(word, exact) + endings[word] for word in own]
        if abs(value) < 2**53 and counts[value] == 1:
            covered = key.isascii() and key.isdigit() and len(own) == 1
            spellings = [*([] if covered else spellings), _valued(value, exact)]
        patterns.append("|".join(spellings))
    return patterns


def _endings(words: list[str], match: str) -> dict[str, str]:
    """What may follow each word and leave its key as it is."""
    endings, plain = dict.fromkeys(words, ""), keys(pa.array(words, TEXT), match).to_pylist()
    for ending, pattern in (".", r"\.?"), (".0", _NO_DECIMALS):
        ended = keys(pa.array([word + ending for word in words], TEXT), match).to_pylist()
        endings |= {word: pattern for word, old, new in zip(words, plain, ended, strict=True) if old == new}
    return endings


def _spelled(word: str, exact: bool) -> str:
    if exact:
        return "".join(map(_escaped, word))
    return "".join(
        _BLANKS.get(letter) or _either_way(letter) for letter in unicodedata.normalize("NFC", word)
    )


def _either_way(letter: str) -> str:
    """An accent may be part of its letter, or follow it."""
    apart = unicodedata.normalize("NFD", letter)
    return _escaped(letter) if apart == letter else f"(?:{letter}|{''.join(map(_escaped, apart))})"


def _valued(value: float, exact: bool) -> str:
    whole, _, decimals = np.format_float_positional(abs(value), trim="-").partition(".")
    sign, digits = "-" if value < 0 else r"\+?", f"0*{whole.lstrip('0')}"
    if decimals:
        return rf"{sign}{digits}\.{decimals}0*"
    plain = rf"{sign}{digits}(?:\.0*)?" if value else r"[+-]?(?:0+\.?|0*\.0+)"
    return plain if exact else f"{plain}|{'-' if value < 0 else '' if value else '-?0'}{digits},00?"


def _escaped(letter: str) -> str:
    if not letter.isprintable():
        return rf"\x{{{ord(letter):x}}}"
    return f"\\{letter}" if letter in r"\.+*?()|[]{}^$" else letter
