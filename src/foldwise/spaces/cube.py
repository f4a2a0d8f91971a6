"""A space as the unit cube, which is where strategies work."""

import math
from functools import cached_property
from numbers import Real as Number
from typing import Any, cast

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.spaces.dimensions import Choice, Integer, Real, Space, When


class Cube:
    """A point has a coordinate from 0 to 1 for each setting, and NaN where that setting does not matter.

    Options and whole numbers each own a slice of their axis. `options` counts each axis's options, with 0
    for a number.
    """

    def __init__(self, space: Space) -> None:
        self.space, self.names = space, list(space)
        self.spans = [span.span if isinstance(span, When) else span for span in space.values()]
        self.options = np.array([len(s.options) if isinstance(s, Choice) else 0 for s in self.spans])
        #: For each dependent axis: the axis that it depends on, and which options there make it matter.
        self.conditions: dict[int, tuple[int, Floats]] = {}
        for axis, span in enumerate(space.values()):
            if isinstance(span, When):
                parent = self.spans[above := self.names.index(span.setting)]
                assert isinstance(parent, Choice)
                self.conditions[axis] = above, np.array([each in span.values for each in parent.options])

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def breadth(self) -> int:
        """How many settings matter at a typical point."""
        points = self.draw(np.random.default_rng(0), 200)
        return round(np.isfinite(points).sum() / len(points))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self.tidy(rng.random((count, len(self))))

    def filled(self, points: Floats, rng: np.random.Generator) -> Floats:
        """The points with a random value for each setting that does not matter."""
        return np.where(np.isnan(points), rng.random(points.shape), points)

    def near(self, points: Floats, rng: np.random.Generator) -> Floats:
        """A step of random length from each point, along a few of its axes."""
        points, shape = self.filled(points, rng), points.shape
        steps = rng.normal(size=shape) * 10 ** rng.uniform(-2.2, -0.5, (len(points), 1))
        steps *= rng.random(shape) < max(0.5, 2 / self.breadth)
        redrawn = np.where(rng.random(shape) < min(0.3, 1 / self.breadth), rng.random(shape), points)
        return self.tidy(np.where(self.options > 0, redrawn, points + steps))

    def tidy(self, points: Floats) -> Floats:
        """Any coordinates as points: inside the cube, in the middle of their slices, and NaN where due."""
        points = points.clip(0, 1)
        for axis, span in enumerate(self.spans):
            if count := self.options[axis]:
                points[:, axis] = (self.picks(points, axis) + 0.5) / count
            elif isinstance(span, Integer):
                points[:, axis] = _unit(span, _value(span, points[:, axis]))
            if axis in self.conditions:
                points[~self.matters(points, axis), axis] = np.nan
        return points

    def matters(self, points: Floats, axis: int) -> Any:
        """Whether a setting matters at each point, going by the axes before its own."""
        if axis not in self.conditions:
            return True
        parent, allowed = self.conditions[axis]
        return np.isfinite(points[..., parent]) & allowed[self.picks(points, parent)]

    def units(self, axis: int, values: Floats) -> Floats:
        """The coordinates of some numbers."""
        return _unit(cast(Real, self.spans[axis]), values)

    def picks(self, points: Floats, axis: int) -> Ints:
        """Which option each point has on an axis of options. It is the first where that does not matter."""
        count = self.options[axis]
        return np.fmin(np.fmax(points[..., axis], 0) * count, count - 1).astype(np.intp)

    def features(self, points: Floats, absent: float) -> Floats:
        """For a model of the loss: a column for each number and for each option."""
        columns = [
            (self.picks(points, axis)[:, None] == np.arange(count)) & np.isfinite(points[:, [axis]])
            if count
            else np.where(np.isnan(points[:, [axis]]), absent, points[:, [axis]])
            for axis, count in enumerate(self.options)
        ]
        return np.hstack(columns, dtype=float)

    def settings(self, point: Floats) -> dict[str, Any]:
        """Those that matter at a point."""
        found: dict[str, Any] = {}
        for axis, (name, span) in enumerate(zip(self.names, self.spans, strict=True)):
            if math.isnan(point[axis]):
                continue
            if isinstance(span, Choice):
                found[name] = span.options[int(self.picks(point, axis))]
            else:
                found[name] = (int if isinstance(span, Integer) else float)(_value(span, point[axis]))
        return found

    def point(self, settings: dict[str, Any]) -> Floats:
        """The nearest point to any settings. One that is not given is taken from the middle of its range."""
        point = np.full(len(self), 0.5)
        for axis, (name, span) in enumerate(zip(self.names, self.spans, strict=True)):
            if isinstance(span, Choice):
                point[axis] = (_nearest(span, settings.get(name)) + 0.5) / len(span.options)
            elif isinstance(settings.get(name), Number):
                point[axis] = _unit(span, min(max(settings[name], span.low), span.high))
        return self.tidy(point[None])[0]


def _ends(span: Real) -> tuple[float, float]:
    margin = 0.5 * isinstance(span, Integer)
    low, high = span.low - margin, span.high + margin
    return (math.log(low), math.log(high)) if span.log else (low, high)


def _unit(span: Real, values: Any) -> Any:
    low, high = _ends(span)
    return ((np.log(values) if span.log else values) - low) / (high - low)


def _value(span: Real, units: Any) -> Any:
    low, high = _ends(span)
    values = low + units * (high - low)
    values = np.exp(values) if span.log else values
    values = np.rint(values) if isinstance(span, Integer) else values
    return np.minimum(np.maximum(values, span.low), span.high)


def _nearest(span: Choice, value: Any) -> int:
    """Identity comes first, since options may be arrays, or be equal as 1 and 1.0 are."""

    def distance(option: Any) -> float:
        if option is value:
            return -1
        if isinstance(option, Number) and isinstance(value, Number):
            return abs(float(option) - float(value))
        return 0 if type(option) is type(value) and repr(option) == repr(value) else math.inf

    return min(range(len(span.options)), key=lambda place: distance(span.options[place]))
