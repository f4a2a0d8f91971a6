"""A network's answer to a variation: a low-rank update of the first layer, and then the others in full."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.forms.form import require
from foldwise.forms.linear import Linear
from foldwise.forms.network import ACTIVATIONS, IN_LANES, LANES, MANY_ROWS, Network
from foldwise.forms.variation import Variation, vary_plainly


def vary_network(network: Network, X: Floats, variation: Variation) -> Floats:
    (weights, bias), *later = network.layers
    if not later:
        return Linear(weights.astype(np.float64), bias.astype(np.float64)).vary(X, variation)
    if len(X) < MANY_ROWS:
        return vary_plainly(network.predict, X, variation, network.outputs)
    require(
        variation.donors.shape[1] in (1, len(X)) and variation.points.max() <= len(variation.donors), "donors"
    )
    real, activation = network.parameters.dtype, ACTIVATIONS.index(network.activation)
    blocks = np.pad(X, ((0, -len(X) % LANES), (0, 0))).reshape(-1, LANES, X.shape[1]).transpose(0, 2, 1)
    # The first layer's sums stay in float64, so that taking a group's terms out again loses nothing.
    terms = weights.T.astype(np.float64)
    whole, out = terms @ blocks, np.empty((variation.starts[-1], len(X), network.outputs))
    for inputs, values, place in variation.each():
        rest = (whole - terms[:, inputs] @ blocks[:, inputs]).astype(real, order="C")
        sizes, others = (
            np.append(len(inputs), network.sizes[1:]),
            network.parameters[bias.size + weights.size :],
        )
        parameters = np.concatenate([bias, weights[inputs].ravel(), others])
        IN_LANES[real].run(
            np.ascontiguousarray(values), rest.ravel(), sizes, parameters, activation, out[place]
        )
    return out
