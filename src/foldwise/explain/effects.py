"""Many columns' effects at once, each by the method that suits it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from foldwise.errors import FoldwiseError, check_choice
from foldwise.explain.ale import ale
from foldwise.explain.association import Associations
from foldwise.explain.fields import Field
from foldwise.explain.grids import grid_for
from foldwise.explain.ice import ice
from foldwise.explain.pdp import pdp
from foldwise.explain.probe import Probe
from foldwise.model.effect import Effect

METHODS = ("auto", "ice", "pdp", "ale")
POINTS = 21


def effects(
    probe: Probe, method: str, grids: Mapping[Field, Any], centred: bool = False
) -> dict[str, Effect]:
    """ "auto" is partial dependence, but ALE for a column that goes closely with another."""
    check_choice("effect", method, METHODS)
    if centred and method != "ice":
        raise FoldwiseError(f"only ICE curves can be centred, not {method!r}.")
    if not grids:
        return {}
    fields = list(grids)
    if method == "auto":
        return _suited(probe, grids)
    if method == "ale":
        found = ale(probe, fields, list(grids.values()))
    else:
        points = [grid_for(each, probe.X, grid) for each, grid in grids.items()]
        found = ice(probe, fields, points, centred) if method == "ice" else pdp(probe, fields, points)
    return {each.name: effect for each, effect in zip(fields, found, strict=True)}


def _suited(probe: Probe, grids: Mapping[Field, Any]) -> dict[str, Effect]:
    associations = Associations(probe.fields, probe.X)
    ties = {each: associations.describe(each) for each in grids}
    found = effects(probe, "pdp", {each: grid for each, grid in grids.items() if not ties[each]})
    found |= effects(probe, "ale", {each: grid for each, grid in grids.items() if ties[each]})
    return {
        each.name: replace(found[each.name], note=tie and f"{tie}, so rows are moved only a short way.")
        for each, tie in ties.items()
    }
