"""Many forms that answer a few rows together, in one call for each kind of form."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.forms.committee import LINKS, Committee
from foldwise.forms.forest import Forest, joined
from foldwise.forms.form import Form
from foldwise.forms.linear import Linear
from foldwise.forms.network import Network, Networks
from foldwise.forms.panels import Panelled, Panels

Predict = Callable[[Floats], Floats]


class Abreast:
    """Forms with as many outputs each, which read their inputs from their `firsts` on.

    Every answer is what the form gives alone, to the last bit.
    """

    def __init__(self, forms: Sequence[Form], firsts: Ints) -> None:
        self._shape = len(forms), forms[0].outputs
        kinds: dict[tuple[Any, Hashable], dict[int, Any]] = {}
        for place, form in enumerate(forms):
            build, likeness, part = _kind(form)
            kinds.setdefault((build, likeness), {})[place] = part
        self._calls = [
            (np.array([*parts]), build([*parts.values()], firsts[[*parts]]))
            for (build, _), parts in kinds.items()
        ]

    def predict(self, X: Floats) -> Floats:
        """Raw scores of shape (rows, forms, outputs)."""
        out = np.empty((len(X), *self._shape))
        for places, predict in self._calls:
            out[:, places] = predict(X).reshape(len(X), len(places), -1)
        return out


def _kind(form: Form) -> tuple[Callable[[Any, Ints], Predict], Hashable, Any]:
    """What puts its like together, what they must have in common, and what that takes of it."""
    if isinstance(form, Forest):
        panelled = Panelled.of(form)
        return (_panels, None, panelled) if panelled else (_forests, form.leaves.shape[1], form)
    if isinstance(form, Network):
        return _networks, (form.parameters.dtype, form.activation), form
    if isinstance(form, Linear):
        return _lines, (form.inputs, form.weights.strides), form
    if isinstance(form, Committee) and form.mixing.size == 1 and len(form.columns[0]) == form.inputs:
        return _links, form.link, form
    return _one_by_one, None, form


def _panels(forests: list[Panelled], firsts: Ints) -> Predict:
    return Panels(forests, firsts).predict


def _networks(networks: list[Network], firsts: Ints) -> Predict:
    return Networks.of(networks, firsts).predict


def _forests(forests: list[Forest], firsts: Ints) -> Predict:
    inputs = [first + np.arange(forest.inputs) for forest, first in zip(forests, firsts, strict=True)]
    columns = [forest.columns + place * forest.outputs for place, forest in enumerate(forests)]
    leaves, base = [forest.leaves for forest in forests], np.concatenate([forest.base for forest in forests])
    return joined(forests, 1 + int(np.concatenate(inputs).max()), inputs, leaves, columns, base).walked


def _lines(lines: list[Linear], firsts: Ints) -> Predict:
    inputs = firsts[:, None] + np.arange(lines[0].inputs)
    # The order of einsum's additions depends on how the weights lie in memory, which stacking keeps.
    weights, bias = np.stack([line.weights for line in lines]), np.stack([line.bias for line in lines])
    return lambda X: np.einsum("rfi,fio->rfo", X.take(inputs, axis=1), weights) + bias


def _links(committees: list[Committee], firsts: Ints) -> Predict:
    """Committees of one member with one output, such as boosters with a log link."""
    members, link = Abreast([each.members[0] for each in committees], firsts), LINKS[committees[0].link]
    factors, shifts = np.array([(each.mixing.item(), each.bias.item()) for each in committees]).T
    return lambda X: shifts + link(members.predict(X).reshape(-1, 1)).reshape(len(X), -1) * factors


def _one_by_one(forms: list[Form], firsts: Ints) -> Predict:
    def answer(X: Floats, form: Form, first: int) -> Floats:
        return form.predict(np.ascontiguousarray(X[:, first : first + form.inputs]))

    return lambda X: np.hstack([*map(partial(answer, X), forms, firsts)])
