"""Individual conditional expectation (Goldstein and others, 2015): each row's prediction along a column."""

from collections.abc import Sequence
from dataclasses import replace

from foldwise.arrays import Floats
from foldwise.explain.effect import effect_of
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe
from foldwise.model.effect import Effect


def ice(
    probe: Probe, fields: Sequence[Field], grids: Sequence[Floats], centred: bool = False
) -> list[Effect]:
    """A `centred` curve starts from zero at the first point, which makes the shapes easy to compare."""
    answers = probe.answers([[each] for each in fields], list(map(len, grids)), probe.shared(fields, grids))
    effects = []
    for each, grid, answer in zip(fields, grids, answers, strict=True):
        if centred:
            answer -= answer[0].copy()
        effect = effect_of("ice", probe, [each], [grid], answer.transpose(1, 0, 2))
        effects.append(replace(effect, scale=f"change in {effect.scale}") if centred else effect)
    return effects
