import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from foldwise.streams.drift import Detector
from foldwise.streams.refitted import Reservoir
from foldwise.streams.ring import Ring
from foldwise.streams.rivals import Rivals
from foldwise.streams.scores import Timeline, judged


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 1500), min_size=1, max_size=8), st.integers(0, 800))
def test_a_ring_keeps_the_latest_rows_and_a_timeline_every_sum(sizes, asked):
    losses = np.random.default_rng(0).random((sum(sizes), 6, 2))
    ring, timeline = Ring.of(700, 6, 2), Timeline.of(2)
    for part in np.split(losses, np.cumsum(sizes)[:-1]):
        ring.add(part)
        timeline.add(part)
    assert np.array_equal(ring.last(asked), losses[max(0, len(losses) - min(asked, 700)) :])
    means, counts = timeline.cells(50)
    parts = np.split(losses, np.cumsum(counts).astype(int)[:-1])
    assert np.allclose(means, [part.mean(axis=0) for part in parts])


def test_a_reservoir_gives_every_row_the_same_chance():
    kept = np.zeros(100)
    for seed in range(400):
        reservoir = Reservoir(np.zeros((10, 1)), seed)
        for part in np.split(np.arange(100.0)[:, None], [3, 40]):
            reservoir.offer(part)
        kept[reservoir.rows[:, 0].astype(int)] += 1
    assert kept.sum() == 4000
    assert stats.chisquare(kept).pvalue > 0.01


def test_baselines_by_hand():
    numbers = Rivals().losses(np.array([2.0, 4.0, 9.0]), 0)
    assert numbers[2, 0].tolist() == [36, 6]  # against the mean of 2 and 4
    assert numbers[2, 4].tolist() == [25, 5]  # against the previous outcome
    classes = Rivals().losses(np.array([1, 1, 1, 0]), 2)
    assert classes[3, 0] == pytest.approx([-np.log(0.5 / 4), 0])  # half an imagined row for each class


def test_the_running_median_is_a_fair_baseline_for_skewed_numbers():
    y = np.random.default_rng(0).lognormal(size=20_000)
    assert Rivals().losses(y, 0)[:, -1, 1].mean() < 1.01 * np.abs(y - np.median(y)).mean()


def test_the_interval_covers_when_neighbouring_losses_are_alike():
    rng, covered, naive = np.random.default_rng(0), 0, 0
    for _ in range(200):
        losses = 5 + lfilter([0.1], [1, -0.95], rng.normal(size=2100))[100:]
        found = judged(np.broadcast_to(losses[:, None, None], (2000, 7, 2)), np.ones(2000), 0)["mae"].estimate
        covered += found.low < 5 < found.high
        naive += abs(losses.mean() - 5) < 2 * stats.sem(losses)
    assert covered >= 182
    assert naive < 100


def test_a_perfect_run_keeps_wilsons_width():
    found = judged(np.ones((100, 6, 2)), np.ones(100), 2)["accuracy"].estimate
    assert found.low == pytest.approx(stats.binomtest(100, 100).proportion_ci(method="wilson").low)


def alarms(name, errors):
    detector = Detector(name)
    for step, part in enumerate(errors.reshape(-1, 128), 1):
        detector.errors.add(part)
        if (rows := detector.check()) is not None:
            return 128 * step, 128 * step - rows
    return None


@pytest.mark.parametrize("name", ["scan", "adwin", "page-hinkley"])
def test_a_detector_dates_a_rise_and_ignores_a_fall(name):
    lots, later = np.random.default_rng(0).random(12_800), np.arange(12_800) >= 6000
    noticed, began = alarms(name, 1.0 * (lots < np.where(later, 0.4, 0.1)))
    assert 6000 < noticed < 6400
    assert abs(began - 6000) < 100
    assert alarms(name, 1.0 * (lots < np.where(later, 0.05, 0.1))) is None


def test_one_wild_error_raises_no_alarm():
    assert alarms("scan", 1.0 * (np.arange(12_800) == 10_239)) is None
