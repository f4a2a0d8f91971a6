import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.splits.schemes import SCHEMES


def task(rows=120, seed=0, **options):
    rng = np.random.default_rng(seed)
    table = {"x": rng.normal(size=rows), "y": np.arange(rows) % 5 == 0, "part": np.arange(rows) % 3}
    return fw.Task(
        table | {"g": rng.integers(15, size=rows), "t": rng.integers(60, size=rows)}, "y", **options
    )


def folds_of(task, cv=None, seed=0):
    return draw_folds(task, structure_of(task), cv, seed)


@pytest.mark.parametrize("cv", [name for name in SCHEMES if name != "forward"])
@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(40, 200), st.integers(0, 99))
def test_groups_stay_whole_outside_and_inside(cv, rows, seed):
    grouped = task(rows, seed, group="g")
    folds, groups = folds_of(grouped, cv, seed), grouped.groups
    for fold in folds.folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        if folds.sealed is not None:
            assert not set(groups[folds.sealed]) & {*groups[fold.train], *groups[fold.test]}
    inside = groups[fold.train]
    for fit, check in structure_of(grouped).take(fold.train).inner(seed):
        assert not set(inside[fit]) & set(inside[check])


@pytest.mark.parametrize("group", [None, "g"])
@pytest.mark.parametrize(("cv", "gap"), [(None, 0), ("4", 0), ("forward:3,gap=5", 5), ("holdout", 0)])
def test_time_runs_forward_outside_and_inside(cv, gap, group):
    timed = task(400, time="t", group=group)
    for fold in folds_of(timed, cv).folds:
        assert timed.times[fold.train].max() + gap < timed.times[fold.test].min()
        assert group is None or not set(timed.groups[fold.train]) & set(timed.groups[fold.test])
        times = timed.times[fold.train]
        inner = structure_of(timed).take(fold.train).inner(0)
        assert inner and all(times[fit].max() < times[check].min() for fit, check in inner)


def test_stratified_folds_share_out_the_rare_class_and_cover_each_row_once():
    plain = task()
    folds = folds_of(plain, "stratified:6")
    assert [plain.y[fold.test].sum() for fold in folds.folds] == [4] * 6
    assert sorted(folds.scored) == list(range(120))


def test_counts():
    plain = task()
    assert [len(folds_of(plain, cv)) for cv in ("loo", "repeated:4,2", "subsampling:7", "holdout:0.25")] == [
        120,
        8,
        7,
        1,
    ]
    assert len(folds_of(plain, "holdout:0.25").scored) == 30
    assert len(folds_of(task(2000), "bootstrap").scored) / 20 / 2000 == pytest.approx(np.exp(-1), abs=0.01)
    assert [fold.test[:2].tolist() for fold in folds_of(task(folds="part")).folds] == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize(
    ("options", "cv", "words"),
    [
        ({}, "kflod", "Did you mean 'kfold'"),
        ({}, "kfold:1", "from 2"),
        ({}, "holdout:20", "between 0 and 1"),
        ({}, "loo:3", "no settings"),
        ({}, "forward", "--time"),
        ({}, "grouped", "--group"),
        ({"time": "t"}, "kfold", "future"),
        ({"time": "t"}, "forward:gap=500", "too few"),
        ({"folds": "part"}, "kfold", "only one"),
        ({"folds": "part", "group": "g"}, None, "different folds"),
    ],
)
def test_mistakes_are_named(options, cv, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        folds_of(task(**options), cv)
