"""Free text as the hashes of its words."""

import re
import unicodedata
import zlib
from functools import lru_cache

import numpy as np
import pyarrow as pa

from foldwise.arrays import Floats
from foldwise.data.cells import distinct, spell
from foldwise.data.levels import NO_LEVEL

TEXT_BUCKETS = 2**15
MAX_WORDS = 64

# Chinese and Japanese put no spaces between words, so each character stands for one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# Python's \w leaves out the vowel signs of Indic scripts, which would cut their words apart.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
_ASCII_WORD = re.compile(r"[a-z0-9]+")


def words_of(cell: str) -> list[str]:
    if cell.isascii():
        return _ASCII_WORD.findall(cell.lower())
    return _WORD.findall(unicodedata.normalize("NFKC", cell).lower())


@lru_cache(maxsize=2**16)
def _bucket(word: str) -> int:
    return zlib.crc32(word.encode()) % TEXT_BUCKETS


def hashed_words(cell: str | None, width: int) -> list[int]:
    """The buckets of a cell's first `width` different words."""
    if cell is None or cell.strip() in NO_LEVEL:
        return []
    return list(dict.fromkeys(map(_bucket, words_of(cell))))[:width]


def encode_text(cells: pa.Array, width: int) -> Floats:
    values, rows = distinct(cells)
    slots = np.full((len(values), width), np.nan)
    for row, cell in zip(slots, map(spell, values.to_pylist()), strict=True):
        buckets = hashed_words(cell, width)
        row[: len(buckets)] = buckets
    return slots[rows]
