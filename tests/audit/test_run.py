import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.metrics import roc_auc_score

from foldwise.audit.drift import Profile
from foldwise.audit.run import audit
from foldwise.data.task import Task

ROWS = 600


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def frame(random):
    a, b = random.normal(size=(2, ROWS))
    kind = random.choice(["red", "green", "blue"], ROWS)
    y = (a + random.normal(size=ROWS) > 0).astype(int)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "age": random.integers(18, 90, ROWS), "y": y})


def found(table, **options):
    findings = audit(Task(table, "y", **options)).findings
    json.dumps([finding.to_dict() for finding in findings], allow_nan=False)
    return [(finding.code, *finding.columns) for finding in findings]


def test_a_clean_table_raises_nothing(frame):
    assert found(frame) == found(frame.sort_values("y")) == found(frame.sort_values("age")) == []


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_strong_honest_columns_raise_nothing(name):
    data = getattr(datasets, f"load_{name}")(as_frame=True)
    assert found(data.data.assign(y=data.target)) == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", np.arange(ROWS)),
        ("n", np.random.default_rng(1).permutation(ROWS) + 5000),
        ("customerID", np.arange(ROWS) ** 3),
        ("orderid", np.random.default_rng(1).choice(10**9, ROWS, replace=False)),
        ("Unnamed: 0", np.random.default_rng(1).choice(10**9, ROWS, replace=False)),
        ("ref", [f"C-{n}" for n in range(ROWS)]),
    ],
)
def test_a_key_is_left_out_even_where_the_file_is_sorted_by_target(frame, name, cells):
    table = frame.sort_values("y").assign(**{name: cells})
    assert found(table) == [("identifier", name)]
    assert name not in audit(Task(table, "y")).task.schema.names
    assert found(pd.concat([table, table[::3]])) == [("duplicates",), ("identifier", name)]


def test_a_sparse_key_with_no_telling_name_is_found_where_it_would_leak(frame, random):
    assert found(frame.sort_values("y").assign(n=random.integers(1, 999, ROWS).cumsum())) == [
        ("identifier", "n")
    ]


def test_measurements_and_columns_the_user_named_are_not_keys(frame, random):
    table = frame.assign(price=random.choice(10**7, ROWS, replace=False), n=random.permutation(ROWS), one=1)
    assert found(table, numeric=["n", "one"]) == found(table, time="n", categorical="one") == []


def test_constant_and_redundant_columns_are_left_out(frame):
    table = frame.assign(
        one=1,
        blank=None,
        ticked=np.where(frame["b"] > 1, 1, np.nan),
        twin=frame["a"],
        fahrenheit=frame["b"] * 1.8 + 32,
        code=frame["kind"].map({"red": "x1", "green": "z", "blue": "y"}),
        nearly=frame["a"].where(frame.index != 5, 9.0),
    )
    assert found(table) == [("constant", "one", "blank"), ("redundant", "twin", "fahrenheit", "code")]
    assert audit(Task(table, "y")).task.schema.names == ("a", "b", "kind", "age", "ticked", "nearly")


def test_one_huge_value_does_not_make_two_columns_copies(frame):
    frame.loc[3, ["a", "b"]] = 1e300
    assert found(frame) == []


def test_every_column_may_go():
    assert audit(Task({"one": [1] * 30, "y": [0, 1] * 15}, "y")).task.X.shape == (30, 0)


def test_copies_share_a_code(frame):
    result = audit(Task(pd.concat([frame, frame[:60]]), "y"))
    assert result.findings[0].evidence["copies"] == 60
    assert result.together[ROWS:].tolist() == result.together[:60].tolist()
    assert len(set(result.together)) == ROWS


def test_equal_rows_of_two_subjects_are_not_copies(frame):
    twice = pd.concat([frame, frame[:60]])
    assert found(twice.assign(who=range(ROWS + 60)), group="who") == []
    assert found(twice.assign(who=twice.index // 3), group="who") == [("duplicates",)]


def test_equal_scores_among_classmates_are_not_copies(random):
    # Each class has its own dozen scores, and seven columns that only say which class it is.
    room = random.integers(0, 60, 900)
    table = {f"room{at}": random.normal(size=60)[room] for at in range(7)}
    table |= {"girl": random.random(900) < 0.5, "y": random.normal(size=(60, 12))[room, np.arange(900) % 12]}
    assert ("duplicates",) not in found(table)


def test_rows_that_repeat_by_chance_are_not_copies(frame):
    result = audit(Task(frame[["kind", "age", "y"]], "y"))
    assert result.together is None
    assert [finding.code for finding in result.findings] == ["conflicting_labels"]


@pytest.mark.parametrize(
    ("y", "measure", "floor"),
    [(["a", "a", "b", "b", "b", "a"], "error_rate", 1 / 6), ([0, 0, 1.5, 7, 7, 9], "rmse", 0.5)],
)
def test_conflicting_labels_give_the_floor(y, measure, floor):
    findings = audit(Task({"x": [1, 1, 1, 2, 2, 3], "y": y}, "y")).findings
    (evidence,) = (finding.evidence for finding in findings if finding.code == "conflicting_labels")
    assert evidence == {"rows": 3, measure: pytest.approx(floor)}


def test_leaks_of_each_kind_come_first(frame, random):
    y = frame["y"]
    leaks = {
        "number": y * 5 + random.normal(size=ROWS),
        "category": np.where(y, random.choice(["closed", "lost"], ROWS), "open"),
        "blank": np.where(y, random.normal(size=ROWS), np.nan),
        "middle": np.where(y, 0, random.choice([-3, 3], ROWS)) + random.random(ROWS),
    }
    for name, cells in leaks.items():
        assert found(frame.assign(one=1, **{name: cells})) == [("leak", name), ("constant", "one")]
    assert found(frame.assign(y=np.exp(frame["b"] + random.normal(0, 0.02, ROWS)))) == [("leak", "b")]


def test_a_leak_of_a_rare_class_is_found(frame):
    assert found(frame.assign(y=frame["b"] > 2))[0] == ("leak", "b")


def test_the_score_of_a_leak_is_the_columns_own(frame, random):
    table = frame.assign(after=frame["y"] * 3.4 + random.normal(size=ROWS))
    evidence = audit(Task(table, "y")).findings[0].evidence
    assert evidence == {"measure": "auc", "score": pytest.approx(roc_auc_score(table["y"], table["after"]))}


@pytest.mark.parametrize("name", ["patient_id", "who"])
def test_repeated_subjects(random, name):
    who = random.permutation(np.repeat(np.arange(100), 6))
    traits = random.normal(size=(4, 100))[:, who]
    table = {
        name: [f"P{n}" for n in who],
        "height": traits[0],
        "weight": traits[1],
        "dose": random.random(ROWS),
    }
    table["y"] = traits[2] > 0
    assert ("groups", name) in found(table)
    assert ("leak", name) not in found(table)
    assert all(code not in ("groups", "leak") for code, *_ in found(table, group=name))


def test_an_informative_category_is_not_a_subject(frame, random):
    town = random.integers(0, 40, ROWS)
    assert found(frame.assign(town=[f"T{n}" for n in town], y=town / 20 + random.normal(size=ROWS))) == []


def test_time_order(frame, random):
    days = pd.date_range("2020-01-01", periods=ROWS)
    assert found(frame.assign(day=days)) == found(frame.assign(day=days[::-1])) == [("time_order", "day")]
    assert (
        found(frame.assign(day=days), time="day") == found(frame.assign(day=random.permutation(days))) == []
    )
    walk = frame.assign(day=days, y=random.normal(size=ROWS).cumsum()).sample(frac=1, random_state=0)
    assert found(walk) == [("time_order", "day")]


def test_class_counts(frame):
    findings = audit(Task(frame.assign(y=["big"] * 560 + ["small"] * 39 + ["lone"]), "y")).findings
    assert {finding.code: finding.evidence["counts"] for finding in findings} == {
        "imbalance": {"big": 560, "lone": 1, "small": 39},
        "rare_class": {"lone": 1},
    }


def test_a_wide_table_of_noise_raises_nothing(random):
    assert found(pd.DataFrame(random.normal(size=(30, 1000))).assign(y=[0, 1] * 15)) == []


def test_a_category_with_100_000_levels_is_kept(random):
    shops = np.char.add("S", (random.permutation(300_000) % 100_000).astype(str))
    result = audit(Task({"shop": shops, "a": random.random(300_000), "y": random.random(300_000)}, "y"))
    assert (len(result.task.schema.columns[0].levels), result.findings) == (100_000, ())


CELLS = [
    st.sampled_from([0, 1, 2, None]),
    st.sampled_from([0.5, 1e300, -1.7e308, 1.7e308, np.inf, None]),
    st.integers(0, 10**6),
    st.sampled_from(["a", "b", None]),
    st.dates(),
    st.lists(st.sampled_from(["one", "two", "six", "ten", "red", "hot"]), min_size=4, max_size=8).map(
        " ".join
    ),
]


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data(), st.integers(2, 45), st.sampled_from([(0, 1), (0.5, 2.5, 1e69), tuple("abcdefgh")]))
def test_any_small_table_is_audited_without_a_warning(data, rows, labels):
    kinds = data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    table = {
        f"x{at}": data.draw(st.lists(kind, min_size=rows, max_size=rows)) for at, kind in enumerate(kinds)
    }
    table["y"] = [labels[row % len(labels)] for row in range(rows)]
    found(table)
    task = audit(Task(table, "y")).task
    assert np.array_equal(task.X, task.schema.encode(table), equal_nan=True)
    assert Profile.of(task.schema, task.X).drift(task.X) == ()
