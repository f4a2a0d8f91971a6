"""An effect's numbers, put in the user's units beside the data's density."""

from collections.abc import Sequence

from foldwise.arrays import Floats
from foldwise.explain.fields import Field
from foldwise.explain.grids import coverage
from foldwise.explain.probe import Probe
from foldwise.model.effect import Effect


def effect_of(
    method: str, probe: Probe, fields: Sequence[Field], grids: Sequence[Floats], values: Floats
) -> Effect:
    """`values` ends in an axis for the outputs."""
    axes = tuple(each.axis(grid) for each, grid in zip(fields, grids, strict=True))
    outcome, values = probe.outcome, values if values.shape[-1] > 1 else values[..., 0]
    return Effect(
        method, axes, values, *coverage(fields, grids, probe.X), outcome.scale, outcome.names, rows=len(probe)
    )
