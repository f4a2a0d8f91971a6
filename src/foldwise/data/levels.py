"""Which cells of a column are the same category."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.cells import (
    SHEET_ERRORS,
    TEXT,
    among,
    as_text,
    blanked,
    bytes_of,
    distinct,
    flags,
    floats,
    holds,
    is_text,
    matches,
    offsets_of,
    trimmed,
)
from foldwise.data.numbers import plain_values

MAX_LEVELS = 200_000
_FEW = 32
YES = frozenset({"yes", "y", "true", "t", "1", "ja", "oui", "wahr", "vrai"})
NO = frozenset({"no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"})
# Letter case counts here, since Na is an element and Nan and Null are names.
NO_LEVEL = frozenset(
    {"NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "NULL", "null", "<NA>"}
    | {"\\N", "?", "-", "--", ".", "(null)", "(blank)", *SHEET_ERRORS}
)
_STARTS_MISSING = np.isin(np.arange(256), [ord(word[0]) for word in NO_LEVEL])


def keys(text: pa.Array, match: str) -> pa.Array:
    """Text in the form in which it is compared. `match` is "exact", "case", "loose" or "yes-no"."""
    if match == "exact":
        return text
    text = trimmed(text)
    if not holds(text, bytes.isascii):
        text = pc.utf8_normalize(text, "NFKC")
    if holds(text, lambda raw: b"  " in raw or b"\r" in raw):
        text = pc.replace_substring_regex(pc.replace_substring_regex(text, "\r\n?", "\n"), " +", " ")
    if holds(text, lambda raw: b".0" in raw or b",0" in raw):
        text = pc.replace_substring_regex(text, r"^(-?\d+)(\.0+|,00?)$", r"\1")
    if pc.any(pc.ends_with(text, ".")).as_py():
        text = pc.replace_substring_regex(text, r"([^\d\s.]{2})\.$", r"\1")
    if match != "case":
        text = pc.utf8_lower(text)
    if match == "yes-no":
        for words, key in (YES, "yes"), (NO, "no"):
            text = pc.if_else(among(text, words), pa.scalar(key, TEXT), text)
    return text


def learn_levels(cells: pa.Array, exact: bool = False) -> tuple[tuple[str, ...], str, Floats]:
    """A column's levels in sorted order, the way to match them, and the level of each row."""
    if not exact and _never_repeats(cells):
        text = trimmed(cells)
        return (), "loose", np.where(_are_filled(text), 0.0, np.nan)
    values, rows = distinct(cells)
    text = as_text(values)
    if len(text) <= _FEW and (known := _plain_levels(frozenset(spellings := text.to_pylist()), exact)):
        levels, match, codes = known
        return levels, match, np.array([codes[cell] for cell in spellings], np.float64)[rows]
    counts = np.bincount(rows, minlength=len(values))
    if len(text) > MAX_LEVELS:
        # So many levels are mostly keys, each seen once, that no learner could use.
        at_least = np.cumsum(np.bincount(counts)[::-1])[::-1]
        common = np.flatnonzero(counts >= np.count_nonzero(at_least > MAX_LEVELS))
        levels, match = _levels(text.take(common), counts[common], exact)
    else:
        levels, match = _levels(text, counts, exact)
    return levels, match, Lookup(levels, match).of_text(text)[rows]


def new_levels(cells: pa.Array, match: str) -> tuple[str, ...]:
    """The levels of cells that match no known one, in order of arrival. The first spelling names each."""
    text = as_text(cells.unique())
    text = text if match == "exact" else trimmed(text)
    firsts = np.unique(keys(text, match).to_pylist(), return_index=True)[1]
    return tuple(text.take(np.sort(firsts)).to_pylist())


def _are_filled(text: pa.Array) -> Bools:
    """Hashing a million keys is slow, so only those that start as a missing value does are looked up."""
    filled, offsets = flags(text.is_valid()), offsets_of(text)
    first = bytes_of(text).take(offsets[:-1] - offsets[0], mode="clip")
    rows = np.flatnonzero(_STARTS_MISSING.take(first))
    filled[rows] &= ~among(text.take(rows), NO_LEVEL)
    return filled


def _never_repeats(cells: pa.Array) -> bool:
    """Whether a long column is a key, judged by a sample that would show one row in a hundred repeating."""
    if not is_text(cells) or len(cells) - cells.null_count <= MAX_LEVELS:
        return False
    rows = np.random.default_rng(0).integers(len(cells), size=int(np.sqrt(2000 * len(cells))))
    rows.sort()
    rows = rows[np.diff(rows, prepend=-1) > 0]
    samples = (cells.take(rows[::step]).drop_null() for step in (50, 1))
    return 2 * cells.null_count < len(cells) and all(len(some.unique()) == len(some) for some in samples)


@lru_cache(maxsize=1024)
def _plain_levels(
    cells: frozenset[str | None], exact: bool
) -> tuple[tuple[str, ...], str, dict[str | None, float]] | None:
    """Levels that no count of rows could change. The columns of a wide table mostly share theirs."""
    text = pa.array(list(cells), TEXT)
    levels, match = _levels(text, np.ones(len(text), np.int64), exact)
    codes = Lookup(levels, match).of_text(text)
    if match == "case" or np.count_nonzero(~np.isnan(codes)) > len(levels):
        return None
    return levels, match, dict(zip(cells, codes.tolist(), strict=True))


def _levels(text: pa.Array, counts: Ints, exact: bool) -> tuple[tuple[str, ...], str]:
    if not exact:
        text = trimmed(text)
        text = blanked(text, _spell_missing(text))
    counts, text = counts[flags(text.is_valid())], text.drop_null()
    match = "exact" if exact else _choose_match(text, counts)
    spellings = pa.table({"key": keys(text, match), "text": text, "count": counts})
    if len(pc.unique(text)) < len(text):
        spellings = spellings.group_by(["key", "text"], use_threads=False).aggregate([("count", "sum")])
        spellings = spellings.rename_columns({"count_sum": "count"})
    spellings = spellings.sort_by([("key", "ascending"), ("count", "descending"), ("text", "ascending")])
    _, level = distinct(spellings["key"].combine_chunks())
    commonest = np.flatnonzero(np.diff(level, prepend=-1))
    return tuple(spellings["text"].take(commonest).to_pylist()), match


def _spell_missing(text: pa.Array) -> Bools:
    missing = among(text, NO_LEVEL)
    if missing.any():
        others = keys(text.filter(~missing).drop_null(), "case").unique()
        # NA is Namibia among country codes and North America among regions, and - is a value beside +.
        if not among(pc.utf8_lower(others), ["yes", "true"]).any():
            for code, letters, longest in ("NA", "A-Z", 5), ("na", "a-z", 2):
                pairs, codes = (matches(others, f"^[{letters}]{{2,{most}}}$").sum() for most in (2, longest))
                if pairs and 2 * codes >= len(others):
                    missing &= ~among(text, [code])
        if among(others, ["+", "++"]).any():
            missing &= ~among(text, ["-", "--"])
    return missing


def _choose_match(text: pa.Array, counts: Ints) -> str:
    loose = keys(text, "loose")
    different, level = distinct(loose)
    if len(different) <= len(YES | NO):
        words = set(different.to_pylist())
        if _are_answers(words):
            return "yes-no"
        if words <= {"m", "f"}:
            return "loose"
    # In a short code, such as the genotypes AA, Aa and aa, letter case is the meaning.
    short = flags(pc.less_equal(pc.utf8_length(loose), 2)) & ~among(loose, ["no", "ok"])
    codes = pc.unique(loose.filter(short))
    if len(pc.unique(keys(text.filter(short), "case"))) == len(codes) or short.mean() <= 0.5:
        return "loose"
    # But a few of "us" among many of "US" are slips.
    usual = np.zeros(len(different), np.int64)
    np.maximum.at(usual, level, counts)
    slips = usual.sum() > 0.9 * counts.sum() and any(len(set(code)) > 1 for code in codes.to_pylist())
    return "loose" if slips else "case"


def _are_answers(words: set[str]) -> bool:
    """Whether Y, yes and true are the same here. Beside other letters or digits they may be codes."""
    if {"f", "n"} <= words or {"t", "y"} <= words:
        return False
    if others := words - YES - NO:
        return {"yes", "no"} <= words and all(len(word) > 2 for word in others)
    return bool(words)


class Lookup:
    """Finds the level of a cell. Missing is NaN, and an unseen value is the number of levels."""

    def __init__(self, levels: Sequence[str], match: str) -> None:
        self.levels, self.match = levels, match

    @cached_property
    def keys(self) -> pa.Array:
        return keys(pa.array(self.levels, TEXT), self.match)

    @cached_property
    def known(self) -> dict[str | None, float]:
        """The cells that are spelled exactly as in training."""
        return {None: np.nan, **{level: float(at) for at, level in enumerate(self.levels)}}

    def __call__(self, cells: pa.Array) -> Floats:
        values, rows = distinct(cells)
        text = as_text(values)
        if len(text) <= _FEW and None not in (codes := list(map(self.known.get, text.to_pylist()))):
            return np.array(codes, np.float64)[rows]
        return self.of_text(text)[rows]

    def of_text(self, text: pa.Array) -> Floats:
        if self.match != "exact":
            text = trimmed(text)
        wanted = keys(text, self.match) if len(self.keys) else text
        found = floats(pc.index_in(wanted, self.keys)).copy()
        unknown = np.isnan(found) & flags(text.is_valid()) & ~among(text, NO_LEVEL)
        if unknown.any():
            found[unknown] = self._by_value(wanted.filter(unknown))
        return found

    def _by_value(self, wanted: pa.Array) -> Floats:
        """A spreadsheet turns the code 007 into 7. It is the same level if no other has that value."""
        unseen = len(self.keys)
        known = plain_values(self.keys)
        known = np.where(np.abs(known) < 2**53, known, np.nan)
        values, first, counts = np.unique(known, return_index=True, return_counts=True)
        if np.isnan(values).all():
            return np.full(len(wanted), float(unseen))
        asked = plain_values(wanted)
        at = np.minimum(np.searchsorted(values, asked), len(values) - 1)
        return np.where((values[at] == asked) & (counts[at] == 1), first[at], unseen).astype(np.float64)
