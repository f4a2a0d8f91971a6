import pickle
from math import nan

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from foldwise.data.reading import open_table
from foldwise.data.task import Task
from foldwise.errors import FoldwiseError


def task_of(y, **options):
    return Task({"x": np.arange(len(y)) / 2, "y": y}, "y", **options)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0.5, 1.5] * 3, "classification"),
        (list(range(10)) * 3, "classification"),
        (list(range(11)) * 3, "regression"),
        ([1, 2, 3, 4, 5, 1], "regression"),
        ([0.5, 1, 2] * 9, "regression"),
        (["$1,200.50", "$7", "$9.25"], "regression"),
        (["a", "b", "c"], "classification"),
        (pd.Categorical(list(range(30)) * 2), "classification"),
    ],
)
def test_the_rule_that_chooses_the_task(y, task):
    target = task_of(y).target
    assert target.task == task
    assert "'y'" in target.reason


@pytest.mark.parametrize("forced", [None, "classification"])
@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False, True]),
        np.array([1, -1, 1], np.int8),
        np.array([10, 9, 2] * 3),
        np.array([1.0, 0.0, 1.0], np.float32),
        np.array(["да", "нет", "Да нет"], object),
        np.array(["Yes", "no", "Yes"], object),
        np.array(["1", "0", "1"], object),
        np.array([2**60, 2**60 + 1, 2**60]),
    ],
    ids=str,
)
def test_labels_come_back_in_their_own_type(y, forced):
    task = task_of(y, task=forced)
    assert_array_equal(task.target.labels, np.unique(y), strict=True)
    assert_array_equal(task.target.labels[task.y], y, strict=True)
    assert_array_equal(task.target.encode(task.table), task.y)


def test_spellings_are_one_class_unless_classes_are_handed_over_as_such(file_of):
    y = ["Yes", "yes", "Yes ", "NA", "No"]
    assert task_of(y).target.classes == task_of(y, task="classification").target.classes == ("No", "Yes")
    assert task_of(y, task="classification", categorical="y").target.classes == tuple(sorted(y))
    path = file_of("x,y\n" + "".join(f"1,{label}\n" for label in y))
    assert Task(path, "y", task="classification").target.classes == ("No", "Yes")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("1 -1", (-1, 1)), ("1.0 0.0", (0.0, 1.0)), ("01 02", ("01", "02")), ("TRUE FALSE", ("FALSE", "TRUE"))],
)
def test_labels_of_a_text_file(file_of, labels, classes):
    found = Task(file_of("x,y\n" + "".join(f"5,{label}\n" for label in labels.split())), "y").target.classes
    assert repr(found) == repr(classes)


@pytest.mark.parametrize(
    ("y", "asked", "positive"),
    [
        (["Yes", "Yes", "no"], None, "Yes"),
        ([1, 1, 0], None, 1),
        ([1, 1, -1], None, 1),
        ([1, 1, 2], None, 2),
        (["bad", "good", "good"], None, "bad"),
        (["bad", "good", "good"], "GOOD", "good"),
        ([1, 1, 0], "0", 0),
        ([True, False], "false", False),
    ],
)
def test_the_positive_class_is_the_yes_like_or_the_rarer(y, asked, positive):
    target = task_of(y, positive=asked).target
    assert target.classes[target.positive] == positive


def test_many_whole_numbers_are_classes_where_the_name_says_so():
    assert len(Task({"x": range(300), "Class": list(range(100)) * 3}, "class").target.classes) == 100


def test_short_labels_keep_their_letter_case_and_say_so():
    task = task_of(["a", "A", "b"])
    assert (task.target.classes, task.findings[0].code) == (("A", "a", "b"), "letter_case")


def test_labels_with_a_decimal_comma_are_numbers(file_of):
    target = Task(file_of("x;y\n5;1,0\n6;1,0\n7;0,0\n"), "y").target
    assert (target.classes, target.positive) == ((0.0, 1.0), 1)
    assert target.encode(open_table({"y": [0, 1]})).tolist() == [0, 1]


def test_new_labels():
    target = task_of(["a", "b"]).target
    table = open_table({"Y": ["b", "c", None, "A", "c"]})
    assert_array_equal(target.encode(table), [1, -1, nan, 0, -1])
    assert target.unseen(table) == {"c": 2}


def test_rows_with_no_target_are_dropped_and_counted():
    task = task_of([1.5, None, 2.5, np.inf, 4.0])
    assert task.source_rows.tolist() == [0, 2, 4]
    assert task.X[:, 0].tolist() == [0, 1, 2]
    assert [(f.code, f.evidence["count"]) for f in task.findings] == [
        ("infinite_values", 1),
        ("missing_target", 2),
    ]


def test_one_stray_word_among_numeric_classes_is_not_a_class(file_of):
    task = Task(file_of("x,y\n" + "1,0\n2,1\n" * 10 + "3,maybe\n"), "y")
    assert task.target.classes == (0, 1)
    assert [finding.code for finding in task.findings] == ["stray_values", "missing_target"]


FRAME = {
    "who": ["b", "a", None, "b", None],
    "when": ["1970-01-03", "1970-01-02", "1970-01-05", "1970-01-04", "1970-01-06"],
    "w": [1, 2, 0, 1, 1],
    "fold": [2, 1, 1, 2, 1],
    "old": [0, 1, 0, 1, 1],
    "code": [10, 2, 2, 10, 2],
    "y": ["p", "q", "r", "q", "p"],
}


def test_roles():
    task = Task(
        FRAME, "Y", group="WHO", time="when", weight="w", folds="fold", baseline="old", categorical="code"
    )
    assert task.schema.names == ("when", "code")
    assert task.roles.group == "who"
    assert task.target.classes == ("p", "q")
    assert task.groups.tolist() == [1, 0, 1, 2]
    assert task.times.tolist() == [2, 1, 3, 5]
    assert task.weights.tolist() == [1, 2, 1, 1]
    assert task.fold_labels.tolist() == [1, 0, 1, 0]
    part = pickle.loads(pickle.dumps(task.take([3, 0]).without("when")))
    assert (part.X.tolist(), part.times.tolist(), part.source_rows.tolist()) == ([[1], [0]], [5, 2], [4, 0])
    assert part.table.original("old").to_pylist() == [1, 0]


def test_the_fingerprint_follows_the_data_not_the_container(file_of):
    base = Task(FRAME, "y")
    assert Task(file_of(pd.DataFrame(FRAME).to_csv(sep=";")), "y").fingerprint == base.fingerprint
    others = [
        base.without("w"),
        base.take([1, 0, 2, 3, 4]),
        Task(FRAME, "y", time="when"),
        Task({**FRAME, "w": [1, 2, 0, 1, 1.5]}, "y"),
        Task({**FRAME, "y": list("pqrpp")}, "y"),
    ]
    assert len({task.fingerprint for task in (base, *others)}) == 6


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"target": "cdoe"}, "no column 'cdoe'. Did you mean 'code'"),
        ({name: [] for name in FRAME}, {}, "no rows"),
        ({"y": ["pro", "PRO", "pro ", None, "pro"]}, {}, "only one class, 'pro'"),
        ({"y": [None] * 5}, {}, "empty in every row"),
        ({"y": [2.5] * 5}, {"task": "regression"}, "2.5 in every row"),
        ({}, {"task": "regression"}, "must hold numbers"),
        ({}, {"task": "classify"}, "Did you mean 'classification'"),
        ({}, {"target": "when"}, "holds dates"),
        ({}, {"group": "y"}, "is the target"),
        ({}, {"ignore": list(FRAME)[:-1]}, "no column left"),
        ({}, {"categorical": "w", "numeric": "w"}, "both"),
        ({}, {"time": "who"}, "dates or numbers"),
        ({"when": [1, None, 2, 3, 4]}, {"time": "when"}, "a time, but row 2"),
        ({"w": [1, 1, -1, 1, 1]}, {"weight": "w"}, "row 3 of the table has -1"),
        ({"w": [0] * 5}, {"weight": "w"}, "is zero"),
        ({"fold": [1] * 5}, {"folds": "fold"}, "only one fold"),
        ({}, {"target": "old", "positive": "2"}, "no class '2'"),
        ({"w": [1, 2]}, {}, "equally long"),
    ],
)
def test_a_mistake_gets_a_sentence(changes, options, message):
    with pytest.raises(FoldwiseError, match=message):
        Task(FRAME | changes, **{"target": "y"} | options)


def test_an_ignored_column_is_never_read():
    assert len(Task({**FRAME, "when": ["03/04/2021"] * 5}, "y", ignore="when")) == 5
