import numpy as np
import pytest

from foldwise.forms.from_trees import Tree, join_trees


def full_tree(rng, depth, odd_node=None):
    """Each level asks one question, unless `odd_node` asks its own."""
    inner, widths = 2**depth - 1, 2 ** np.arange(depth + 1)
    left = np.append(2 * np.arange(inner) + 1, np.full(inner + 1, -1))
    features = np.repeat(rng.integers(3, size=depth + 1), widths)
    thresholds = np.repeat(rng.normal(size=depth + 1), widths)
    if odd_node is not None:
        thresholds[odd_node] += 0.5
    missing_left, values = features == 1, rng.normal(size=(len(left), 2))
    return Tree(left, np.where(left < 0, -1, left + 1), features, thresholds, missing_left, values)


@pytest.mark.parametrize("odd_node", [None, 1, 2, 3, 6])
def test_symmetric_trees_take_a_step_for_each_level_and_give_what_a_walk_does(odd_node):
    rng = np.random.default_rng(0)
    trees = [full_tree(rng, 1), full_tree(rng, 3, odd_node), full_tree(rng, 0), full_tree(rng, 6)]
    forest, X = join_trees(trees, 3, np.zeros(2)), rng.normal(size=(700, 3))
    X[rng.random(X.shape) < 0.1] = np.nan
    walked = forest.walked(X)
    np.testing.assert_array_equal(forest.predict(X), walked)
    assert len(forest._sweep.steps) == 1 + (3 if odd_node is None else 7) + 6
