"""Groups, time and weights reach every fit of an assessment. Features give away each row's place."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foldwise as fw
from foldwise.splits.structure import Structure

ROWS = 240


@pytest.fixture
def watch(assess, least_squares, monkeypatch):
    """Runs every question, and gives the lessons of the learner."""
    monkeypatch.setattr("foldwise.workflows.assess._YARDSTICKS", ())

    def run(**options):
        rng, lessons = np.random.default_rng(0), []

        def train(lesson, settings):
            lessons.append(lesson)
            for step in (1, 2, 3):
                yield replace(next(least_squares.train(lesson, settings)), iterations=step)

        day, person = np.arange(ROWS) + rng.random(ROWS), rng.integers(20, size=ROWS)
        table = pd.DataFrame({"day": day, "mark": person + rng.random(ROWS) / 2, "y": rng.normal(size=ROWS)})
        roles = {"person": person, "w": 1.0 + (day > 100)}
        table = table.assign(**{name: roles[name] for name in options.values() if name in roles})
        spy = replace(least_squares, train=train, defaults={"k": 1}, capacity=("k", (1, 2, 3)))
        found = assess(table, learners=[spy], cv=2, **options)
        assert not found.unanswered
        return lessons

    return run


def shares_people(lesson):
    return np.isin(lesson.X_check[:, 1].astype(int), lesson.X[:, 1].astype(int)).any()


def sees_the_future(lesson):
    return len(lesson.X_check) > 0 and lesson.X[:, 0].max() >= lesson.X_check[:, 0].min()


def test_no_fit_is_checked_on_its_own_groups(watch):
    assert not any(map(shares_people, watch(group="person")))


def test_no_fit_is_checked_on_its_past(watch):
    assert not any(map(sees_the_future, watch(time="day")))


def test_groups_time_and_weights_together(watch):
    lessons = watch(group="person", time="day", weight="w")
    assert not any(map(shares_people, lessons)) and not any(map(sees_the_future, lessons))
    for lesson in lessons:
        assert np.ptp(lesson.weights / (1.0 + (lesson.X[:, 0] > 100))) < 1e-9


@pytest.mark.parametrize(
    ("role", "leaks"), [({"group": "person"}, shares_people), ({"time": "day"}, sees_the_future)]
)
def test_a_planted_leak_is_caught(watch, monkeypatch, role, leaks):
    from foldwise.evaluation.assessment.probe import stopping_folds

    def careless(structure, seed):
        return stopping_folds(Structure(np.arange(len(structure))), seed)

    monkeypatch.setattr("foldwise.evaluation.assessment.probe.stopping_folds", careless)
    assert any(map(leaks, watch(ask="rows", **role)))


def test_a_gram_matrix_is_read_at_the_columns_of_the_training_rows(assess):
    points = np.random.default_rng(0).normal(size=(120, 5))
    table = fw.gram(points, np.dot).assign(y=points[:, 0] > 0)
    found = assess(table, ask="rows", learners="svm-gram(cost=10)", metric="accuracy", cv=3)
    assert found.rows.held_out[-1].value > 0.9  # the classes are parted by a plane
