"""A loaded model is safe to call from many threads, and after a fork."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import foldwise as fw

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

# Each script runs in a fresh process, where no kernel is loaded yet. The alarm ends a child that hangs.
START = """
import os, signal, threading, time
import numpy as np, pandas as pd
import foldwise as fw

model, rows, expected = fw.load("run"), pd.read_parquet("rows.parquet"), np.load("expected.npy")

def right(source=rows):
    return np.allclose(model.predict_proba(source), expected, rtol=0, atol=1e-12)

def fork():
    if not (child := os.fork()):
        signal.alarm(40)
        os._exit(not (right() and right("rows.parquet")))
    return child
"""
AFTER_USE = """
assert right() and right("rows.parquet")
children = [fork()]
"""
DURING_FIRST_USE = """
answers, stop = [], threading.Event()

def serve():
    while not stop.is_set():
        answers.append(right())

threads, children = [threading.Thread(target=serve) for _ in range(4)], []
for thread in threads:
    thread.start()
for _ in range(3):
    time.sleep(0.05)
    children.append(fork())
stop.set()
for thread in threads:
    thread.join()
assert len(answers) >= 4 and all(answers)
"""
END = "print([os.waitpid(child, 0)[1] for child in children] == [0] * len(children) and right())"


@pytest.fixture(scope="module")
def folder(customers, tmp_path_factory):
    """A run with five forms, and enough rows for a prediction to start threads of its own."""
    path, learners = tmp_path_factory.mktemp("forks"), "lightgbm,linear,mlp(epochs=10),svm,knn"
    options = {"trials": 5, "cv": 2, "jobs": 1, "combine": "vote", "explain": False}
    model, rows = (
        fw.fit(customers(), "churn", learners=learners, out=path / "run", **options),
        customers(1100, 1),
    )
    assert len({type(member.fitted.form) for member in model.ensemble.members}) == 5
    rows.to_parquet(path / "rows.parquet")
    np.save(path / "expected.npy", model.predict_proba(rows))
    return path


def test_threads_that_share_a_newly_loaded_model_get_their_own_answers(folder, customers):
    rows, expected = customers(1100, 1), np.load(folder / "expected.npy")
    model, together = fw.load(folder / "run"), threading.Barrier(8)

    def ask(thread):
        own = rows[np.roll(rows.columns, thread)]
        together.wait()
        for count in np.roll([1, 9, 200, 1050], thread):
            some = slice(thread, thread + count)
            np.testing.assert_allclose(model.predict_proba(own[some]), expected[some], rtol=0, atol=1e-9)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(8)))


@needs_fork
@pytest.mark.parametrize("script", [AFTER_USE, DURING_FIRST_USE], ids=["after use", "during first use"])
def test_a_forked_child_predicts_as_its_parent_does(script, folder):
    line = [sys.executable, "-c", START + script + END]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
    assert done.stdout.strip() == "True", done.stderr
