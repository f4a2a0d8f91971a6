"""What each task costs the coordinator and the scheduler, and what that would allow with 100 workers.

dask scheduler --host 127.0.0.1 --no-dashboard &
dask worker tcp://127.0.0.1:8786 --host 127.0.0.1 --no-dashboard --nthreads 2 &
python benchmarks/cluster.py tcp://127.0.0.1:8786

Costs are processor time, of all a process's threads. A candidate's covers the whole of the search: proposing
it, receiving its models and writing them to the ledger.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from distributed import Client

import foldwise as fw
from foldwise.trials.workers import Job, Workers
from foldwise.workflows.searching import fill_ledger

TASKS, TRIALS, ROWS, WORKERS = 200, 40, 2000, 100


@contextmanager
def timed(name: str, tasks: int, client: Client | None) -> Iterator[None]:
    def clocks() -> np.ndarray:
        scheduler = client.run_on_scheduler(time.process_time) if client else 0.0
        return np.array([time.perf_counter(), time.process_time(), scheduler])

    before = clocks()
    yield
    wall, ours, theirs = (clocks() - before) / tasks
    shortest = WORKERS * max(ours, theirs)
    print(f"{name:34}{1000 * wall:9.1f}{1000 * ours:13.1f}{1000 * theirs:11.1f}{shortest:14.2f}")


def empty_tasks(name: str, size: int, client: Client | None) -> None:
    """One at a time, so that the wall time is a round trip."""
    answer: Callable[[None], bytes] = lambda _: np.random.default_rng(0).bytes(size)  # noqa: E731
    with Workers(1, cluster=client) as workers:
        list(workers.run([Job(0, answer, None)]))
        with timed(name, TASKS, client):
            assert not any(done.error for done in workers.run(Job(0, answer, None) for _ in range(TASKS)))


def candidates(name: str, client: Client | None) -> None:
    def search(*arguments: object) -> bool:
        with timed(name, TRIALS, client):
            return fill_ledger(*arguments)

    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 10))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=ROWS))
    with patch("foldwise.workflows.fit.fill_ledger", search):
        fw.fit(table, "y", trials=TRIALS, cv=3, learners="linear,lightgbm", explain=False, cluster=client)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    print(f"{'ms for each task':34}{'wall':>9}{'coordinator':>13}{'scheduler':>11}{'projected, s':>14}")
    with Client(parser.parse_args().address, set_as_default=False) as dask:
        for place, where in ("local", None), ("Dask", dask):
            for what, measure in {
                "an empty task": partial(empty_tasks, size=0),
                "a 1 MB result": partial(empty_tasks, size=10**6),
                "a candidate of fit": candidates,
            }.items():
                measure(f"{what}, {place}", client=where)
    print(f"Projected: the shortest task with which one coordinator could keep {WORKERS} workers busy.")
