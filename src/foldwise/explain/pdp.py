"""Partial dependence (Friedman, 2001): the mean prediction with a column, or two, set to each value."""

from collections.abc import Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.explain.effect import effect_of
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe
from foldwise.model.effect import Effect


def pdp(probe: Probe, fields: Sequence[Field], grids: Sequence[Floats]) -> list[Effect]:
    curves = probe.means([[each] for each in fields], list(map(len, grids)), probe.shared(fields, grids))
    return [
        effect_of("pdp", probe, [each], [grid], curve)
        for each, grid, curve in zip(fields, grids, curves, strict=True)
    ]


def pdp_of_pair(probe: Probe, pair: Sequence[Field], grids: Sequence[Floats]) -> Effect:
    return effect_of("pdp", probe, pair, grids, surface(probe, pair, grids))


def surface(probe: Probe, pair: Sequence[Field], grids: Sequence[Floats]) -> Floats:
    """Of shape (first grid, second grid, outputs)."""
    crossed = [part.ravel() for part in np.meshgrid(*grids, indexing="ij")]
    (means,) = probe.means([pair], [len(crossed[0])], probe.shared(pair, crossed))
    return means.reshape(*map(len, grids), -1)
