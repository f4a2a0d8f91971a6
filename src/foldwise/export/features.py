"""Preparation: each Read and each Shape, with what several members read alike read once."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.errors import FoldwiseError
from foldwise.export.graph import Value, joined, upright
from foldwise.prepare.preparation import LARGEST, Preparation, Read, Shape

_READING = ["read", "slot", "key", "second_slot", "second_key", "stride"]
_YEAR = 365.2425


class Features:
    """The features that any of the `preparations` makes from the encoded table `X`."""

    def __init__(self, X: Value, preparations: Iterable[Preparation]) -> None:
        wanted: dict[tuple, Array] = {}
        for preparation in preparations:
            wanted.update(zip(_readings(preparation), preparation.features, strict=True))
        self._places: dict[tuple, int] = {}
        self._parts: list[Value] = []
        for read in sorted({reading[0] for reading in wanted}):
            own = [reading for reading in wanted if reading[0] == read]
            self._places |= {reading: len(self._places) + at for at, reading in enumerate(own)}
            features = np.array([wanted[reading] for reading in own])
            features["table"] = np.cumsum(features["size"]) - features["size"]
            tables = np.frombuffer(b"".join(reading[-1] for reading in own), np.float32)
            self._parts.append(_read(X, Read(read), features, tables))

    def of(self, preparation: Preparation) -> Value:
        """What `preparation.apply` gives. It must have at least one feature."""
        features, parts = preparation.features, []
        places = np.array([self._places[reading] for reading in _readings(preparation)])
        for shape in np.unique(features["shape"]):
            own = features["shape"] == shape
            if shape == Shape.RAW:
                parts.append(self._all[places[own]])
                continue
            centre, scale = upright(features["centre"][own]), upright(features["scale"][own])
            z = (self._filled[places[own]] - centre) * scale * self._present[places[own]]
            parts.append(_SHAPES[Shape(shape)](z))
        order = np.argsort(features["shape"], kind="stable")
        return parts[0] if len(parts) == 1 else joined(parts)[np.argsort(order)]

    @cached_property
    def _all(self) -> Value:
        return joined(self._parts)

    @cached_property
    def _filled(self) -> Value:
        return self._all.unless(self._all.missing(), 0)

    @cached_property
    def _present(self) -> Value:
        """Multiplying by this is quicker than choosing by it, and every shape leaves zero as it is."""
        return 1 - self._all.missing().cast(float)


def _readings(preparation: Preparation) -> list[tuple]:
    """All that decides each feature before it is shaped, ending with its table."""
    features, tables = preparation.features, preparation.tables
    spans = features[["table", "size"]].tolist()
    return [
        (*reading, tables[start : start + size].tobytes())
        for reading, (start, size) in zip(features[_READING].tolist(), spans, strict=True)
    ]


def _read(X: Value, read: Read, features: Array, tables: Floats) -> Value:
    value, key, size = X[features["slot"]], upright(features["key"]), upright(features["size"])

    def entries(places: Value) -> Value:
        return X.graph.constant(tables)[(places + upright(features["table"])).cast(np.int64)].cast(float)

    if read in _OF_DAYS:
        return _OF_DAYS[read](value.provided(value.op("Abs") < 1e9, np.nan))
    match read:
        case Read.VALUE:
            return _held(value)
        case Read.IS_MISSING:
            return value.missing().cast(float)
        case Read.EQUALS:
            return value.equals(key).cast(float)
        case Read.LOOKUP:
            entry = value - key
            return entries(_place(entry.provided(entry.equals(entry.op("Floor")), -1), size - 1))
        case Read.SUM:
            return _held(value + key * X[features["second_slot"]])
        case Read.PRODUCT:
            return _held(value * X[features["second_slot"]])
        case Read.RATIO:
            second = X[features["second_slot"]]
            return _held((value / second).unless(second.equals(0), np.nan))
        case Read.CROSS:
            stride, second = upright(features["stride"]), X[features["second_slot"]]
            across = _place(second - upright(features["second_key"]), stride - 1)
            return entries(_place(value - key, size // stride - 1) * stride + across)
    raise FoldwiseError(f"ONNX cannot express the step {read.name} of this model's preparation.")


def _place(entry: Value, last: Array) -> Value:
    return entry.op("Floor").provided((entry >= 0) & (entry < last), last)


def _held(value: Value) -> Value:
    return value.clip(-LARGEST, LARGEST).unless(value.missing(), np.nan)


def _month_and_day(days: Value) -> tuple[Value, Value]:
    """Months since March and days since 1 March. Doubles hold these whole numbers exactly, and carry NaN."""
    days = (days.op("Floor") - 11017) % 146097
    days = (days - (days // 36524).clip(0, 3) * 36524) % 1461
    days = days - (days // 365).clip(0, 3) * 365
    return (5 * days + 2) // 153, days


def _day(days: Value) -> Value:
    month, days = _month_and_day(days)
    return days - (153 * month + 2) // 5 + 1


def _fraction(value: Value) -> Value:
    return value - value.op("Floor")


def _soft(z: Value) -> Value:
    z = z.clip(-1e6, 1e6)
    return z / (1 + z * z / 9).op("Sqrt")


_OF_DAYS: dict[Read, Callable[[Value], Value]] = {
    Read.WEEKDAY: lambda days: (days.op("Floor") + 3) % 7,
    Read.HOUR: lambda days: (_fraction(days) * 86400).op("Round") / 3600,
    Read.MONTH: lambda days: (_month_and_day(days)[0] + 2) % 12 + 1,
    Read.DAY: _day,
    Read.YEAR_PHASE: lambda days: _fraction(days / _YEAR),
}
_SHAPES: dict[Shape, Callable[[Value], Value]] = {
    Shape.CLIP: lambda z: z.clip(-10, 10),
    Shape.SOFT: _soft,
    Shape.WAVE: lambda z: (2 * math.pi * _fraction(z)).op("Sin"),
    Shape.RAMP: lambda z: z.clip(-1, 1),
    Shape.SQUARE: lambda z: z.clip(-10, 10) * z.clip(-10, 10),
    Shape.FILLED: lambda z: z,
}
