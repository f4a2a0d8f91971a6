import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise.spaces.cube import Cube
from foldwise.spaces.dimensions import ordered

SPACE = {
    "degree": fw.When("kernel", "poly", fw.Integer(2, 4)),
    "kernel": fw.When("kind", ["svm"], fw.Choice("rbf", "poly")),
    "kind": fw.Choice("svm", "tree"),
    "rate": fw.Real(1e-4, 1, log=True),
    "leaves": fw.Integer(1, 1000, log=True),
    "odd": fw.Choice(None, 1, True, 1.0, (1, 2)),
}


@given(st.lists(st.floats(-0.5, 1.5), min_size=6, max_size=6))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_any_coordinates_give_settings_that_lead_back_to_them(coordinates):
    cube = Cube(ordered(SPACE))
    point = cube.tidy(np.array([coordinates]))[0]
    found = cube.settings(point)
    assert ("kernel" in found) == (found["kind"] == "svm")
    assert ("degree" in found) == (found.get("kernel") == "poly")
    assert 1e-4 <= found["rate"] <= 1 and type(found["leaves"]) is int and 1 <= found["leaves"] <= 1000
    np.testing.assert_allclose(cube.point(found), point, atol=1e-12)


def test_draws_are_even_over_whole_numbers_and_over_a_logarithm():
    cube = Cube({"n": fw.Integer(1, 3), "rate": fw.Real(1e-4, 1, log=True)})
    n, rate = np.array([[*cube.settings(p).values()] for p in cube.draw(np.random.default_rng(0), 3000)]).T
    np.testing.assert_allclose(np.bincount(n.astype(int))[1:] / 3000, 1 / 3, atol=0.03)
    assert np.mean(rate < 1e-3) == pytest.approx(1 / 4, abs=0.03)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: fw.Real(1, 0), "the lower first"),
        (lambda: fw.Real(0, 1, log=True), "above zero"),
        (lambda: fw.Integer(0.5, 3), "whole numbers"),
        (lambda: fw.Choice(["a", "b"]), "one by one"),
        (lambda: ordered({}), "at least one"),
        (lambda: ordered({"x": (0, 1)}), "maps names to"),
        (lambda: ordered({"kind": fw.Choice(1), "x": fw.When("knd", 1, fw.Real(0, 1))}), "mean 'kind'"),
        (lambda: ordered({"k": fw.Choice(1), "x": fw.When("k", 2, fw.Real(0, 1))}), r"Choice\(1\)"),
        (lambda: ordered({"k": fw.Real(0, 1), "x": fw.When("k", 1, fw.Real(0, 1))}), "must be a Choice"),
        (lambda: ordered({"k": fw.When("k", 1, fw.Choice(1))}), "depends on itself"),
    ],
)
def test_a_bad_space_gets_one_sentence(make, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        make()
