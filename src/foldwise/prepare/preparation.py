"""Fitted preparation as plain data, and the kernel that applies it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numba import uint64

from foldwise.archive import stored
from foldwise.arrays import Array, Bools, Floats, Ints
from foldwise.data.schema import Schema
from foldwise.kernels import filled, given, kernel


class Read(IntEnum):
    """How a feature takes a value from its slot of the encoded table."""

    VALUE = 0
    IS_MISSING = 1
    EQUALS = 2  # 1 where the slot equals `key`
    LOOKUP = 3  # tables[table + slot - key]; the last of its `size` entries is for any other value
    WORDS = 4  # the sum of tables[table + word] over `key` slots of word hashes
    WORD_COUNT = 5
    WEEKDAY = 6
    HOUR = 7
    MONTH = 8
    DAY = 9
    YEAR_PHASE = 10
    # The rest read a second slot too.
    SUM = 11  # slot + key * second slot
    PRODUCT = 12
    RATIO = 13  # missing where the second slot is zero
    CROSS = 14  # as LOOKUP, in rows of `stride` entries: the slot picks the row, and the second the entry


class Shape(IntEnum):
    """What is then done to z = (value - centre) * scale. All but RAW turn a missing value into zero."""

    RAW = 0
    CLIP = 1  # z held within 10 of zero
    SOFT = 2  # z / sqrt(1 + z^2 / 9)
    WAVE = 3  # sin(2 pi z)
    RAMP = 4  # z held within 1 of zero
    SQUARE = 5  # the square of CLIP
    FILLED = 6  # z itself


FEATURE = np.dtype(
    [(name, "<f8") for name in ("key", "second_key", "centre", "scale")]
    + [(name, "<i4") for name in ("read", "shape", "slot", "table", "size", "column")]
    + [(name, "<i4") for name in ("second_slot", "second_column", "stride")]
)
# Values are held within the range of float32, which some libraries train in.
LARGEST = 1e30


@stored
@dataclass(frozen=True, eq=False)
class Preparation:
    """Turns `inputs` slots of an encoded table into features.

    Each names the schema `column` it comes from, and a `second_column` if it is made from two.
    """

    inputs: int
    features: Array
    tables: Floats

    def __post_init__(self) -> None:
        features = self.features
        if (features.dtype, features.ndim, self.tables.dtype, self.tables.ndim) != (FEATURE, 1, "f4", 1):
            raise ValueError("inconsistent preparation")
        slots = np.where(np.isin(features["read"], (Read.WORDS, Read.WORD_COUNT)), features["key"], 1)
        tabled = features[np.isin(features["read"], (Read.LOOKUP, Read.WORDS, Read.CROSS))]
        crosses, seconds = features[features["read"] == Read.CROSS], features["second_slot"][self.paired]
        ends = tabled["table"].astype(np.int64) + tabled["size"]
        if not (
            ((features["slot"] >= 0) & (slots >= 1) & (features["slot"] + slots <= self.inputs)).all()
            and ((features["read"] >= 0) & (features["read"] < len(Read))).all()
            and ((tabled["table"] >= 0) & (tabled["size"] > 0) & (ends <= len(self.tables))).all()
            and ((seconds >= 0) & (seconds < self.inputs)).all()
            and ((crosses["stride"] > 0) & (crosses["stride"] <= crosses["size"])).all()
        ):
            raise ValueError("inconsistent preparation")

    @staticmethod
    def side_by_side(preparations: "Sequence[Preparation]") -> "Preparation":
        """One that gives the features of each in turn."""
        features = np.concatenate([each.features for each in preparations])
        sizes = np.array([len(each.tables) for each in preparations], np.int32)
        features["table"] += np.repeat(np.cumsum(sizes) - sizes, [len(p.features) for p in preparations])
        return Preparation(preparations[0].inputs, features, np.concatenate([p.tables for p in preparations]))

    @property
    def paired(self) -> Bools:
        """Which features are made from two columns."""
        return self.features["read"] >= Read.SUM

    @property
    def columns(self) -> Ints:
        """The positions of those that it reads."""
        return np.union1d(self.features["column"], self.features["second_column"][self.paired])

    def narrowed(self, before: Schema, after: Schema) -> "Preparation":
        """The same features, from a table that has lost some columns which they do not use."""
        features, places = self.features.copy(), {name: place for place, name in enumerate(after.names)}
        for column, slot, which in ("column", "slot", ...), ("second_column", "second_slot", self.paired):
            old = features[column][which]
            new = np.array([places[before.names[place]] for place in old], np.int32)
            features[slot][which] += (np.take(after.starts, new) - np.take(before.starts, old)).astype(
                np.int32
            )
            features[column][which] = new
        return Preparation(after.width, features, self.tables)

    def apply(self, X: Floats, only: Ints | None = None) -> Floats:
        """All the features, or `only` those at some places."""
        if X.shape[1] != self.inputs:
            raise ValueError("inconsistent width of input")
        features = self.features if only is None else self.features[only]
        out = np.empty((len(X), len(features)))
        _prepare.run(X, features, self.tables, out)
        return out


@kernel(given("f8", 2), given(FEATURE), given("f4"), filled("f8", 2))
def _prepare(X: Floats, features: Array, tables: Floats, out: Floats) -> None:
    for row in range(len(X)):
        for place in range(len(features)):
            feature = features[place]
            read, value = feature.read, X[row, uint64(feature.slot)]
            if read == Read.VALUE:
                if abs(value) > LARGEST:
                    value = math.copysign(LARGEST, value)
            elif read == Read.EQUALS:
                value = 1.0 if value == feature.key else 0.0
            elif read == Read.IS_MISSING:
                value = 1.0 if value != value else 0.0
            elif read == Read.LOOKUP:
                entry = value - feature.key
                known = 0 <= entry < feature.size - 1 and entry == np.floor(entry)
                value = tables[feature.table + (np.int64(entry) if known else feature.size - 1)]
            elif read <= Read.WORD_COUNT:
                value = 0.0
                for slot in range(feature.slot, feature.slot + np.int64(feature.key)):
                    word = X[row, slot]
                    if read == Read.WORD_COUNT:
                        value += word == word
                    elif 0 <= word < feature.size:
                        value += tables[feature.table + np.int64(word)]
            elif read >= Read.SUM:
                second = X[row, uint64(feature.second_slot)]
                if read == Read.CROSS:
                    last, end = feature.size // feature.stride - 1, feature.stride - 1
                    value, second = value - feature.key, second - feature.second_key
                    down = np.int64(value) if 0 <= value < last else last
                    across = np.int64(second) if 0 <= second < end else end
                    value = tables[feature.table + down * feature.stride + across]
                else:
                    if read == Read.SUM:
                        value += feature.key * second
                    elif read == Read.PRODUCT:
                        value *= second
                    else:
                        value = value / second if second != 0 else np.nan
                    if abs(value) > LARGEST:
                        value = math.copysign(LARGEST, value)
            elif not abs(value) < 1e9:
                value = np.nan
            elif read == Read.WEEKDAY:
                value = (np.int64(np.floor(value)) + 3) % 7  # day 0 was a Thursday
            elif read == Read.HOUR:
                value = np.rint((value - np.floor(value)) * 86400) / 3600
            elif read == Read.YEAR_PHASE:
                value = value / 365.2425 - np.floor(value / 365.2425)
            else:
                # Peel whole centuries, leap cycles and years off the days since 1 March 2000.
                days: Any = (np.int64(np.floor(value)) - 11017) % 146097
                days -= min(days // 36524, 3) * 36524
                days %= 1461
                days -= min(days // 365, 3) * 365
                month = (5 * days + 2) // 153
                value = (month + 2) % 12 + 1 if read == Read.MONTH else days - (153 * month + 2) // 5 + 1
            if feature.shape != Shape.RAW:
                z = (value - feature.centre) * feature.scale
                if z != z:
                    value = 0.0
                elif feature.shape == Shape.RAMP:
                    value = min(max(z, -1.0), 1.0)
                elif feature.shape == Shape.SOFT:
                    z = min(max(z, -1e6), 1e6)
                    value = z / math.sqrt(1 + z * z / 9)
                elif feature.shape == Shape.WAVE:
                    value = math.sin(2 * math.pi * (z - np.floor(z)))
                elif feature.shape == Shape.FILLED:
                    value = z
                else:
                    z = min(max(z, -10.0), 10.0)
                    value = z * z if feature.shape == Shape.SQUARE else z
            out[row, place] = value
