"""No form can be built, and so none loaded, with an index that would take a kernel out of bounds."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise.forms.committee import Committee
from foldwise.forms.convolution import Convolution, Filters
from foldwise.forms.expanded import Expanded, Products, Spectrum
from foldwise.forms.forest import Forest
from foldwise.forms.kernel import KernelSum
from foldwise.forms.linear import Linear
from foldwise.forms.neighbours import Neighbours
from foldwise.forms.network import Network
from foldwise.forms.nodes import CATEGORICAL, NODE


def nodes(*rows):
    return np.array(list(rows), NODE)


def ints(*values):
    return np.array(values, "i4")


SPLIT, BY_SET = (0.5, 0, 0, (1, -1)), (0, 1, CATEGORICAL, (-2, -3))
FOREST = Forest(
    2, nodes(SPLIT, BY_SET), np.array([1, 5], "u4"), ints(0), ints(0), np.ones((3, 1)), np.zeros(1)
)
LINE = Linear(np.ones((2, 1)), np.zeros(1))
NETWORK = Network.of([np.ones((2, 1), "f4")], [np.zeros(1, "f4")], "relu")
FILTERS = Filters(np.ones((1, 1, 1, 1)), np.zeros(1), (1, 1))
IMAGES = Convolution((1, 1, 2), False, np.zeros(1), np.ones(1), (FILTERS,), NETWORK)
COMMITTEE = Committee(3, (FOREST,), (ints(0, 2),), "identity", np.ones((1, 1, 1)), np.zeros(1))
EXPANDED = Expanded(2, Products(np.array([[0, -1], [0, 1]])), LINE)
NEAREST = Neighbours(np.ones((3, 2)), np.ones((3, 1)), np.ones(3), 2, False)
KERNEL = KernelSum(np.ones((3, 2)), np.ones((3, 1)), np.zeros(1), 1.0, 2)

FAULTS = [
    (FOREST, {"nodes": nodes((0.5, 0, 0, (2, -1)), BY_SET)}),
    (FOREST, {"nodes": nodes((0.5, 0, 0, (1, -4)), BY_SET)}),
    (FOREST, {"nodes": nodes((0.5, 0, 0, (0, -1)), BY_SET)}),
    (FOREST, {"nodes": nodes((0.5, 0, 0, (-1, -2)), (0.5, 0, 0, (1, -3)))}),  # a ring beside the tree
    (FOREST, {"nodes": nodes((0.5, 2, 0, (1, -1)), BY_SET)}),
    (FOREST, {"nodes": nodes((0.5, 0, 4, (1, -1)), BY_SET)}),
    (FOREST, {"nodes": nodes(SPLIT, (np.nan, 1, CATEGORICAL, (-2, -3)))}),
    (FOREST, {"sets": np.array([2, 5], "u4")}),
    (FOREST, {"sets": np.array([0], "u4")}),
    (FOREST, {"sets": ints(-1, 5)}),
    (FOREST, {"roots": ints(2)}),
    (FOREST, {"columns": ints(1)}),
    (FOREST, {"leaves": np.ones((3, 2))}),
    (FOREST, {"leaves": np.ones((3, 0))}),
    (LINE, {"bias": np.zeros(2)}),
    (NETWORK, {"sizes": np.array([3, 1])}),
    (NETWORK, {"sizes": np.array([2.0, 1.0])}),
    (NETWORK, {"parameters": np.ones((3, 0), "f4")}),
    (FILTERS, {"pool": (-2, 1)}),
    (FILTERS, {"weights": np.ones((0, 1, 1, 1))}),
    (IMAGES, {"shape": (2, 1, 1)}),
    (IMAGES, {"shape": (1, 2, 2)}),
    (COMMITTEE, {"columns": (ints(0, 3),)}),
    (COMMITTEE, {"columns": (ints(0, -1),)}),
    (COMMITTEE, {"columns": (ints(0),)}),
    (COMMITTEE, {"link": "sign"}),
    (EXPANDED, {"expansion": Products(np.array([[0, -2], [0, 1]]))}),
    (EXPANDED, {"expansion": Products(np.array([[0, 2], [0, 1]]))}),
    (EXPANDED, {"expansion": Spectrum(ints(-1, -1), 2), "inputs": 3}),
    (NEAREST, {"k": 4}),
    (NEAREST, {"k": 1.5}),
    (NEAREST, {"values": np.ones((2, 1))}),
    (KERNEL, {"weights": np.ones((2, 1))}),
    (KERNEL, {"degree": -1}),
]


@pytest.mark.parametrize(("form", "change"), FAULTS)
def test_a_fault_is_refused(form, change):
    with pytest.raises(ValueError, match="inconsistent"):
        replace(form, **change)


def test_a_child_may_come_before_its_parent():
    turned = replace(FOREST, nodes=nodes(BY_SET, (0.5, 0, 0, (0, -1))), roots=ints(1), leaves=np.eye(3, 1))
    assert turned.predict(np.array([[1.0, 0.0], [0.0, 0.0]])).tolist() == [[1.0], [0.0]]
