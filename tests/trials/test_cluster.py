"""Real `dask scheduler` and `dask worker` processes on loopback, with no dashboards."""

import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from sklearn.linear_model import LinearRegression

import foldwise as fw
from foldwise.trials.workers import Deadline, Job, Workers

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="it kills process groups")

QUICK = {"trials": 4, "cv": 2, "learners": "linear,lightgbm", "explain": False}
# Every clock of a worker that finds this on its path is an hour fast.
FAST_CLOCK = "import time\nreal = time.time\ntime.time = lambda: real() + 3600\n"


def until(condition):
    end = time.time() + 120
    while not (found := condition()):
        assert time.time() < end
        time.sleep(0.02)
    return found


class Dask:
    """Each process has a folder of its own, and none can import the tests."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        note = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(note))
        until(lambda: note.exists() and note.read_text().rstrip().endswith("}"))
        self.address = json.loads(note.read_text())["address"]

    def worker(self, *options, prelude=""):
        return self._start("worker", self.address, "--nthreads", "1", *options, prelude=prelude)

    def _start(self, *line, prelude=""):
        (home := self.folder / str(len(self.processes))).mkdir()
        (home / "sitecustomize.py").write_text(prelude)
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        with (home / "log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *line, *local],
                cwd=home,
                env=os.environ | {"PYTHONPATH": str(home), "DASK_TEMPORARY_DIRECTORY": str(home)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    def kill(self, process):
        if process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """One worker under a nanny, with a wrong clock. The last test to use the cluster kills it."""
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    try:
        cluster.worker(prelude=FAST_CLOCK)
        yield cluster
    finally:
        for process in cluster.processes:
            cluster.kill(process)


@pytest.fixture(scope="module")
def local(numbers):
    return fw.fit(numbers(), "y", jobs=1, **QUICK)


def assert_same(model, local, rows):
    assert model.leaderboard.score.tolist() == local.leaderboard.score.tolist()
    assert model.estimate == local.estimate and np.array_equal(model.predict(rows), local.predict(rows))


def test_a_fit_equals_the_local_one_and_workers_write_nothing(dask, local, numbers):
    assert_same(fw.fit(numbers(), "y", cluster=dask.address, **QUICK), local, numbers(seed=1))
    assert not list(dask.folder.rglob("*.zip"))


def test_the_other_jobs_equal_the_local_ones_through_a_client_that_stays_open(dask, numbers):
    table = numbers(100)
    why = fw.Explainer(LinearRegression().fit(table[["a", "b"]], table.y), table[["a", "b"]], table.y)

    def results(**where):
        learners = ["linear", LinearRegression()]
        return [
            fw.benchmark(table, learners, target="y", cv=2, **where).columns()["score"],
            fw.assess(table, "y", ask="rows", learners="linear", trials=1, cv=2, **where).rows.to_dict(),
            why.pimp(3, **where).null.tolist(),
        ]

    with distributed.Client(dask.address, set_as_default=False) as client:
        assert repr(results(cluster=client)) == repr(results(jobs=1))
        assert client.status == "running"
        until(lambda: not any(client.has_what().values()))


def test_a_paused_training_is_carried_on_by_code_that_the_workers_cannot_import(dask, tmp_path, monkeypatch):
    (tmp_path / "own_objective.py").write_text(
        "def train(settings):\n"
        "    for step in range(1, 10):\n"
        "        open(LOG, 'a').write('.')\n"
        "        yield (settings['x'] - 2) ** 2 + 1 / step\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module, found = importlib.import_module("own_objective"), {}
    for name, cluster in ("here", None), ("there", dask.address):
        module.LOG = str(tmp_path / name)
        tuned = fw.tune(
            module.train, {"x": fw.Real(-5, 5)}, search="halving", trials=3, fidelity=9, cluster=cluster
        )
        found[name] = tuned.best, (tmp_path / name).read_text()
    assert found["here"] == found["there"]


def test_deadlines_go_by_the_workers_clock(dask):
    with Workers(cluster=dask.address) as workers:
        job = Job(0, lambda _, end: (time.time(), end - time.time()), None, (Deadline(time.time() + 600),))
        ((theirs, left),) = (done.value for done in workers.run([job]))
    assert theirs - time.time() > 3000 and 500 < left <= 600


def test_a_budget_is_not_spent_at_once_by_a_fast_clock(dask):
    """Were its deadline taken as past, the objective would be cut short after one step."""

    def objective(settings):
        yield from range(9, 0, -1)

    space = {"x": fw.Real(0, 1)}
    tuned = fw.tune(objective, space, search="random", fidelity=9, budget=1, cluster=dask.address)
    assert tuned.evaluations[0].status == "done"


def test_a_table_is_sent_once_whatever_holds_it(dask):
    table = np.random.default_rng(0).random(500_000)
    holders = [table], {"X": table}
    with (
        distributed.Client(dask.address, set_as_default=False) as client,
        Workers(cluster=client) as workers,
    ):
        jobs = [Job(turn, lambda held: len(held), holders[turn % 2]) for turn in range(4)]
        assert [done.value for done in workers.run(jobs)] == [1] * 4
        large = [key for key, size in client.nbytes(summary=False).items() if size >= table.nbytes]
        assert sum("copy" in key for key in large) == 1 and len(large) <= 2


def test_an_overrun_is_really_stopped_and_a_failure_costs_only_its_job(dask):
    with Workers(cluster=dask.address) as workers:
        (first,) = workers.run([Job(0, lambda _: os.getpid(), None)])
        jobs = [
            Job(1, lambda _: time.sleep(600), None, kill_after=0.3),
            Job(2, lambda _: 1 / 0, None),
            Job(3, len, threading.Lock()),
            Job(4, len, "fine"),
        ]
        overrun, wrong, unsent, fine = workers.run(jobs)
    assert overrun.error == "it ran out of time" and not psutil.pid_exists(first.value)
    assert "ZeroDivisionError" in wrong.error and "could not be sent" in unsent.error and fine.value == 4


def test_a_job_is_tried_again_after_a_crash(dask, tmp_path):
    def job(_):
        if not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return "second try"

    with Workers(cluster=dask.address) as workers:
        assert [done.value for done in workers.run([Job(0, job, None)])] == ["second try"]


def test_workers_with_another_python_are_refused(dask, monkeypatch):
    monkeypatch.setattr("platform.python_version_tuple", lambda: ("3", "99", "0"))
    with (
        pytest.raises(fw.FoldwiseError, match=r"has foldwise .* 3\.99"),
        Workers(cluster=dask.address) as some,
    ):
        some.ready()


def test_a_worker_that_joins_gets_work_and_its_death_loses_nothing(dask, tmp_path):
    def job(shared, number):
        """The first job to reach the new worker never ends."""
        if os.getpgid(0) == joiner and not (tmp_path / "held").exists():
            (tmp_path / "held").touch()
            time.sleep(600)
        return shared + number

    with Workers(cluster=dask.address) as workers:
        workers.ready()
        assert workers.count == 1
        joiner = (process := dask.worker("--no-nanny")).pid
        until(lambda: workers.count == 2)
        for number in range(2):
            workers.submit(Job(number, job, 10, (number,)))
        until((tmp_path / "held").exists)
        dask.kill(process)
        assert {done.key: done.value for done in workers.run([])} == {0: 10, 1: 11}
        assert workers.count == 1


def test_after_the_scheduler_is_lost_the_same_command_resumes(dask, local, numbers, tmp_path, monkeypatch):
    from foldwise.trials.ledger import Ledger

    def append(ledger, trial, models, real=Ledger.append):
        real(ledger, trial, models)
        if trial.number == 2:
            dask.kill(dask.scheduler)

    monkeypatch.setattr(Ledger, "append", append)
    with pytest.raises(fw.FoldwiseError, match="lost the Dask scheduler"):
        fw.fit(numbers(), "y", cluster=dask.address, out=tmp_path / "run", **QUICK)
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("run/ledger/*.trial.zip")}
    assert len(stamps) == 3
    (tmp_path / "again").mkdir()
    again = Dask(tmp_path / "again")
    dask.processes.append(again.scheduler)
    with monkeypatch.context() as hurry, pytest.raises(fw.FoldwiseError, match="has had no worker"):
        hurry.setattr("foldwise.trials.cluster.PATIENCE_SECONDS", 1.2)
        fw.fit(numbers(), "y", cluster=again.address, out=tmp_path / "run", **QUICK)
    dask.processes.append(again.worker("--no-nanny"))
    model = fw.fit(numbers(), "y", cluster=again.address, out=tmp_path / "run", **QUICK)
    assert_same(model, local, numbers(seed=1))
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_an_address_where_nothing_listens_gets_a_clear_error(command, numbers, tmp_path):
    numbers().to_csv(tmp_path / "t.csv", index=False)
    with socket.socket() as released:
        released.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{released.getsockname()[1]}"
    ended = command("fit", "t.csv", "--target", "y", "--cluster", address, timeout=60)
    assert ended.returncode == 2 and f"no Dask scheduler answers at {address}" in ended.stderr
    assert "Traceback" not in ended.stderr and [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize("given", ["", 8786])
def test_what_is_no_address_is_refused(given):
    with pytest.raises(fw.FoldwiseError, match="scheduler's address"):
        Workers(cluster=given)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(fw.FoldwiseError, match=r'pip install "distributed[>=\d.]*"'):
        Workers(cluster="")


def test_a_local_run_imports_no_dask_and_opens_no_port():
    script = (
        "import sys, psutil, foldwise.workflows.fit; from foldwise.trials.workers import Job, Workers\n"
        "with Workers(1) as workers:\n"
        "    list(workers.run([Job(0, len, '')])); family = [me := psutil.Process(), *me.children()]\n"
        "    print([each.net_connections() for each in family if each.net_connections()])\n"
        "print({'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["[]", "set()"]
