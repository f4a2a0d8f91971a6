import numpy as np
import pytest

from foldwise.data.reading import open_table
from foldwise.data.target import learn_target
from foldwise.errors import FoldwiseError
from foldwise.metrics.costs import Costs
from foldwise.metrics.predictions import Predictions
from foldwise.metrics.registry import MEASURES
from foldwise.metrics.rival import rival_predictions, versus
from foldwise.stats.units import Units

OURS = np.array([0.1, 0.2, 0.6, 0.3, 0.7, 0.9])


def compare(column, metric, y=("stay", "stay", "stay", "stay", "leave", "leave"), costs=None):
    """The rarer class, `leave`, is the positive one and comes first."""
    table = open_table({"y": list(y), "old": column})
    target, codes, _ = learn_target(table, "y", None)
    values = np.column_stack([OURS, 1 - OURS]) if target.classes else OURS
    ours = Predictions(codes, values, positive=target.positive)
    return versus(MEASURES[metric], ours, rival_predictions(table, "old", target, ours), Units.of(6), costs)


def test_probabilities_are_of_the_positive_class():
    found = compare([0.2, 0.2, 0.2, 0.2, 0.8, 0.8], "log_loss")
    assert found.theirs.value == pytest.approx(-np.log(0.8))
    assert found.advantage.value == pytest.approx(found.theirs.value - found.ours.value)


@pytest.mark.parametrize("column", [["stay", "Stay", "stay", "stay", "stay", "leave"], [0, 0, 0, 0, 0, 1]])
def test_labels_are_compared_on_decisions(column):
    found = compare(column, "log_loss")
    assert (found.ours.metric, found.ours.value, found.theirs.value) == ("balanced_accuracy", 0.875, 0.75)
    assert (found.to_dict()["verdict"], "only labels" in str(found)) == ("unclear", True)
    assert compare(column, "auc", costs=Costs(1, 6)).theirs.value == pytest.approx(1)


def test_a_rival_that_ranks_as_well_is_not_beaten_by_a_threshold():
    assert compare(OURS / 10, "f1").advantage.value == 0


def test_blank_rows_are_left_out_of_both_scores():
    found = compare([1, None, 1, 1, None, 1], "mae", y=[0.5, 9, 0.5, 0.5, 7, 0.5])
    assert (found.rows, found.ours.value, found.theirs.value) == (4, pytest.approx(1.1 / 4), 0.5)
    assert "2 rows" in str(found)


@pytest.mark.parametrize(
    ("column", "says"),
    [([3, 40, 5, 60, 7, 80], "between 0 and 1"), (list("abcdef"), "'a'"), ([None] * 6, "empty")],
)
def test_a_column_that_is_no_prediction_is_refused(column, says):
    with pytest.raises(FoldwiseError, match=says):
        compare(column, "auc")
