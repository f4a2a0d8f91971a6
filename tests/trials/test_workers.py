"""A learner that misbehaves costs its own candidate and nothing else."""

import os
import time
from dataclasses import replace

import numpy as np
import pytest

import foldwise as fw
from foldwise.learners.registry import catalogue
from foldwise.trials import processes
from foldwise.trials.workers import Job, Workers


def misbehaving(name, action):
    def train(lesson, settings):
        action()
        yield from ()

    return replace(catalogue()["linear"], name=name, train=train)


def statuses(model):
    return model.leaderboard.set_index("candidate").status


def test_a_crash_a_full_memory_and_a_stall_stay_on_the_leaderboard(numbers, monkeypatch):
    monkeypatch.setattr(processes, "STALL_SECONDS", 3.0)
    bad = [
        misbehaving("crash", lambda: os._exit(9)),
        misbehaving("greedy", lambda: np.empty(2**55)),
        misbehaving("stall", lambda: time.sleep(600)),
    ]
    model = fw.fit(numbers(), "y", learners=["linear", *bad], trials=5, jobs=2)
    found = statuses(model)
    assert "crashed" in found["crash"] and "memory" in found["greedy"] and "progress" in found["stall"]
    assert model.leaderboard.score[-3:].isna().all()
    assert model.estimate.high < model.baseline.low


def test_a_hang_is_ended_by_the_budget(numbers):
    model = fw.fit(numbers(), "y", learners=[misbehaving("hang", lambda: time.sleep(600))], budget=1, jobs=1)
    assert statuses(model)["hang"] == "failed: it ran out of time"
    assert "No candidate finished" in model.findings[0].message


def test_a_replacement_worker_is_sent_the_shared_data_again():
    shared = [7]
    jobs = [
        Job(0, lambda data: os._exit(1), shared),
        Job(1, lambda data: data[0], shared),
        Job(2, len, shared),
    ]
    with Workers(1) as pool:
        assert [done.value for done in pool.run(jobs)] == [None, 7, 1]


def test_a_count_below_one_is_refused():
    with pytest.raises(fw.FoldwiseError, match="--jobs"):
        Workers(0)
