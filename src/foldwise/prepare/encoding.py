"""Which features a learner gets from each kind of column, fitted on one fold's training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from foldwise.arrays import Bools, Floats, Ints
from foldwise.data.schema import Schema
from foldwise.prepare.pairs import MOST_CROSSES, arithmetic, crosses
from foldwise.prepare.preparation import FEATURE, Preparation, Read, Shape
from foldwise.prepare.sample import Sample, target_columns
from foldwise.prepare.target_means import category_means, word_scores

_MOST_NATIVE_LEVELS = 250
_MOST_ONE_HOT = 48
_MOST_EXPANDED = 600
_MOST_CODE_RANGE = 200_000
_QUANTILE_ROWS = 20_000
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Encoding:
    """What a learner needs of its features.

    `scaling` is None for trees, which take raw values and missing cells. `native` passes categories on as
    codes, and otherwise they become target means, which `coded_numbers` extends to whole numbers that look
    like codes. `waves` and `ramps` expand each number into that many sine pairs or quantile ramps.
    `one_hot` gives each category nothing but a flag for each common level. `squares` follows each scaled
    number with its square and a flag for missing. `words` passes the hashes of a text's words on as they
    are. `unscaled` passes each number on as it is, with zero for missing. A `blind` learner gets no features.
    """

    scaling: Literal["standard", "robust"] | None = None
    native: bool = False
    coded_numbers: bool = False
    waves: int = 0
    ramps: int = 0
    one_hot: bool = False
    squares: bool = False
    words: bool = False
    unscaled: bool = False
    blind: bool = False
    #: The training rows' features come in float32, at half the memory.
    narrow: bool = False
    #: The position of a column of times whose own value is left out. A date keeps its weekday and season.
    timeless: int | None = None
    #: How many sums, products and ratios of two columns to add, along with any telling crosses of two.
    pairs: int = 0
    #: For those, a quick model: each feature's importance, and residuals with a total variance of one.
    scout: "Callable[[Prepared, Sample], tuple[Floats, Floats]] | None" = None

    def expected_features(self, schema: Schema, classes: int, look: "Look") -> int:
        """About as many as a fold will have, or somewhat more."""
        kinds, means = [column.kind for column in schema.columns], target_columns(classes) + 1
        room, one_hot, scaled = _room_to_expand(kinds), _most_one_hot(kinds), bool(self.scaling)
        number = 1 + self.squares + scaled * (2 * min(self.waves, room // 2) + min(self.ramps, room))
        count = self.pairs and self.pairs + MOST_CROSSES * (means - 1)
        for column, slot in zip(schema.columns, schema.starts, strict=True):
            count += self.squares or (scaled and look.missing[slot])
            if column.kind == "text":
                count += column.width if self.words else means * (1 + self.squares)
            elif column.kind != "category":
                count += (
                    number + means * (self.coded_numbers and look.codes[slot]) + 16 * (column.kind == "date")
                )
            elif scaled or self.one_hot:
                levels = len(column.levels)
                count += min(levels, one_hot) + means * (1 + self.squares) * (levels > min(one_hot, 16))
            else:
                levels = len(column.levels)
                count += (
                    1
                    if self.native and levels <= _MOST_NATIVE_LEVELS
                    else 1 + (means if levels > 6 else levels)
                )
        return 0 if self.blind else int(count)

    def fit(self, sample: Sample, only: Ints | None = None) -> "Prepared":
        """Features from all the columns, or from `only` those at some positions."""
        schema = sample.schema
        if self.blind:
            nothing = Preparation(schema.width, np.empty(0, FEATURE), np.empty(0, np.float32))
            return Prepared(nothing, np.empty((len(sample.y), 0)), [])
        places = range(len(schema.columns)) if only is None else sorted(only)
        builder = _Builder(self, sample, [schema.columns[place].kind for place in places])
        for place in places:
            column, builder.column, builder.slot = schema.columns[place], place, schema.starts[place]
            if column.kind == "category":
                builder.category(len(column.levels))
            elif column.kind == "text":
                builder.text(column.width)
            elif column.kind == "date":
                builder.date()
            else:
                builder.number()
        if self.pairs and self.scout and len(places) > 1:
            importance, residuals = self.scout(builder.finish(), sample)
            gains = np.bincount(np.array(builder.features, FEATURE)["column"], importance)
            leaders = [at for at in np.argsort(-gains).tolist() if gains[at] > 0 and at != self.timeless]
            builder.pairs(leaders, residuals)
        return builder.finish()


@dataclass(frozen=True, eq=False)
class Prepared:
    """A fitted preparation, the training rows' features, and which features are category codes."""

    preparation: Preparation
    X: Floats
    categorical: list[int]


@dataclass(frozen=True, eq=False)
class Look:
    """For each slot, by a few rows: whether it has missing cells, and whether its numbers could be codes."""

    missing: Bools
    codes: Bools

    @classmethod
    def at(cls, X: Floats) -> "Look":
        reach = np.fmax.reduce(X / 2) - np.fmin.reduce(X / 2)
        whole = ~(np.nan_to_num(X) % 1).any(axis=0)
        return cls(np.asarray(np.isnan(X).any(axis=0)), whole & (reach > 8) & (reach < _MOST_CODE_RANGE / 2))


def _room_to_expand(kinds: list[str]) -> int:
    return _MOST_EXPANDED // max(1, kinds.count("number"))


def _most_one_hot(kinds: list[str]) -> int:
    return max(4, min(_MOST_ONE_HOT, 2 * _MOST_EXPANDED // max(1, len(kinds))))


class _Builder:
    def __init__(self, encoding: Encoding, sample: Sample, kinds: list[str]) -> None:
        self.encoding, self.sample = encoding, sample
        self.column = self.slot = self.table_size = 0
        #: The second_key, second_slot, second_column and stride of the features being added.
        self.second = (0.0, 0, 0, 0)
        self.features: list[tuple] = []
        self.tables: list[Floats] = [np.empty(0)]
        self.categorical: list[int] = []
        self.held_out: dict[int, Floats] = {}
        self.room, self.most_one_hot = _room_to_expand(kinds), _most_one_hot(kinds)
        self.some = sample.X[:: -(-len(sample.X) // _QUANTILE_ROWS)]
        self.missing = np.asarray(np.isnan(sample.X).any(axis=0))

    def number(self) -> None:
        if self.column == self.encoding.timeless:
            return None
        if self.encoding.unscaled:
            return self.add(Read.VALUE, shape=Shape.FILLED)
        values = self.some[:, self.slot]
        self.measured(Read.VALUE, values, expand=True)
        if self.encoding.squares or (self.encoding.scaling and self.missing[self.slot]):
            self.add(Read.IS_MISSING)
        if self.encoding.coded_numbers and len(self.sample.X) >= 2000:
            values = self.sample.X[:, self.slot]
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            if high - low < _MOST_CODE_RANGE and not (np.nan_to_num(values) % 1).any():
                codes = np.nan_to_num(values - low, nan=high - low + 1).astype(np.intp)
                if 20 <= np.count_nonzero(np.bincount(codes)) <= len(values) / 5:
                    self.means(codes, int(high - low) + 2, low)

    def category(self, levels: int) -> None:
        # The codes run on past the levels to `levels`, for an unseen value, and `levels + 1`, for none.
        codes = np.nan_to_num(self.sample.X[:, self.slot], nan=levels + 1).astype(np.intp)
        counts = np.bincount(codes, minlength=levels + 2)
        common = [
            code for code in np.argsort(-counts[:levels], kind="stable")[: self.most_one_hot] if counts[code]
        ]
        if self.encoding.one_hot:
            for code in common:
                self.add(Read.EQUALS, key=code)
        elif levels <= 2 and not self.missing[self.slot]:
            # An unseen or missing value falls between the two.
            self.add(
                Read.LOOKUP,
                table=np.array([-0.5, 0.5, 0.0][2 - levels :]) * (2 if self.encoding.scaling else 1),
            )
        elif self.encoding.scaling:
            for code in common:
                self.add(Read.EQUALS, key=code)
            if self.missing[self.slot]:
                self.add(Read.IS_MISSING)
            if levels > min(self.most_one_hot, 16):
                self.means(codes, levels + 2)
        else:
            if self.encoding.native and levels <= _MOST_NATIVE_LEVELS:
                self.categorical.append(len(self.features))
            # Levels that this fold never saw read as missing, just as a new level will.
            self.add(
                Read.LOOKUP, table=np.append(np.where(counts[:levels], np.arange(levels), np.nan), np.nan)
            )
            if not self.encoding.native or levels > _MOST_NATIVE_LEVELS:
                if levels <= 6:
                    for code in common:
                        self.add(Read.EQUALS, key=code)
                else:
                    self.means(codes, levels + 2)

    def date(self) -> None:
        self.number()
        if self.encoding.squares:
            return
        days = self.some[:, self.slot]
        timed = bool((np.nan_to_num(days) % 1).any())
        if not self.encoding.scaling:
            for read in [Read.WEEKDAY, Read.MONTH, Read.DAY, Read.YEAR_PHASE, *[Read.HOUR] * timed]:
                self.add(read)
            return
        cycles = [(Read.WEEKDAY, 7, 3), (Read.YEAR_PHASE, 1, 2), *[(Read.HOUR, 24, 3)] * timed]
        for read, period, harmonics in cycles:
            for harmonic in range(1, harmonics + 1):
                self.wave(read, 0.0, period / harmonic)

    def text(self, width: int) -> None:
        if self.encoding.words:
            for _ in range(width):
                self.add(Read.VALUE)
                self.slot += 1
            return
        words = self.sample.X[:, self.slot : self.slot + width]
        self.measured(Read.WORD_COUNT, (~np.isnan(words)).sum(axis=1), key=width)
        self.learned(Read.WORDS, *word_scores(self.sample, words), key=width)

    def pairs(self, leaders: list[int], residuals: Floats) -> None:
        sample, starts = self.sample, self.sample.schema.starts
        for made in arithmetic(sample, leaders, residuals, self.encoding.pairs):
            self.column, self.slot = made.first, starts[made.first]
            self.second = (0.0, starts[made.second], made.second, 0)
            self.measured(made.read, made.values(sample, np.ascontiguousarray(self.some)), key=made.factor)
        for first, second in crosses(sample, leaders, residuals):
            self.column, self.slot = first.column, starts[first.column]
            self.second = (second.low, starts[second.column], second.column, second.size)
            cells = first.codes * second.size + second.codes
            self.learned(Read.CROSS, *category_means(sample, cells, first.size * second.size), key=first.low)

    def means(self, codes: Ints, size: int, key: float = 0.0) -> None:
        self.learned(Read.LOOKUP, *category_means(self.sample, codes, size), key=key)
        counts = np.bincount(codes, minlength=size)
        # A training row counts itself and a new row does not, so counts under two are told apart by neither.
        frequency = np.log(np.maximum(counts, 2))
        self.measured(Read.LOOKUP, frequency[codes], key=key, table=frequency)

    def learned(self, read: Read, tables: Floats, held_out: Floats, key: float) -> None:
        for table, values in zip(tables.T, held_out.T, strict=True):
            first = len(self.features)
            self.measured(read, values, key=key, table=table)
            self.held_out |= dict.fromkeys(range(first, len(self.features)), values)

    def measured(
        self, read: Read, values: Floats, expand: bool = False, key: float = 0.0, table: Floats | None = None
    ) -> None:
        """Add a feature on a scale, with its spread taken from `values`."""
        if not self.encoding.scaling:
            return self.add(read, key, table)
        values = np.sort(values[~np.isnan(values)]).clip(-1e30, 1e30)
        if not len(values):
            values = np.zeros(1)
        low, first, median, third, high = values[
            (np.array([0.005, 0.25, 0.5, 0.75, 0.995]) * len(values)).astype(int)
        ]
        trimmed = values.clip(low, high) if low < high else values
        centre, spread, shape = trimmed.mean(), trimmed.std() or 1.0, Shape.CLIP
        if self.encoding.scaling == "robust":
            centre, spread, shape = median, max((third - first) / 1.35, spread / 2), Shape.SOFT
        self.add(read, key, table, shape, centre, 1 / spread)
        if self.encoding.squares:
            self.add(read, key, table, Shape.SQUARE, centre, 1 / spread)
        if expand and np.count_nonzero(np.diff(values)) >= 5:
            for octave in range(min(self.encoding.waves, self.room // 2)):
                self.wave(read, centre, 5 * spread / 2**octave)
            if (ramps := min(self.encoding.ramps, self.room)) > 1:
                edges = np.unique(trimmed[np.linspace(0, len(values) - 1, ramps + 1).astype(int)])
                for start, end in pairwise(edges):
                    self.add(read, shape=Shape.RAMP, centre=(start + end) / 2, scale=2 / (end - start))

    def wave(self, read: Read, centre: float, period: float) -> None:
        for phase in (0.0, 0.25):
            self.add(read, shape=Shape.WAVE, centre=centre - phase * period, scale=1 / period)

    def add(
        self,
        read: Read,
        key: float = 0.0,
        table: Floats | None = None,
        shape: Shape = Shape.RAW,
        centre: float = 0.0,
        scale: float = 1.0,
    ) -> None:
        size = 0 if table is None else len(table)
        second_key, *second = self.second
        place = (self.slot, self.table_size, size, self.column, *second)
        self.features.append((key, second_key, centre, scale, read, shape, *place))
        if table is not None:
            self.tables.append(table)
            self.table_size += size

    def finish(self) -> Prepared:
        features = np.array(self.features, FEATURE)
        preparation = Preparation(
            self.sample.X.shape[1], features, np.concatenate(self.tables, dtype=np.float32)
        )
        if self.encoding.narrow:
            X = np.empty((len(self.sample.X), len(features)), np.float32)
            for first in range(0, len(X), _BLOCK_ROWS):
                X[first : first + _BLOCK_ROWS] = preparation.apply(self.sample.X[first : first + _BLOCK_ROWS])
        else:
            X = preparation.apply(self.sample.X)
        if self.held_out:
            # Training rows get the cross-fitted values in place of the table's, through the same scaling.
            places = list(self.held_out)
            scaling = features[places]
            scaling["read"], scaling["slot"] = Read.VALUE, np.arange(len(places))
            values = np.stack(list(self.held_out.values()), axis=1)
            X[:, places] = Preparation(len(places), scaling, np.empty(0, np.float32)).apply(values)
        return Prepared(preparation, X, self.categorical)
