import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.errors import FoldwiseError


def wave(rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return pd.DataFrame({"x": x, "y": np.sin(2 * x) + noise * rng.normal(size=rows)})


def plane(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + rng.normal(size=rows))


def test_the_curve_over_rows_follows_the_closed_form_of_least_squares(assess, least_squares):
    """With p features and n rows: (n - p - 1) / n in training, and (1 + 1/n)(n - 2) / (n - p - 2) after."""
    curve = assess(plane(1000, 20), ask="rows", learners=[least_squares]).rows
    n = np.array(curve.steps)
    assert curve.steps == (50, 100, 200, 400, 800)
    assert np.square(curve.training) == pytest.approx((n - 21) / n, rel=0.2)
    assert curve.table["held_out"].to_numpy() ** 2 == pytest.approx((1 + 1 / n) * (n - 2) / (n - 22), rel=0.2)


@pytest.mark.parametrize(
    ("rows", "columns", "verdict"), [(200, 40, "more_data_helps"), (1000, 2, "levelled_off")]
)
def test_whether_more_data_would_help(assess, least_squares, rows, columns, verdict):
    assert assess(plane(rows, columns), ask="rows", learners=[least_squares]).rows.verdict == verdict


def test_noise_gets_no_verdict_on_fit_or_data(assess, tree, alone):
    table = plane(300, 3).assign(y=np.random.default_rng(1).normal(size=300))
    found = assess(table, ask="rows,diagnosis", learners=[tree()])
    assert (found.rows.verdict, found.diagnosis.verdict) == ("unclear", "no_skill")


def test_a_deep_tree_overfits_and_capacity_shows_where(assess, tree, alone):
    found = assess(wave(600, 0.7), ask="capacity,diagnosis", learners=[tree()])
    curve = found.capacity
    assert (curve.verdict, found.diagnosis.verdict) == ("overfits", "overfitting")
    assert curve.reading[0] == "It overfits past depth = 4." and "At 1 it underfits" in curve.reading[1]
    assert list(curve.training) == sorted(curve.training, reverse=True) and curve.training[-1] < 0.1


def test_a_step_that_fits_worse_everywhere_is_not_called_overfitting(assess, tree):
    broken = replace(tree(), capacity=("depth", (2, 4, 1)))
    assert assess(wave(300, 0.2), ask="capacity", learners=[broken], cv=2).capacity.verdict == "unclear"


def test_a_line_underfits_a_wave_and_suits_a_plane(assess):
    found = assess(wave(500, 0.2), ask="diagnosis", learners="linear", cv=2)
    assert found.diagnosis.verdict == "underfitting" and "model lightgbm fits" in found.diagnosis.reading[2]
    assert assess(plane(500, 3), ask="diagnosis", learners="linear", cv=2).diagnosis.verdict == "balanced"


def test_boosting_on_noisy_rows_overfits_with_iterations(assess):
    curve = assess(wave(400, 1.0).join(plane(400, 4).drop(columns="y")), ask="iterations", cv=3).iterations
    assert curve.verdict == "overfits"
    assert np.all(np.diff(curve.training) < 0) and 0 < curve.table["held_out"].argmin() < len(curve.steps) - 1


def test_a_learner_without_steps_or_capacity_is_named(assess, least_squares):
    found = assess(plane(100, 2), ask="rows,iterations,capacity", learners=[least_squares])
    assert "under three steps" in found.unanswered["iterations"]
    with pytest.raises(FoldwiseError, match="least-squares has no setting for capacity"):
        assess(plane(100, 2), ask="capacity", learners=[least_squares])


def test_every_answer_is_a_frozen_table_chart_and_json(assess, customers, alone):
    table = customers(200).rename(columns={"churn": "y"})[["usage", "plan", "y"]]
    found = assess(table, learners="linear", metric="f1", cv=2)
    assert list(found.table["question"]) == list(found.answers) and len(found.answers) == 6
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    for name, answer in found.answers.items():
        assert len(plain[name]["table"]) == len(answer.table) and answer.verdict in repr(answer)
        with pytest.raises(AttributeError):
            answer.verdict = ""
    assert len(found.plot().to_dict()["concat"]) == 6
